package outbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rondo-saga/rondo/internal/envelope"
	"github.com/rondo-saga/rondo/outbox/internal/deadletter"
	"github.com/rondo-saga/rondo/outbox/internal/inbox"
)

// letterRequests carries out operators' requests to replay and discard dead letters.
type letterRequests struct {
	reader *reader
	apply  applyFunc // for the message in a letter
}

// before takes the requests, each of which has a batch to itself, and leaves other batches to next.
func (l *letterRequests) before(next applyFunc) applyFunc {
	return func(ctx context.Context, tx *Tx, messages []Message) error {
		if r, ok := messages[0].Data.(*deadletter.Request); ok {
			return l.resolve(ctx, tx, messages[0], r)
		}
		return next(ctx, tx, messages)
	}
}

// resolve carries out a request. An error from a replay or a correction rolls the
// transaction back, and the request then comes again with that failure.
func (l *letterRequests) resolve(ctx context.Context, tx *Tx, m Message, r *deadletter.Request) error {
	letter, found, err := deadletter.Lock(ctx, tx, r.LetterID)
	switch {
	case err != nil:
		return err
	case !found:
		tx.Reject(m, fmt.Errorf("%s has no dead letter %q", tx.node.cfg.Service, r.LetterID))
	case letter.Decision != "":
		tx.Reject(m, fmt.Errorf("dead letter %s is already closed: %s by %s", letter.ID, letter.Decision, letter.Operator))
	case r.Failure != nil:
		return tx.keepOpen(letter, m, r.Failure)
	case r.Decision == deadletter.Replayed:
		return errors.Join(tx.closeLetter(m, r), l.replay(ctx, tx, letter))
	case l.isOwnValidEvent(letter):
		tx.Reject(m, fmt.Errorf("dead letter %s cannot be discarded: it is a valid event of %s's own, which must be replayed",
			letter.ID, tx.node.cfg.Namespace))
	case r.Corrected:
		return errors.Join(tx.closeLetter(m, r), l.supersede(ctx, tx, letter))
	default:
		return tx.closeLetter(m, r)
	}
	return nil
}

func (tx *Tx) closeLetter(m Message, r *deadletter.Request) error {
	deadletter.Close(tx, r)
	tx.After(func(committed bool) {
		if committed {
			tx.node.Log("", m.Cause).Info("dead letter closed", "dead_letter_id", r.LetterID, "decision", r.Decision)
		}
	})
	return tx.Publish("", m.Cause, deadletter.ClosedBy(tx.node.stream.Names, r))
}

// keepOpen gives a letter its new cause, and announces it again under the same id.
func (tx *Tx) keepOpen(letter deadletter.Letter, m Message, cause error) error {
	announcement := deadletter.Announce(tx.node.stream.Names, letter.ID, letter.Subject, cause)
	deadletter.SetError(tx, announcement)
	if deadletter.IsAnnouncement(letter.Subject) {
		// This letter is never announced, yet the request needs its answer.
		tx.Reject(m, fmt.Errorf("dead letter %s failed again: %w", letter.ID, cause))
		return nil
	}
	return tx.Publish("", m.Cause, announcement)
}

// replay takes a letter's bytes the way that a message from the stream goes.
func (l *letterRequests) replay(ctx context.Context, tx *Tx, letter deadletter.Letter) error {
	m, err := l.reread(letter)
	if err != nil || m.Data == nil {
		return err
	}
	if m.letter.Seq, m.letter.Time, err = deadletter.Place(ctx, tx, letter.ID); err != nil {
		return err
	}
	if err := l.apply(ctx, tx, []Message{m}); err != nil {
		return err
	}
	if len(tx.letters) > 0 {
		return tx.letters[0].fault
	}
	return nil
}

// supersede enters a letter's event in the inbox, since its correction will count in its stead.
// A copy of the event then has no effect, and the error tells of one that has had it already.
func (l *letterRequests) supersede(ctx context.Context, tx *Tx, letter deadletter.Letter) error {
	subjects := l.reader.subjects
	if subjects.Observes {
		return fmt.Errorf("not corrected: %s only watches this message, which may have taken effect elsewhere", tx.node.cfg.Service)
	}
	stored, err := letter.Message()
	if err != nil {
		return err
	}
	e, err := envelope.Parse(stored.Subject, stored.Header, stored.Body)
	if err != nil {
		return nil //nolint:nilerr // no copy of it can take effect either
	}
	// If the fault was that another event has the id, this one is known by its data too.
	entry, err := inbox.NewEntry(stored, e, strings.HasSuffix(letter.Error, reusedID))
	if err != nil {
		return err
	}
	entry.Forever = slices.Contains(subjects.Remembers, stored.Subject)
	recorded, err := inbox.Record(ctx, tx, []*inbox.Entry{&entry})
	if err == nil && recorded.Take(&entry) != inbox.New {
		return errors.New("not corrected: a message with this id and source has taken effect, or has been corrected")
	}
	return err
}

// reread decodes a letter. The result has no place in the stream, or the inbox
// would drop it as a dead letter that is delivered again.
func (l *letterRequests) reread(letter deadletter.Letter) (Message, error) {
	stored, err := letter.Message()
	if err != nil {
		return Message{}, err
	}
	return l.reader.read(&delivery{Message: stored})
}

// isOwnValidEvent reports whether another service's work waits on the letter.
// The console's events are an operator's inputs, which an operator may take back.
func (l *letterRequests) isOwnValidEvent(letter deadletter.Letter) bool {
	m, err := l.reread(letter)
	return err == nil && m.Data != nil && l.reader.node.stream.IsFromService(m.from.event)
}
