package outbox

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/nats-io/nats.go"
)

const (
	// pollEvery covers rows whose head start has run out, and a missed NOTIFY.
	pollEvery   = time.Second
	wakeChannel = "outbox_events"
)

// Rows that were never sent go first, oldest first. Those that the stream may have
// lost go newest first, since the newest are the ones that work is waiting for.
const claimEvents = `
	WITH unsent AS (
		SELECT id FROM outbox_events WHERE epoch = 0 AND due_at <= now()
		ORDER BY id LIMIT $2 FOR UPDATE SKIP LOCKED
	), lost AS (
		SELECT id FROM outbox_events WHERE epoch > 0 AND epoch < (SELECT epoch FROM outbox_marker) AND due_at <= now()
		ORDER BY epoch DESC, id DESC LIMIT $2 FOR UPDATE SKIP LOCKED
	), claimed AS (
		UPDATE outbox_events SET due_at = now() + $1::interval
		WHERE id = ANY(ARRAY(TABLE unsent UNION ALL TABLE lost LIMIT $2))
		RETURNING id, subject, msg_id, body
	)
	SELECT * FROM claimed ORDER BY id`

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

// sweep claims a batch of the rows that nobody is sending, and sends them.
func (r *relay) sweep(ctx context.Context) (int, error) {
	if !r.node.cfg.NATS.IsConnected() {
		return 0, nats.ErrDisconnected
	}
	rows, err := r.claim(ctx)
	if err != nil {
		r.node.reconnectAfter(err)
		return 0, err
	}
	receipts, err := r.send(rows)
	return len(rows), errors.Join(err, r.settle(ctx, receipts))
}

func (r *relay) claim(ctx context.Context) (rows []outgoing, err error) {
	ctx, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	var batch pgx.Batch
	batch.Queue(configureTx)
	batch.Queue(claimEvents, headStart, maxBatch).Query(func(found pgx.Rows) (err error) {
		rows, err = pgx.CollectRows(found, func(row pgx.CollectableRow) (o outgoing, err error) {
			err = row.Scan((*[16]byte)(&o.id), &o.subject, &o.msgID, &o.body)
			return o, err
		})
		return err
	})
	err = r.node.cfg.DB.SendBatch(ctx, &batch).Close()
	return rows, err
}

// watchStream notices a lost stream also while the service has nothing to publish.
func (r *relay) watchStream(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-time.After(checkEvery):
	}
	ctx, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	stream, err := r.node.ensureStream(ctx)
	if err == nil {
		_, err = r.node.checkMarker(ctx, stream)
	}
	return err
}

func (r *relay) wakeUp() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// listen wakes the sweep when [Add] commits.
func (r *relay) listen(ctx context.Context) error {
	starting, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	pooled, err := r.node.cfg.DB.Acquire(starting)
	if err != nil {
		return err
	}
	conn := pooled.Hijack()
	defer conn.Close(ctx)
	if _, err := conn.Exec(starting, `LISTEN `+wakeChannel); err != nil {
		return err
	}
	for {
		r.wakeUp()
		waiting, cancel := context.WithTimeout(ctx, time.Minute)
		_, err := conn.WaitForNotification(waiting)
		cancel()
		if pgconn.Timeout(err) && ctx.Err() == nil { // quiet, or dead without a word?
			err = ping(ctx, conn)
		}
		if err != nil {
			return err
		}
	}
}
