package store

import (
	"cmp"
	"time"

	"github.com/google/uuid"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/internal/phrase"
	"github.com/rondo-saga/rondo/internal/words"
	"github.com/rondo-saga/rondo/outbox"
	"github.com/rondo-saga/rondo/saga"
)

// A heardDecision is a decision that was read from the stream.
type heardDecision struct {
	Action
	eventID, answerKey string
	isDone             bool // it awaits no answer
}

// keepDecisions logs the decisions that were made elsewhere.
func keepDecisions(tx *outbox.Tx, rows *saga.Rows[Order], heard []*Event) {
	var decisions []heardDecision
	for _, e := range heard {
		a := decisionIn(e, rows)
		if a.Verb == "" && e.Command.ID != "" {
			a = Action{Verb: Publish, Target: cmp.Or(e.OrderID, e.RunID, e.Name()), What: clip(e.Name())}
		}
		if a.Verb == "" {
			continue
		}
		a.At, a.Source, a.OrderID, a.RunID = e.At, e.Source, e.OrderID, e.RunID
		a.Operator, a.Note = cmp.Or(a.Operator, e.Command.Operator), cmp.Or(a.Note, e.Command.Note)
		_, isFact := e.Data.(events.AccessChanged)
		d := heardDecision{a, e.ID, awaitedKey(e.Data, e.Source, e.ID), isFact || a.Verb == Publish}
		d.ID = entryID(e, a)
		if _, isAnswer := e.Data.(events.DeadLetterClosed); isAnswer {
			d.eventID = e.CausationID
		}
		decisions = append(decisions, d)
	}
	if len(decisions) > 0 {
		logDecisions(tx, decisions)
	}
}

// decisionIn returns an action with no verb if the event is no decision.
func decisionIn(e *Event, rows *saga.Rows[Order]) Action {
	// Anyone else's note may be a customer's.
	commandsNote := func(note string) string {
		if e.Source == operator.CommandSource {
			return note
		}
		return ""
	}
	amount := func(minorUnits int64) string {
		if minorUnits == 0 {
			return "all that is left"
		}
		return phrase.Money(minorUnits, rows.Get(e.OrderID).Currency)
	}
	switch data := e.Data.(type) {
	case events.OfRun:
		return decisionOnRun(e)
	case events.ReviewResolved:
		return Action{Verb: operator.Verb(data.Decision), Target: data.ReviewID, Operator: data.Operator, Note: data.Note}
	case events.CaseResolved:
		return Action{Verb: caseVerb(data.Accept), Target: data.CaseID, Operator: data.Operator, Note: data.Note}
	case events.ReplayRequested:
		return Action{Verb: operator.Replay, Target: data.DeadLetterID, Operator: data.Operator}
	case events.DiscardRequested:
		return Action{Verb: operator.Discard, Target: data.DeadLetterID, Operator: data.Operator}
	case events.DeadLetterClosed:
		if data.Service != "console" { // whose node takes the request, so that the projection never hears it
			break
		}
		if data.Decision == events.DecisionReplayed {
			return Action{Verb: operator.Replay, Target: data.DeadLetterID, Operator: data.Operator}
		}
		return Action{Verb: operator.Discard, Target: data.DeadLetterID, Operator: data.Operator}
	case events.CancellationRequested:
		if data.Withdraw {
			return Action{Verb: Withdraw, Target: data.OrderID, Note: commandsNote(data.Note)}
		}
		return Action{Verb: operator.Cancel, Target: data.OrderID, Note: commandsNote(data.Note)}
	case events.RefundRequested:
		return Action{Verb: Refund, Target: data.OrderID, What: amount(data.Amount), Note: commandsNote(data.Note)}
	case events.ReturnReceived:
		return Action{Verb: Return, Target: data.OrderID, What: clip(words.Gist(data))}
	case events.PaymentReported:
		if data.Reference != "" {
			return Action{Verb: Transfer, Target: data.OrderID, What: amount(data.Amount)}
		}
	case events.StockReceived:
		return Action{Verb: ReceiveStock, Target: data.SKU, What: words.Gist(data)}
	case events.StockCounted:
		return Action{Verb: CountStock, Target: data.SKU, What: words.Gist(data)}
	case events.MailRequested:
		return Action{Verb: SendMail, Target: data.OrderID, Operator: data.Operator, What: clip(data.Kind)}
	case events.AccessChanged:
		return Action{
			Verb: operator.Verb(clip(data.Change)), Target: clip(data.Name), What: clip(data.Detail), Operator: clip(data.Operator), Note: data.Note,
		}
	case events.ReconciliationRequested:
		return Action{Verb: Reconcile, Target: everyService}
	}
	return Action{}
}

func caseVerb(accepted bool) operator.Verb {
	if accepted {
		return operator.Accept
	}
	return operator.Close
}

// entryID is the same for all that one command has sent, and for the stock that a program has sent within a minute.
func entryID(e *Event, a Action) uuid.UUID {
	_, isAnswer := e.Data.(events.DeadLetterClosed)
	sender := string(a.Verb) + "\x00" + e.Source + "\x00" + a.Operator + "\x00"
	name := e.Type + "\x00" + e.Source + "\x00" + e.ID + "\x00" + string(e.Raw)
	switch {
	case isAnswer:
		name = e.CausationID
	case e.Command.ID != "":
		name = sender + e.Command.ID
	case a.Verb == ReceiveStock, a.Verb == CountStock:
		name = sender + e.At.Truncate(time.Minute).String()
	}
	return uuid.NewSHA1(uuid.Nil, []byte(name))
}

// logDecisions knows the console's own events by their ids, since anyone can claim its source.
func logDecisions(tx *outbox.Tx, decisions []heardDecision) {
	texts := func(field func(*heardDecision) string) []string { return column(decisions, field) }
	tx.Queue(`
		WITH heard AS (
			SELECT * FROM unnest($1::uuid[], $2::timestamptz[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::text[], $10::text[], $11::text[], $12::text[], $13::boolean[])
				h (id, at, verb, operator, note, source, target, order_id, event_id, what, answer_key, run_id, done)
			WHERE NOT EXISTS (
				SELECT FROM action_items i JOIN actions a ON a.id = i.action_id
				WHERE i.event_id = h.event_id AND i.target = h.target AND a.verb IN (h.verb, 'correct') AND a.source = '' OFFSET 0)
		), items AS (
			INSERT INTO action_items SELECT id, target, order_id, event_id, CASE WHEN done THEN 'done' ELSE 'waiting' END, '', what, answer_key, run_id FROM heard
			ON CONFLICT DO NOTHING RETURNING action_id AS id, result
		)
		INSERT INTO actions AS a
		SELECT DISTINCT ON (id) id, at, verb, operator, note, '', source, added, waiting
		FROM heard JOIN (SELECT id, count(*) AS added, count(*) FILTER (WHERE result = 'waiting') AS waiting FROM items GROUP BY 1) counts USING (id)
		ORDER BY id, at
		ON CONFLICT (id) DO UPDATE SET at = least(a.at, excluded.at), targets = a.targets + excluded.targets, waiting = a.waiting + excluded.waiting`,
		column(decisions, func(h *heardDecision) [16]byte { return h.ID }), column(decisions, func(h *heardDecision) time.Time { return h.At }),
		texts(func(h *heardDecision) string { return string(h.Verb) }), texts(func(h *heardDecision) string { return h.Operator }),
		texts(func(h *heardDecision) string { return h.Note }), texts(func(h *heardDecision) string { return h.Source }),
		texts(func(h *heardDecision) string { return h.Target }), texts(func(h *heardDecision) string { return h.OrderID }),
		texts(func(h *heardDecision) string { return h.eventID }), texts(func(h *heardDecision) string { return h.What }),
		texts(func(h *heardDecision) string { return h.answerKey }), texts(func(h *heardDecision) string { return h.RunID }),
		column(decisions, func(h *heardDecision) bool { return h.isDone }))
}
