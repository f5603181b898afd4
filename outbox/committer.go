package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/rondo-saga/rondo/internal/telemetry/redact"
	"github.com/rondo-saga/rondo/outbox/internal/database"
)

// An entry is a message in the committer's queue.
type entry struct {
	message Message
	done    chan error

	alone bool // it needs a transaction to itself
	// fallback, if set, is told why that transaction failed. The entry then gets one more.
	fallback func(failure error)
	// lastResort marks the record of a failure. It has nowhere else to go, so a timeout
	// or broken SQL is never blamed on it. Nor does it keep a place in its key's order.
	lastResort bool
	nominated  bool // see Node.Nominate

	// These are the waiting list's.
	waiting bool
	wait    waitError
	tried   time.Time
}

// answer may be called again for an entry that has waited. Only the first outcome is read.
func (e *entry) answer(outcome error) {
	select {
	case e.done <- outcome:
	default:
	}
}

// enqueue returns where the outcome of the message's transaction will come.
func (n *Node) enqueue(e *entry) <-chan error {
	e.done = make(chan error, 1)
	n.queue <- e
	return e.done
}

// Submit gives the handler inputs that do not come from the stream, such as the
// result of a call, and waits until they are committed. They bypass the inbox,
// so they must be harmless to apply twice. Only a [Worker], or a goroutine that
// a worker waits for, may call it. It blocks during an outage, and while an input waits for a lock.
func (n *Node) Submit(messages ...Message) error {
	outcomes := make([]<-chan error, len(messages))
	for i, m := range messages {
		outcomes[i] = n.enqueue(&entry{message: m})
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
	node   *Node
	apply  applyFunc
	gaveUp error // the outage that a drain ran into

	lingerUntil time.Time // when the next batch stops waiting to be filled

	limit    batchLimit
	lockWait time.Duration // of the next transaction
	waiting  waitingList
	proven   map[string]bool // statements that have worked
}

// run commits until the producers are done and the queue is empty. Once ctx has
// ended, it no longer waits for an outage to pass.
func (c *committer) run(ctx context.Context, producersDone <-chan struct{}) {
	c.limit, c.waiting, c.proven = database.MaxBatch, waitingList{node: c.node}, map[string]bool{}
	for {
		select {
		case first := <-c.node.queue:
			c.lockWait = c.waiting.lockWait()
			c.commit(ctx, c.gather(first))
		case <-c.waiting.nextRound:
			c.retryWaiting(ctx)
		case <-producersDone:
			if len(c.node.queue) == 0 {
				return
			}
		}
	}
}

// commit answers every entry of the batch, or puts it on the waiting list. A batch
// that some message keeps from committing is halved until that message stands
// alone, so its neighbours go through.
func (c *committer) commit(ctx context.Context, batch []*entry) {
	for len(batch) > int(c.limit) {
		part := batch[:c.limit]
		c.commit(ctx, part)
		batch = batch[len(part):]
	}
	batch = c.waiting.holdBack(batch)
	if len(batch) == 0 {
		return
	}
	if i := slices.IndexFunc(batch, func(e *entry) bool { return e.alone }); i >= 0 && len(batch) > 1 {
		c.commit(ctx, batch[:i])
		c.commit(ctx, batch[i:i+1])
		c.commit(ctx, batch[i+1:])
		return
	}
	err := c.persist(ctx, batch)
	failed := err != nil && !isOutage(err)
	wait, mustWait := errors.AsType[waitError](err)
	switch {
	case errors.Is(err, errTooHeavy):
		c.limit.lower(len(batch))
		c.commit(ctx, batch)
	case failed && len(batch) > 1:
		c.commit(ctx, batch[:len(batch)/2])
		c.commit(ctx, batch[len(batch)/2:])
	case mustWait:
		c.waiting.add(batch[0], wait)
	case failed && batch[0].fallback != nil:
		batch[0].fallback(err)
		batch[0].fallback = nil
		c.commit(ctx, batch)
	default:
		for _, e := range batch {
			c.waiting.remove(e)
			e.answer(err)
		}
	}
}

// transact tries a batch once. It returns the ended transaction, or nil if none could begin.
func (c *committer) transact(ctx context.Context, batch []*entry) (tx *Tx, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), database.Timeout)
	defer cancel()
	tx, err = c.node.begin(ctx, len(batch), c.lockWait)
	if err != nil {
		return nil, err
	}
	defer func() {
		if p := recover(); p != nil {
			c.node.log.Error("handler panicked", "panic", redact.Panic(p), "stack", string(debug.Stack()))
			err = fmt.Errorf("handler panicked: %v", p)
		}
		tx.end(ctx, err == nil)
	}()

	tx.ahead = c.waiting.keylessBefore(batch[0])
	messages := make([]Message, len(batch))
	for i, e := range batch {
		messages[i] = e.message
		if d := e.message.from; d != nil {
			tx.weigh(len(d.Body))
		}
	}
	if err := c.apply(ctx, tx, messages); err != nil {
		return tx, cmp.Or(tx.outage(ctx), err)
	}
	if err := tx.commit(ctx); err != nil {
		return tx, err
	}
	c.limit.raiseAfter(tx)
	c.noteProven(tx)
	c.node.metrics.batch.Observe(float64(len(batch)))
	if tx.hurried {
		c.lingerUntil = time.Time{}
	}
	return tx, nil
}
