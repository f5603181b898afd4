package saga

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// ReadState returns what is open for an instance, for a query to report.
func ReadState(ctx context.Context, db *pgxpool.Pool, key string) (State, error) {
	return states.Get(ctx, db, key)
}

// CountTimers returns how many timers are due between two lengths of time from now.
func CountTimers(ctx context.Context, db *pgxpool.Pool, from, to time.Duration) (count int, err error) {
	err = db.QueryRow(ctx, `SELECT count(*) FROM saga_states WHERE wake_at BETWEEN now() + $1::interval AND now() + $2::interval`, from, to).Scan(&count)
	return count, err
}

// ReadReviews returns up to limit open reviews in the order of their keys, from
// after the given key. Start with "".
func ReadReviews(ctx context.Context, db *pgxpool.Pool, after string, limit int) ([]Review, error) {
	rows, _ := db.Query(ctx, `
		SELECT key, review_id, call, tries, last_error, review_at, in_flight, due_at
		FROM saga_states WHERE review_id <> '' AND key > $1 ORDER BY key LIMIT $2`, after, limit)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (Review, error) {
		var key string
		var s State
		err := row.Scan(&key, &s.ReviewID, &s.Call, &s.Tries, &s.LastError, timeTarget{&s.ReviewAt}, &s.InFlight, timeTarget{&s.DueAt})
		return s.review(key), err
	})
}
