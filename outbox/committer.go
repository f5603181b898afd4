package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/rondo-saga/rondo/internal/telemetry/redact"
)

// An entry is a message in the committer's queue.
type entry struct {
	message Message
	fault   error // if set, the message is stored as a dead letter
	done    chan error
}

func (e *entry) isRequest() bool {
	_, ok := e.message.Data.(*request)
	return ok
}

// enqueue returns where the outcome of the message's transaction will come.
func (n *Node) enqueue(m Message, fault error) <-chan error {
	e := &entry{message: m, fault: fault, done: make(chan error, 1)}
	n.queue <- e
	return e.done
}

// Submit gives the handler inputs that do not come from the stream, such as the
// result of a call, and waits until they are committed. They bypass the inbox,
// so they must be harmless to apply twice. Only a [Worker], or a goroutine that
// a worker waits for, may call it. During an outage it blocks.
func (n *Node) Submit(messages ...Message) error {
	outcomes := make([]<-chan error, len(messages))
	for i, m := range messages {
		outcomes[i] = n.enqueue(m, nil)
	}
	var errs []error
	for _, outcome := range outcomes {
		errs = append(errs, <-outcome)
	}
	return errors.Join(errs...)
}

// The committer turns whatever is waiting into one transaction. Idle, that is
// one message and no delay; busy, it is hundreds.
type committer struct {
	node    *Node
	handler Handler
	reader  *reader
	gaveUp  error // the outage that a drain ran into

	halt context.CancelCauseFunc // ends the run; nil unless the next one can catch up with a restore

	lingerUntil time.Time // when the next batch stops waiting to be filled
}

// run commits until the producers are done and the queue is empty. Once ctx has
// ended, it no longer waits for an outage to pass.
func (c *committer) run(ctx context.Context, producersDone <-chan struct{}) {
	for {
		select {
		case first := <-c.node.queue:
			c.commit(ctx, c.gather(first))
		case <-producersDone:
			if len(c.node.queue) == 0 {
				return
			}
		}
	}
}

// commit answers every entry of the batch. A batch that fails on some message's
// data is halved until that message stands alone, so its neighbours go through.
func (c *committer) commit(ctx context.Context, batch []*entry) {
	if len(batch) == 0 {
		return
	}
	// A request has a transaction to itself, which a failed replay can roll back.
	if i := slices.IndexFunc(batch, (*entry).isRequest); i >= 0 && len(batch) > 1 {
		c.commit(ctx, batch[:i])
		c.commit(ctx, batch[i:i+1])
		c.commit(ctx, batch[i+1:])
		return
	}
	err := c.gaveUp
	if err == nil {
		err = c.transact(ctx, batch)
	}
	for pause := c.node.newPause("waiting for the database"); isOutage(err); err = c.transact(ctx, batch) {
		c.node.stalled.Store(pause.length > 0) // one failure may be a mere deadlock
		c.node.reconnectAfter(err)
		if !pause.wait(ctx, err) {
			c.gaveUp = err
			break
		}
	}
	c.node.stalled.Store(false)
	failed := err != nil && !isOutage(err)
	switch r, _ := batch[0].message.Data.(*request); {
	case failed && len(batch) > 1:
		c.commit(ctx, batch[:len(batch)/2])
		c.commit(ctx, batch[len(batch)/2:])
	case failed && r != nil && r.failure == nil:
		r.failure = err
		c.commit(ctx, batch)
	default:
		for _, e := range batch {
			e.done <- err
		}
	}
}

func (c *committer) transact(ctx context.Context, batch []*entry) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), databaseTimeout)
	defer cancel()
	tx, err := c.node.begin(ctx)
	if err != nil {
		return err
	}
	defer func() {
		if p := recover(); p != nil {
			c.node.log.Error("handler panicked", "panic", redact.Panic(p), "stack", string(debug.Stack()))
			err = fmt.Errorf("handler panicked: %v", p)
		}
		tx.end(ctx, err == nil)
	}()

	var replaced bool
	if c.halt != nil {
		tx.Queue(`SELECT home <> tableoid FROM outbox_restore`).QueryRow(func(row pgx.Row) error { return row.Scan(&replaced) })
	}
	switch err := c.apply(ctx, tx, batch); {
	case replaced:
		c.halt(errReplaced)
		return outageError{errReplaced}
	case err != nil:
		return cmp.Or(tx.outage(ctx), err)
	}
	if err := tx.commit(ctx); err != nil {
		return err
	}
	c.node.metrics.batch.Observe(float64(len(batch)))
	if tx.hurried {
		c.lingerUntil = time.Time{}
	}
	return nil
}

// apply gives their effect to the messages that have not had it yet.
func (c *committer) apply(ctx context.Context, tx *Tx, batch []*entry) error {
	messages, err := tx.dropRepeats(ctx, batch)
	if err == nil && c.node.restoring.Load() != nil {
		messages, err = tx.dropAnswered(ctx, messages)
	}
	if err != nil || len(messages) == 0 {
		return err
	}
	for i, m := range messages {
		messages[i] = tx.adopt(m)
	}
	if r, ok := messages[0].Data.(*request); ok {
		return c.resolve(ctx, tx, messages[0], r)
	}
	return c.handler.Apply(ctx, tx, messages)
}
