package saga

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/rondo-saga/rondo/internal/telemetry/redact"
	"github.com/rondo-saga/rondo/outbox"
)

const (
	// sweepEvery is how soon a replica notices work that another has left.
	sweepEvery   = time.Second
	sweepTimeout = 10 * time.Second
)

// The caller makes tries outside any transaction, and sweeps up the calls that
// did not begin when they were decided: retries, those that found no slot, and
// those of a replica that has died.
type caller struct {
	node     *outbox.Node
	report   *reporter
	provider Provider
	limits   Limits
	slots    *slots
	wake     chan struct{}
}

func newCaller(node *outbox.Node, provider Provider, calls []CallSpec, limits Limits) *caller {
	return &caller{
		node: node, report: newReporter(node, calls), provider: provider, limits: limits,
		slots: newSlots(limits),
		wake:  make(chan struct{}, 1),
	}
}

// try holds a slot. A shutdown does not cut it short, but the end of its lease
// does: a replica that wakes from a freeze must not send a try that was taken over.
func (c *caller) try(taken *slot, a Attempt, cause outbox.Cause, timeout time.Duration, leaseEnd time.Time) {
	freeSlot := sync.OnceFunc(func() { c.freeSlot(taken) })
	defer freeSlot()
	time.Sleep(time.Until(taken.start))
	ctx, cause := c.report.startSpan(a, cause)
	ctx, cancel := context.WithTimeout(ctx, min(timeout, time.Until(leaseEnd)))
	began := time.Now()
	tried := c.slots.try(ctx, taken, c.provider, a)
	took := time.Since(began)
	cancel()
	c.report.ended(ctx, tried, cause)
	if err := c.node.Submit(outbox.Message{Key: a.Key, Data: returned{tried, freeSlot}, Cause: cause}); err != nil {
		c.node.Log(a.Key, cause).Error("cannot record a try; it will be looked up", "call", a.Call, "error", redact.Error(err))
		return
	}
	c.report.count(tried, took)
}

func (c *caller) freeSlot(taken *slot) {
	if c.slots.release(taken) {
		c.wakeSweeper()
	}
}

func (c *caller) wakeSweeper() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// run sweeps until ctx ends, then waits for the tries in flight.
func (c *caller) run(ctx context.Context) {
	context.AfterFunc(ctx, c.slots.drain) // at once, even if a sweep is under way
	defer c.slots.drain()
	for ctx.Err() == nil {
		next, err := c.sweep(ctx)
		wake := c.wake
		if err != nil {
			c.node.Config().Logger.Debug("sweep failed", "error", err) // the node reports an outage
			next, wake = sweepEvery, nil
		}
		select {
		case <-ctx.Done():
		case <-wake:
		case <-time.After(next):
		}
	}
}

// A waiter is a call that is not in flight, or a try whose lease has run out.
type waiter struct {
	Key, Call            string
	Lapsed, Urgent, Slow bool
	DueIn                time.Duration
}

// selectWaiters returns lapsed tries, and the head of the line for each kind of call,
// urgent ones first. It reads past the present, to tell how long there is to wait.
// The recursion finds the kinds by skipping through the index, however long the lines are.
const selectWaiters = `
	WITH RECURSIVE kinds (call) AS (
		SELECT ''::text
		UNION ALL
		SELECT (SELECT min(call) FROM saga_states WHERE NOT in_flight AND due_at IS NOT NULL AND call > kinds.call)
		FROM kinds WHERE kinds.call IS NOT NULL)
	SELECT key, call, in_flight, urgent, slow, due_at - now() AS due_in FROM (
		SELECT s.* FROM (VALUES (true), (false)) AS line (urgent), LATERAL (
			SELECT * FROM saga_states WHERE in_flight AND urgent = line.urgent AND due_at <= now()
			ORDER BY due_at LIMIT $2) AS s
		UNION ALL
		SELECT s.* FROM kinds, LATERAL (
			SELECT * FROM saga_states WHERE NOT in_flight AND call = kinds.call AND due_at <= now() + $1::interval
			ORDER BY due_at LIMIT $2) AS s) AS waiters
	ORDER BY urgent DESC, due_at`

// selectNewest returns the calls that may have the spare slots in a jam.
const selectNewest = `
	SELECT key, call, in_flight, urgent, slow, due_at - now() FROM saga_states
	WHERE NOT in_flight AND urgent IN (true, false) AND NOT slow AND due_at BETWEEN now() - $1::interval AND now()
	ORDER BY due_at DESC LIMIT $2`

// sweep submits what is due, and returns how long to wait before the next sweep.
// It only nominates: the deciding transaction looks again, under the instance's lock.
func (c *caller) sweep(ctx context.Context) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	waiters, err := c.readWaiters(ctx, selectWaiters, sweepEvery, c.slots.currentLevel()+1)
	if err != nil {
		return 0, err
	}
	var nominated []outbox.Message
	var line, newest []waiter
	for _, w := range waiters {
		if w.Lapsed {
			nominated = append(nominated, outbox.Message{Key: w.Key, Data: swept{}})
		} else {
			line = append(line, w)
		}
	}
	if len(line) > 0 && c.slots.isJammed() {
		if newest, err = c.readWaiters(ctx, selectNewest, c.limits.newFor(), c.limits.spareSlots()); err != nil {
			return 0, err
		}
	}

	chosen, next := c.slots.choose(line, newest)
	for _, key := range chosen {
		nominated = append(nominated, outbox.Message{Key: key, Data: swept{}})
	}
	if len(nominated) == 0 {
		return next, nil
	}
	return 0, c.node.Nominate(nominated...)
}

func (c *caller) readWaiters(ctx context.Context, query string, within time.Duration, limit int) ([]waiter, error) {
	rows, _ := c.node.Config().DB.Query(ctx, query, within, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[waiter])
}
