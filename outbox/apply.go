package outbox

import (
	"context"
	"fmt"

	"github.com/rondo-saga/rondo/outbox/internal/inbox"
	"github.com/rondo-saga/rondo/outbox/internal/restore"
)

// An applyFunc gives messages their effect in a transaction. It may change the slice.
type applyFunc func(context.Context, *Tx, []Message) error

// newApply returns all that the committer does with a batch. Each layer deals with
// some of the messages, and passes the rest to the next. The handler comes last.
func newApply(r *reader, restorer *restore.Restorer, halt func(error)) applyFunc {
	requests := &letterRequests{reader: r}
	apply := withTraces(requests.before(func(ctx context.Context, tx *Tx, messages []Message) error {
		return r.handler.Apply(ctx, tx, messages)
	}))
	if restorer != nil {
		apply = skipAnswered(restorer, r.subjects.HearsAgain, apply)
	}
	apply = withInbox(apply)
	requests.apply = apply // a letter that is replayed goes through the same layers
	if restorer != nil {
		apply = haltIfReplaced(halt, apply)
	}
	return apply
}

// withInbox records the messages in the inbox, and passes on those that are new.
func withInbox(next applyFunc) applyFunc {
	return func(ctx context.Context, tx *Tx, messages []Message) error {
		entries := make([]*inbox.Entry, 0, len(messages))
		for _, m := range messages {
			if m.from != nil && m.fault == nil {
				entries = append(entries, &m.from.inbox)
			}
		}
		recorded, err := inbox.Record(ctx, tx, entries)
		if err != nil {
			return err
		}
		fresh := messages[:0]
		for _, m := range messages {
			if m.fault != nil {
				tx.letters = append(tx.letters, m)
				continue
			}
			status := inbox.New // the service's own inputs bypass the inbox
			if m.from != nil {
				status = recorded.Take(&m.from.inbox)
			}
			switch status {
			case inbox.New:
				fresh = append(fresh, m)
			case inbox.Conflict:
				tx.refuseReusedID(m)
			default: // a repeat is dropped
			}
		}
		return next(ctx, tx, fresh)
	}
}

// reusedID ends the cause of such a dead letter, which is known by it.
const reusedID = "was already used for an event with other data"

func (tx *Tx) refuseReusedID(m Message) {
	m.fault = fmt.Errorf("id %q from source %q %s", m.from.event.ID(), m.from.event.Source(), reusedID)
	tx.letters = append(tx.letters, m)
}

// withTraces puts each message into its trace. If none is left, the work ends here.
func withTraces(next applyFunc) applyFunc {
	return func(ctx context.Context, tx *Tx, messages []Message) error {
		if len(messages) == 0 {
			return nil
		}
		for i, m := range messages {
			messages[i] = tx.adopt(m)
		}
		return next(ctx, tx, messages)
	}
}
