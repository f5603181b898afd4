package outbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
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

// The phases of a restore. They are kept in the database, so any replica can go on with one.
const (
	phaseNone   = ""
	phaseRecall = "recall"
	phaseReplay = "replay"
)

// What Ready says meanwhile.
var (
	errRecalling = errors.New("the database was restored: recalling the events that the service has published since")
	errReplaying = errors.New("the database was restored: replaying the stream, with calls and timers held")
	errGap       = errors.New("the database was restored, and the stream does not reach back to the backup: " +
		"restore a newer one, or accept the loss with UPDATE outbox_restore SET gap_accepted = true")
)

var errReplaced = errors.New("outbox: the database was restored under the running service, which catches up when it is started again")

// A restorer brings a database that has gone back in time up to the stream.
type restorer struct {
	*Node
	reader   *reader
	recaller Recaller // nil for an observer
}

// newRestorer returns nil for a handler that a replay would make act twice.
func (n *Node) newRestorer(r *reader) *restorer {
	if r == nil {
		return nil
	}
	recaller, recalls := r.handler.(Recaller)
	if !recalls && !r.subjects.Observes {
		return nil
	}
	return &restorer{n, r, recaller}
}

// prepare returns once the service may consume, or false if ctx ends first.
func (r *restorer) prepare(ctx context.Context) bool {
	for pause := r.newPause("waiting to check the database against the stream"); ; {
		s, err := r.examine(ctx)
		if err == nil && (s.sign != "" || s.phase == phaseRecall) {
			r.restoring.CompareAndSwap(nil, &errRecalling)
			if err = r.whileLocked(ctx, r.rewind); err == nil {
				s, err = r.readStanding(ctx)
			}
		}
		if err == nil {
			if s.phase == phaseNone {
				r.restoring.Store(nil)
			} else {
				r.restoring.Store(&errReplaying)
			}
			return true
		}
		if !errors.Is(err, errGap) {
			r.reconnectAfter(err)
		}
		if !pause.wait(ctx, err) {
			return false
		}
	}
}

// rewind recalls the service's events, and sends its consumers back to the start
// of the stream. It looks again, since another replica may have done all that.
func (r *restorer) rewind(ctx context.Context) error {
	s, err := r.examine(ctx)
	if err != nil || s.sign == "" && s.phase != phaseRecall {
		return err
	}
	if s.phase != phaseRecall {
		r.log.Warn("the database was restored, and is brought up to date from the stream", "sign", s.sign)
	}
	if err := r.exec(ctx, `UPDATE outbox_restore SET phase = $1, home = tableoid`, phaseRecall); err != nil {
		return err
	}
	stream, err := r.ensureStream(ctx)
	if err != nil {
		return err
	}
	reached, err := s.isReachedBy(ctx, stream)
	if err != nil {
		return err
	}
	if !reached {
		if r.recaller != nil && !s.gapAccepted {
			if r.restoring.Swap(&errGap) != &errGap {
				r.log.Error(errGap.Error())
			}
			return errGap
		}
		r.log.Error("the stream does not reach back to the backup; going on without what it has lost")
	}

	r.restoring.Store(&errRecalling)
	recalled, err := r.recall(ctx, stream, s.readTo)
	if err != nil {
		return fmt.Errorf("recall: %w", err)
	}
	for _, name := range r.consumerNames() {
		if err := stream.DeleteConsumer(ctx, name); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return fmt.Errorf("consumer %s: %w", name, err)
		}
	}
	r.log.Info("recalled the service's own events; replaying the stream", "events", recalled)
	return r.exec(ctx, `UPDATE outbox_restore SET phase = $1, gap_accepted = false WHERE phase = $2`, phaseReplay, phaseRecall)
}

// finish returns when no replay is under way, or ctx has ended.
func (r *restorer) finish(ctx context.Context) {
	for pause := r.newPause("waiting to finish the replay"); r.restoring.Load() != nil; {
		if err := r.endReplay(ctx); err == nil {
			r.restoring.Store(nil)
			r.log.Info("the restored database is up to date")
		} else if !pause.wait(ctx, err) {
			return
		}
	}
}

func (r *restorer) endReplay(ctx context.Context) error {
	read, stream, err := r.progress(ctx)
	if err != nil {
		return err
	}
	// The stream may be lost meanwhile, and then never get as far.
	for goal := stream.State.LastSeq; read < min(goal, stream.State.LastSeq); {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
		if read, stream, err = r.progress(ctx); err != nil {
			return err
		}
	}
	if r.recaller != nil {
		if err := r.recaller.Resume(ctx); err != nil {
			return err
		}
	}
	return r.exec(ctx, `
		WITH ended AS (UPDATE outbox_restore SET phase = $1 WHERE phase = $2 RETURNING true)
		DELETE FROM outbox_answers WHERE EXISTS (TABLE ended)`, phaseNone, phaseReplay)
}

func (r *restorer) exec(ctx context.Context, sql string, arguments ...any) error {
	ctx, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	_, err := r.cfg.DB.Exec(ctx, sql, arguments...)
	return err
}
