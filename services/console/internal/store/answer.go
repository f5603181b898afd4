package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/catalog"
	"github.com/rondo-saga/rondo/internal/phrase"
	"github.com/rondo-saga/rondo/outbox"
)

// An answer settles the decision whose event has the id, or that awaits it as a key.
type answer struct {
	eventID, detail string
	refused         bool
	at              time.Time
}

// answerKey ties a request about an order to its answer, which a call or a timer may cause in its place.
func answerKey(input, orderID, requestID string) string {
	return fmt.Sprintf("%s %d %s%s", input, len(orderID), orderID, requestID)
}

func keyFor(input events.Event, orderID, requestID string) string {
	return answerKey(catalog.NameOf(input.EventType()), orderID, requestID)
}

// awaitedKey is empty for an input whose answer always names it as its cause.
func awaitedKey(input events.Event, source, eventID string) string {
	switch e := input.(type) {
	case events.OfRun:
		return awaitedKeyOfRun(e, source, eventID)
	case events.RefundRequested:
		return keyFor(e, e.OrderID, e.RefundID)
	case events.ReturnReceived:
		return keyFor(e, e.OrderID, e.ReturnID)
	case events.PaymentReported:
		return keyFor(e, e.OrderID, e.Reference)
	case events.MailRequested:
		return keyFor(e, e.OrderID, e.RequestID)
	case events.CancellationRequested:
		if e.Withdraw {
			return keyFor(e, e.OrderID, "")
		}
	}
	return ""
}

func answersIn(e *Event) []answer {
	done := func(id string) []answer { return []answer{{id, "", false, e.At}} }
	refused := func(id, detail string) []answer { return []answer{{id, detail, true, e.At}} }
	switch data := e.Data.(type) {
	case events.OfRun:
		return answersOfRun(e)
	case events.CaseClosed, events.DeadLetterClosed, events.StockChanged, events.ReconciliationFinished:
		return done(e.CausationID)
	case events.MessageDeadLettered:
		return refused(e.CausationID, data.Error)
	case events.RequestRefused:
		detail := phrase.Because(data.Reason, data.Message)
		if data.Reason == events.ReasonIDInUse { // the key is that of the request that has the id
			return refused(e.CausationID, detail)
		}
		return refused(answerKey(data.Input, data.OrderID, data.ID), detail)
	case events.RefundPending:
		return done(keyFor(events.RefundRequested{}, data.OrderID, data.RefundID))
	case events.RefundSucceeded:
		return done(keyFor(events.RefundRequested{}, data.OrderID, data.RefundID))
	case events.RefundFailed:
		return refused(keyFor(events.RefundRequested{}, data.OrderID, data.RefundID), phrase.Because("refund_failed", data.Reason))
	case events.InventoryReturned:
		return done(keyFor(events.ReturnReceived{}, data.OrderID, data.ReturnID))
	case events.PaymentAuthorized:
		if data.ProviderRef != "" && !strings.HasPrefix(data.ProviderRef, "pi_") { // nearly every order has an intent, which answers nobody
			return done(keyFor(events.PaymentReported{}, data.OrderID, data.ProviderRef))
		}
	case events.PaymentCollected:
		return done(keyFor(events.PaymentReported{}, data.OrderID, data.ProviderRef))
	case events.OrderRejected:
		return refused(e.CausationID, data.Reason)
	case events.MailSent:
		if data.RequestID != "" {
			return done(keyFor(events.MailRequested{}, data.OrderID, data.RequestID))
		}
	case events.MailFailed:
		if data.RequestID != "" {
			return refused(keyFor(events.MailRequested{}, data.OrderID, data.RequestID), phrase.Because(data.Reason, data.Message))
		}
	case events.CancellationRefused:
		if data.Reason == events.ReasonAlreadyShipped {
			return refused(keyFor(events.CancellationRequested{}, data.OrderID, ""), data.Reason)
		}
	}
	return nil
}

// keepAnswers keeps what may answer a decision, since it can be heard first.
func keepAnswers(tx *outbox.Tx, heard []*Event) {
	var answers []answer
	for _, e := range heard {
		answers = append(answers, answersIn(e)...)
	}
	if len(answers) > 0 {
		tx.Queue(`
			INSERT INTO answers SELECT * FROM unnest($1::text[], $2::timestamptz[], $3::boolean[], $4::text[]) a (event_id) WHERE event_id <> ''`,
			column(answers, func(a *answer) string { return a.eventID }), column(answers, func(a *answer) time.Time { return a.at }),
			column(answers, func(a *answer) bool { return a.refused }), column(answers, func(a *answer) string { return a.detail }))
	}
}

// settleItems reads each result off what has been heard, so a decision and its answer may come in
// either order, and to different replicas. A cancellation or a withdrawal goes by its order, since a repeat
// gets no answer. A refusal of an earlier withdrawal, or of a run's earlier cancellation, does not count.
// A signal that no await took is given a minute, in case its answer is with another replica,
// and so is the start of a run that was there already, in case it is rejected.
// A correction that is still held has no answer, though its dead letter may. The counts move with the items.
const settleItems = `
	WITH judged AS (
		SELECT i.action_id, i.target, i.event_id, verdict.* FROM action_items i JOIN actions a ON a.id = i.action_id, LATERAL (
			SELECT CASE WHEN refused THEN 'refused' ELSE 'done' END, '' FROM answers n
			WHERE n.event_id IN (i.event_id, i.answer_key) AND (a.verb <> 'withdraw' OR n.at > a.at - interval '1 minute')
			  AND (a.verb <> 'cancel_run' OR NOT n.refused OR n.at > a.at - interval '1 minute')
			  AND (a.verb <> 'start_run' OR n.refused OR n.at >= a.at OR a.at < now() - interval '1 minute')
			UNION ALL
			SELECT 'refused', 'The run never came to await it.' FROM answers n
			WHERE a.verb = 'signal' AND n.event_id = 'no more awaits ' || i.run_id AND greatest(n.at, a.at) < now() - interval '1 minute'
			  AND NOT EXISTS (SELECT FROM answers WHERE event_id = i.answer_key)
			UNION ALL
			SELECT CASE WHEN status = 'completed' THEN 'refused' ELSE 'done' END,
			       CASE WHEN status = 'completed' THEN 'It had already completed.' ELSE '' END
			FROM orders WHERE a.verb = 'cancel' AND order_id = i.target AND status IN ('completed', 'cancelling', 'cancelled')
			UNION ALL
			SELECT 'done', '' FROM events WHERE a.verb = 'correct' AND order_id = i.order_id AND causation_id = i.event_id
			UNION ALL
			SELECT 'done', '' FROM orders WHERE a.verb = 'withdraw' AND order_id = i.target AND (stopped OR status IN ('cancelling', 'cancelled'))
			UNION ALL
			SELECT CASE WHEN (decision, operator) = (a.verb, a.operator) THEN 'done' ELSE 'refused' END,
			       CASE WHEN (decision, operator) = (a.verb, a.operator) THEN ''
			            ELSE 'It closed first, as ' || decision || coalesce(' by ' || nullif(operator, ''), '') || '.' END
			FROM problems WHERE kind = 'review' AND id = i.target AND decision <> '' AND a.verb <> 'cancel'
			ORDER BY 1 DESC LIMIT 1
		) verdict (result, detail)
		WHERE i.result = 'waiting' AND i.action_id NOT IN (SELECT action_id FROM corrections) LIMIT $1 FOR UPDATE OF i SKIP LOCKED
	), settled AS (
		UPDATE action_items i SET result = j.result, detail = j.detail FROM judged j
		WHERE (i.action_id, i.target, i.event_id) = (j.action_id, j.target, j.event_id)
	)
	UPDATE actions a SET waiting = waiting - j.settled, refused = a.refused + j.refused
	FROM (SELECT action_id, count(*) AS settled, count(*) FILTER (WHERE result = 'refused') AS refused FROM judged GROUP BY 1) j
	WHERE a.id = j.action_id`

func (s *Store) settle(ctx context.Context) error {
	_, err := s.db.Exec(ctx, settleItems, pgx.QueryExecModeCacheDescribe, MaxTargets)
	return err
}
