package saga

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/rondo-saga/rondo/internal/instance"
	"github.com/rondo-saga/rondo/outbox"
)

// Restored says that the database has come back from a backup, and that the open
// call may have been made since, and so may those that follow it. It can come more than once.
type Restored struct{}

// EventType implements [Event].
func (Restored) EventType() string { return "saga.Restored" }

// resumed is the input that ends the replay for an instance.
type resumed struct{}

func (resumed) EventType() string { return "saga.resumed" }

// A lostReview was opened after the backup. It waits for the replay to open its call again.
type lostReview struct {
	ID        string    `db:"review_id"`
	Call      string    `db:"call"`
	Attempts  int       `db:"attempts"`
	LastError string    `db:"last_error"`
	OpenedAt  time.Time `db:"opened_at"`
}

var lostReviews = NewTable[lostReview]("saga_lost_reviews", "key")

// recaller is the outbox.Recaller of a participant that has [Rules.Recall].
type recaller[B any] struct{ *engine[B] }

func (e recaller[B]) Recall(ctx context.Context, tx *outbox.Tx, facts []outbox.Message) error {
	keys := keysOf(facts)
	lock(tx, keys)
	open, lost := states.queueLoad(tx, states.selectRows, keys), lostReviews.queueLoad(tx, lostReviews.selectRows, keys)
	book, err := e.Store.Load(ctx, tx, facts)
	if err != nil {
		return err
	}
	if err := tx.Flush(ctx); err != nil {
		return err
	}

	rules := Rules[B]{Calls: e.Rules.Calls, Decide: e.Rules.Recall}
	for _, m := range facts {
		s, env := open.Get(m.Key), stepEnv{Now: m.Stored().UTC(), Limits: e.Limits, Cause: m.Cause}
		s.AbandonTry(env.Now)
		if e.Rules.Announced != nil {
			if review, is := e.Rules.Announced(m.Data); is {
				recallReview(s, lost.Get(m.Key), review, env.Now)
			}
		}
		if published, rejection := rules.step(book, s, m.Key, m.Data, env); rejection != nil || len(published) > 0 {
			return fmt.Errorf("saga: Rules.Recall may neither publish nor reject, but did for %s", m.Data.EventType())
		}
		e.keepTrace(book, m)
	}

	if err := states.Save(tx, open); err != nil {
		return err
	}
	if err := lostReviews.Save(tx, lost); err != nil {
		return err
	}
	return e.Store.Save(tx, book)
}

// Resume visits the open calls and lost reviews that the replay may have left alone.
func (e recaller[B]) Resume(ctx context.Context) error {
	for after := ""; ; {
		reading, cancel := context.WithTimeout(ctx, sweepTimeout)
		rows, _ := e.caller.node.Config().DB.Query(reading, `
			SELECT key FROM saga_states WHERE call <> '' AND key > $1 UNION SELECT key FROM saga_lost_reviews WHERE key > $1
			ORDER BY key LIMIT $2`, after, wakePage)
		page, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (outbox.Message, error) {
			m := outbox.Message{Data: resumed{}}
			err := row.Scan(&m.Key)
			return m, err
		})
		cancel()
		if err != nil || len(page) == 0 {
			return err
		}
		if err := e.caller.node.Submit(page...); err != nil {
			return err
		}
		after = page[len(page)-1].Key
	}
}

// mend comes before each input of a replay. Whatever the database says, an open
// call may have reached the provider, so it counts as tried and is looked up first.
func (e *engine[B]) mend(tx *outbox.Tx, book *B, s *instance.State, lost *lostReview, m outbox.Message, env stepEnv) error {
	_, last := m.Data.(resumed)
	m = outbox.Message{Key: m.Key, Data: Restored{}, Cause: s.Cause()}
	if s.Call != "" {
		s.AbandonTry(env.Now)
		s.Tries = max(s.Tries, 1)
		if lost.Call == s.Call && s.ReviewID == "" {
			s.ReviewID, s.ReviewAt, s.LastError, s.Tries = lost.ID, lost.OpenedAt, lost.LastError, max(s.Tries, lost.Attempts)
			s.Refused, *lost = strings.HasPrefix(lost.LastError, refusalPrefix), lostReview{}
		}
		env.Cause = m.Cause
		if err := e.step(tx, book, s, m, env); err != nil {
			return err
		}
	}
	if !last || lost.ID == "" {
		return nil
	}
	// Its call has not come back, and others must not take the review for open.
	withdrawn := Review{ID: lost.ID, Key: m.Key, Call: lost.Call, Attempts: lost.Attempts, OpenedAt: lost.OpenedAt, Decision: Withdrawn}
	*lost = lostReview{}
	for _, ev := range e.Rules.Announce(book, withdrawn) {
		if err := tx.Publish(m.Key, m.Cause, ev); err != nil {
			return err
		}
	}
	return nil
}

func recallReview(s *instance.State, lost *lostReview, r Review, at time.Time) {
	switch {
	case r.Decision == "":
		*lost = lostReview{ID: r.ID, Call: r.Call, Attempts: r.Attempts, LastError: r.LastError, OpenedAt: at}
	case r.ID == lost.ID:
		*lost = lostReview{}
	case r.ID == s.ReviewID:
		// If the call ended with its review, the next event says so.
		if s.Refused && r.Decision == Retry {
			s.KeyEpoch++
		}
		s.ReviewID, s.ReviewAt, s.Decision, s.Operator = "", time.Time{}, "", ""
		s.Refused, s.Forgiven, s.DueAt = false, s.Tries, at
	}
}
