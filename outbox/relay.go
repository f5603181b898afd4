package outbox

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// headStart is how long a row is left to the replica that is sending it. It
	// is also what the death of that replica delays the row by.
	headStart = 3 * time.Second
	// settleEvery is how long acknowledgements are gathered for one update.
	settleEvery = 250 * time.Millisecond
	// pollEvery covers rows whose head start has run out, and a missed NOTIFY.
	pollEvery   = time.Second
	wakeChannel = "outbox_events"
)

// The relay moves rows from the outbox to the stream, by two paths. The fast
// one publishes what has just been committed, straight from memory, and may
// drop anything. The sweep reads the table, and misses nothing: it goes by each
// row's own state, not by a position that a late commit could fall behind.
type relay struct {
	node       *Node
	fresh      chan []outgoing
	wake       chan struct{}
	noFastPath bool // for tests: the fast path would hide a broken sweep
}

func newRelay(n *Node) *relay {
	return &relay{node: n, fresh: make(chan []outgoing, 64), wake: make(chan struct{}, 1)}
}

// offer hands committed rows to the fast path, unless it is behind.
func (r *relay) offer(rows []outgoing) {
	if len(rows) == 0 || r.noFastPath {
		return
	}
	select {
	case r.fresh <- rows:
	default:
	}
}

// run sweeps until ctx ends, and serves the fast path until r.fresh is closed.
func (r *relay) run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { r.sweepOften(ctx) })
	running.Go(func() { r.node.keepUp(ctx, "waiting to listen for new events", r.listen) })

	receipts := make(chan []receipt, 1024)
	defer close(receipts)
	running.Go(func() { r.settleOften(context.WithoutCancel(ctx), receipts) })
	for rows := range r.fresh {
		sent, _ := r.send(rows) // the sweep will meet the same error, and report it
		select {
		case receipts <- sent:
		default:
		}
	}
}

// A receipt is the broker's answer to one row, which may be still to come.
type receipt struct {
	id     [16]byte
	answer jetstream.PubAckFuture
}

func (r *relay) send(rows []outgoing) ([]receipt, error) {
	if !r.node.cfg.NATS.IsConnected() {
		return nil, nats.ErrDisconnected
	}
	receipts := make([]receipt, 0, len(rows))
	var failure error
	for _, row := range rows {
		answer, err := r.node.js.PublishMsgAsync(&nats.Msg{
			Subject: row.subject,
			Header:  nats.Header{jetstream.MsgIDHeader: {row.msgID}, "Content-Type": {"application/cloudevents+json"}},
			Data:    row.body,
		}, jetstream.WithRetryAttempts(0))
		switch {
		case errors.Is(err, jetstream.ErrTooManyStalledMsgs):
			return receipts, err
		case err != nil:
			failure = err // this row's own, perhaps: the rest go on
		default:
			receipts = append(receipts, receipt{row.id, answer})
		}
	}
	return receipts, failure
}

func (r *relay) settleOften(ctx context.Context, receipts <-chan []receipt) {
	for gathered := range receipts {
		for enough, gathering := time.After(settleEvery), true; gathering; {
			select {
			case more, open := <-receipts:
				gathered, gathering = append(gathered, more...), open
			case <-enough:
				gathering = false
			}
		}
		if err := r.settle(ctx, gathered); err != nil {
			for len(receipts) > 0 {
				<-receipts // these would fail in the same way, and the sweep sends their rows again
			}
		}
	}
}

// settle waits for the broker's answers, and marks the rows that it has stored.
func (r *relay) settle(ctx context.Context, receipts []receipt) error {
	ctx, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	var stored [][16]byte
	var failure error
	for _, receipt := range receipts {
		select {
		case <-receipt.answer.Ok():
			stored = append(stored, receipt.id)
		case failure = <-receipt.answer.Err():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if len(stored) == 0 {
		return failure
	}
	r.node.metrics.published.Add(float64(len(stored)))
	var batch pgx.Batch
	batch.Queue(configureTx)
	batch.Queue(`
		UPDATE outbox_events SET sent = true
		WHERE id = ANY(ARRAY(SELECT id FROM outbox_events WHERE id = ANY($1::uuid[]) FOR UPDATE SKIP LOCKED))`, stored)
	return errors.Join(failure, r.node.cfg.DB.SendBatch(ctx, &batch).Close())
}

func (r *relay) sweepOften(ctx context.Context) {
	for pause := r.node.newPause("waiting to publish the outbox"); ctx.Err() == nil; {
		claimed, err := r.sweep(ctx)
		switch {
		case err != nil:
			pause.wait(ctx, err)
		case claimed < maxBatch:
			select {
			case <-ctx.Done():
			case <-r.wake:
			case <-time.After(pollEvery):
			}
		}
	}
}

// sweep claims the oldest rows that nobody is sending, and sends them.
func (r *relay) sweep(ctx context.Context) (int, error) {
	if !r.node.cfg.NATS.IsConnected() {
		return 0, nats.ErrDisconnected
	}
	claiming, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	found, _ := r.node.cfg.DB.Query(claiming, `
		WITH claimed AS (
			UPDATE outbox_events SET due_at = now() + $1::interval
			WHERE id = ANY(ARRAY(
				SELECT id FROM outbox_events WHERE NOT sent AND due_at <= now()
				ORDER BY id LIMIT $2 FOR UPDATE SKIP LOCKED))
			RETURNING id, subject, msg_id, body)
		SELECT * FROM claimed ORDER BY id`, headStart, maxBatch)
	rows, err := pgx.CollectRows(found, func(row pgx.CollectableRow) (o outgoing, err error) {
		err = row.Scan((*[16]byte)(&o.id), &o.subject, &o.msgID, &o.body)
		return o, err
	})
	if err != nil || len(rows) == 0 {
		return 0, err
	}
	receipts, err := r.send(rows)
	return len(rows), errors.Join(err, r.settle(ctx, receipts))
}

// listen wakes the sweep when [Add] commits.
func (r *relay) listen(ctx context.Context) error {
	pooled, err := r.node.cfg.DB.Acquire(ctx)
	if err != nil {
		return err
	}
	conn := pooled.Hijack()
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, `LISTEN `+wakeChannel); err != nil {
		return err
	}
	for {
		select {
		case r.wake <- struct{}{}:
		default:
		}
		if _, err := conn.WaitForNotification(ctx); err != nil {
			return err
		}
	}
}
