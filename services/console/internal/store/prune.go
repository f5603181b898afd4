package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/rondo-saga/rondo/internal/retry"
	"github.com/rondo-saga/rondo/outbox"
	"github.com/rondo-saga/rondo/saga"
)

// A batch of orders shares a transaction with live events, and the rest leaves them the database.
const (
	pruneBatch = 200
	pruneRest  = 20 * time.Millisecond
)

// settled leaves out the orders that a person still needs: those with an open
// case, and those whose dispatch was given up and whose case is yet to be heard.
const settled = `idle_from IS NULL
	AND NOT EXISTS (SELECT FROM problems p WHERE p.order_id = o.order_id AND closed_at IS NULL AND kind = 'case')
	AND (failed_step <> 'dispatch' OR EXISTS (SELECT FROM events e WHERE e.order_id = o.order_id AND type = 'rondo.event.order.CaseOpened'))`

// prune works off what has expired, a batch at a time.
func (s *Store) prune(ctx context.Context) error {
	// Well within the chore's limit. Whatever is left waits for the next round.
	for until := time.Now().Add(50 * time.Second); time.Now().Before(until); _ = retry.Sleep(ctx, pruneRest) {
		due, err := read(ctx, s, pgx.RowTo[string], `
			(SELECT order_id FROM orders o WHERE personal AND `+settled+` AND placed_at < $1 ORDER BY placed_at LIMIT $3)
			UNION
			(SELECT order_id FROM orders WHERE words <> '' AND NOT personal AND idle_from IS NULL AND placed_at < $1 ORDER BY placed_at LIMIT $3)
			UNION
			(SELECT order_id FROM orders o WHERE `+settled+` AND placed_at < $2 AND owed = 0 AND coalesce(moved_at < $2, true) ORDER BY placed_at LIMIT $3)`,
			time.Now().Add(-s.EraseAfter), time.Now().Add(-s.History), pruneBatch)
		if err != nil {
			return err
		}
		if err := s.node.Submit(column(due, func(id *string) outbox.Message { return outbox.Message{Key: *id, Data: expired{}} })...); err != nil {
			return err
		}
		more, err := s.pruneRest(ctx)
		if err != nil || !more && len(due) < pruneBatch {
			return err
		}
	}
	return nil
}

// expire looks again under the lock: an order may have been opened since it was chosen.
func (s *Store) expire(tx *outbox.Tx, rows *saga.Rows[Order], due []string) {
	var erased, forgotten []string
	for _, id := range due {
		switch o := rows.Get(id); {
		case !o.IdleFrom.IsZero():
		case time.Since(later(o.PlacedAt, o.MovedAt)) > s.History && o.Owed == 0: // the accounts need it until then
			*o, forgotten = Order{}, append(forgotten, id)
		case time.Since(o.PlacedAt) > s.EraseAfter:
			o.Customer, o.Name, o.Email, o.Words, o.Names, o.Personal = "", "", "", "", nil, false
			erased = append(erased, id)
		}
	}
	if len(erased) > 0 {
		tx.Queue(`UPDATE events SET personal = '' WHERE order_id = ANY($1) AND personal <> ''`, erased)
	}
	if len(forgotten) > 0 {
		tx.Queue(`DELETE FROM events WHERE order_id = ANY($1)`, forgotten)
	}
}

// pruneRest deletes one batch from each of the other tables.
func (s *Store) pruneRest(ctx context.Context) (more bool, _ error) {
	for _, old := range []struct {
		table, where string
		keep         time.Duration
		batch        int64
	}{
		{"answers", "event_id NOT IN (SELECT discard_id FROM corrections) AND at", min(s.EraseAfter, s.History), pruneBatch},
		{"problems", "closed_at", s.History, pruneBatch},
		{"tallies", "minutes = 1 AND at", 2 * time.Hour, pruneBatch},
		{"tallies", "minutes = 60 AND at", s.History + time.Hour, pruneBatch},
		{"actions", "at", s.Audit, 10}, // each takes its items with it
	} {
		tag, err := s.db.Exec(ctx, `DELETE FROM `+old.table+` WHERE ctid = ANY(ARRAY(
			SELECT ctid FROM `+old.table+` WHERE `+old.where+` < $1 LIMIT $2 FOR UPDATE SKIP LOCKED))`,
			pgx.QueryExecModeCacheDescribe, time.Now().Add(-old.keep), old.batch)
		if err != nil {
			return false, err
		}
		more = more || tag.RowsAffected() == old.batch
	}
	return more, nil
}
