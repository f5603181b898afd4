package outbox

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rondo-saga/rondo/internal/envelope"
	"github.com/rondo-saga/rondo/outbox/internal/broker"
	"github.com/rondo-saga/rondo/outbox/internal/database"
	"github.com/rondo-saga/rondo/outbox/internal/inbox"
	"github.com/rondo-saga/rondo/outbox/internal/restore"
)

// A Recaller is a [Handler] whose database may be restored from an older backup.
// [Node.Run] notices that as it starts, and before any [Worker] runs it
//
//  1. gives Recall the events that the service has published since the backup,
//  2. replays the stream through the inbox, less those inputs from outside the
//     system that such an event answers, and
//  3. calls Resume.
//
// The service's events must have types that begin with <Namespace>.event.<Service>.
// and Decode must read them. A handler that [Subjects.Observes] gets the replay alone.
type Recaller interface {
	Handler
	// Recall records what the events say as fact, and publishes nothing. They
	// come once each, oldest first. An error holds the service up.
	Recall(context.Context, *Tx, []Message) error
	// Resume may call [Node.Submit]. It may be run again, and on several replicas.
	Resume(context.Context) error
}

// Replaying reports whether the service is catching up after a restore. It has
// yet to learn all that has happened, so it must not act on the world outside.
func (tx *Tx) Replaying() bool { return tx.replaying }

// newRestorer returns nil for a handler that a replay would make act twice.
func (n *Node) newRestorer(r *reader) *restore.Restorer {
	recaller, recalls := r.handler.(Recaller)
	if !recalls && !r.subjects.Observes {
		return nil
	}
	restorer := &restore.Restorer{
		DB: n.cfg.DB, Stream: n.stream, Relay: n.relay, Log: n.log,
		Service: restoredService{r, recaller}, AcceptsGap: !recalls,
	}
	for _, c := range r.consumers() {
		restorer.Consumers = append(restorer.Consumers, c.Name)
	}
	return restorer
}

// restoreStatus says what a restore is waiting for, or nil if none is under way.
func (n *Node) restoreStatus() error {
	if restorer := n.restorer.Load(); restorer != nil {
		return restorer.Status()
	}
	return nil
}

// haltIfReplaced ends the run if the database is restored under it. The next run catches up.
func haltIfReplaced(halt func(error), next applyFunc) applyFunc {
	return func(ctx context.Context, tx *Tx, messages []Message) error {
		var replaced bool
		restore.QueueCheck(tx, &replaced)
		err := next(ctx, tx, messages)
		if replaced {
			halt(restore.ErrReplaced)
			tx.failure = outageError{restore.ErrReplaced}
			return tx.failure
		}
		return err
	}
}

// skipAnswered leaves out, during a replay, what was dealt with before the restore.
func skipAnswered(restorer *restore.Restorer, hearsAgain []string, next applyFunc) applyFunc {
	return func(ctx context.Context, tx *Tx, messages []Message) (err error) {
		if restorer.Status() != nil {
			if messages, err = tx.dropAnswered(ctx, messages, hearsAgain); err != nil {
				return err
			}
		}
		return next(ctx, tx, messages)
	}
}

// dropAnswered drops those of the messages, and of the transaction's dead letters, that have an answer.
func (tx *Tx) dropAnswered(ctx context.Context, messages []Message, hearsAgain []string) ([]Message, error) {
	candidates := slices.DeleteFunc(slices.Concat(messages, tx.letters), func(m Message) bool { return m.from == nil })
	claims := make([]restore.Claim, len(candidates))
	for i, m := range candidates {
		// Another service's event is heard again in any case, since its answer need not say all that it told.
		onlyLetter := m.fault != nil || tx.node.stream.IsFromService(m.from.event) || slices.Contains(hearsAgain, m.from.Subject)
		claims[i] = restore.Claim{Message: m.from.Message, ID: m.Cause.ID, Key: m.Key, OnlyLetter: onlyLetter}
	}
	answers, replaying, err := restore.Answers(ctx, tx, claims)
	if err != nil {
		return nil, err
	}
	tx.replaying = replaying

	dealtWith := map[*delivery]bool{}
	var refused [][]byte
	for i, m := range candidates {
		answer := answers[i]
		if m.fault != nil {
			dealtWith[m.from] = answer.Found
			continue
		}
		hearAgain := claims[i].OnlyLetter && answer.Replayed // a service's event, which took effect in the end
		dealtWith[m.from] = answer.Found && !hearAgain
		if answer.IsLetter && !answer.Replayed {
			refused = append(refused, m.from.inbox.Keys()...)
		}
	}
	if len(refused) > 0 {
		inbox.Forget(tx, refused)
	}
	isDealtWith := func(m Message) bool { return dealtWith[m.from] }
	tx.letters = slices.DeleteFunc(tx.letters, isDealtWith)
	return slices.DeleteFunc(messages, isDealtWith), nil
}

// A restoredService is the handler as a [restore.Service].
type restoredService struct {
	*reader
	recaller Recaller // nil for an observer
}

func (s restoredService) InboxKeys(stored broker.Message) [][]byte {
	m, err := s.read(&delivery{Message: stored})
	if err != nil || m.Data == nil {
		return nil
	}
	return m.from.inbox.Keys()
}

func (s restoredService) Resume(ctx context.Context) error {
	if s.recaller == nil {
		return nil
	}
	return s.recaller.Resume(ctx)
}

func (s restoredService) Recall(ctx context.Context) (total int, _ error) {
	for limit := batchLimit(database.MaxBatch); ; {
		n, err := s.recallBatch(ctx, &limit)
		switch {
		case errors.Is(err, errTooHeavy):
			limit.lower(int(limit))
		case err != nil || n == 0:
			return total, err
		default:
			total += n
		}
	}
}

// recallBatch gives the handler the oldest of the fetched events, and returns how many there were.
func (s restoredService) recallBatch(ctx context.Context, limit *batchLimit) (_ int, err error) {
	ctx, cancel := context.WithTimeout(ctx, database.Timeout)
	defer cancel()
	tx, err := s.node.begin(ctx, int(*limit), 0)
	if err != nil {
		return 0, err
	}
	defer func() {
		tx.end(ctx, err == nil)
		if err == nil {
			limit.raiseAfter(tx)
		} else if tx.divisible && (tx.weight > database.MaxWeight || tx.ranOutOfTime(tx.outage(ctx))) {
			err = errTooHeavy
		}
	}()

	batch, err := restore.TakeRecalled(ctx, tx, int(*limit))
	if err != nil {
		return 0, err
	}
	var facts []Message
	for _, stored := range batch {
		fact, err := s.readFact(tx, &delivery{Message: stored})
		if err != nil {
			return 0, fmt.Errorf("%s: %w", stored.Subject, err)
		}
		if fact.Data != nil {
			facts = append(facts, fact)
		}
	}
	if len(facts) > 0 {
		if err := s.recaller.Recall(ctx, tx, facts); err != nil {
			return 0, err
		}
	}
	return len(batch), tx.commit(ctx)
}

// readFact notes what an event answers. It returns the zero Message if the event is not the handler's.
func (s restoredService) readFact(tx *Tx, d *delivery) (m Message, err error) {
	if d.event, err = envelope.Parse(d.Subject, nil, d.Body); err != nil {
		return m, err
	}
	if aboutLetter, err := restore.NoteAnswer(tx, s.node.stream.Names, d.event); aboutLetter || err != nil || s.recaller == nil {
		return m, err
	}
	d.Time = d.event.Time().UnixNano()
	m = Message{Cause: Cause{ID: envelope.Extension(d.event, envelope.CausationID), Trace: causeOf(d.event).Trace}, from: d}
	m.Key, m.Data, err = s.recaller.Decode(d.event)
	return m, err
}
