// Package webhook posts the feed's events to the receivers that an operator has named.
package webhook

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/rondo-saga/rondo/outbox"
)

// Add makes a webhook for the named events, or for all if none is named. It returns its id and its secret.
func Add(ctx context.Context, tx pgx.Tx, url string, events []string) (id int64, secret string, err error) {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it never fails
	secret = "whsec_" + base64.StdEncoding.EncodeToString(key)
	err = tx.QueryRow(ctx, `INSERT INTO webhooks (url, secret, events) VALUES ($1, $2, coalesce($3::text[], '{}')) RETURNING id`,
		url, secret, events).Scan(&id)
	return id, secret, err
}

// Remove deletes a webhook with its backlog.
func Remove(ctx context.Context, tx pgx.Tx, id int64) error {
	tag, err := tx.Exec(ctx, `WITH backlog AS (DELETE FROM deliveries WHERE webhook_id = $1) DELETE FROM webhooks WHERE id = $1`, id)
	if err == nil && tag.RowsAffected() == 0 {
		return errUnknown(id)
	}
	return err
}

func errUnknown(id int64) error { return fmt.Errorf("there is no webhook %d", id) }

const queueAgain = `
	WITH wanted AS (
		SELECT position FROM deliveries WHERE webhook_id = $1
		UNION
		SELECT position FROM feed, webhooks w
		WHERE $2::interval > '0' AND w.id = $1 AND at >= now() - $2::interval AND (w.events = '{}' OR name = ANY(w.events))
	), queued AS (
		INSERT INTO deliveries (position, webhook_id) SELECT position, $1 FROM wanted ORDER BY position
		ON CONFLICT (position, webhook_id) DO UPDATE SET queued_at = now(), tries = 0, due_at = now()
	)
	SELECT EXISTS (SELECT FROM webhooks WHERE id = $1), count(*) FROM wanted`

// Resend begins the tries afresh for a webhook's backlog, and for every event of the last period, if that is not zero.
// It returns how many events that makes.
func Resend(ctx context.Context, tx pgx.Tx, id int64, last time.Duration) (queued int64, _ error) {
	var known bool
	err := tx.QueryRow(ctx, queueAgain, id, last).Scan(&known, &queued)
	if err == nil && !known {
		err = errUnknown(id)
	}
	return queued, err
}

// A Status is how a webhook stands.
type Status struct {
	ID     int64
	URL    string
	Events []string
	// Waiting counts the events that are still tried, and GivenUp those that no longer are.
	Waiting, GivenUp int64
	// Behind is how long the oldest of either has been queued.
	Behind    time.Duration
	LastError string
	FailedAt  *time.Time
}

// List returns every webhook's status.
func List(ctx context.Context, db *pgxpool.Pool) ([]Status, error) {
	rows, _ := db.Query(ctx, `
		SELECT id, url, events, backlog.*, last_error, failed_at FROM webhooks, LATERAL (
			SELECT count(due_at), count(*) - count(due_at), coalesce(now() - min(queued_at), '0') FROM deliveries WHERE webhook_id = id
		) AS backlog ORDER BY id`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Status])
}

// Gauges show each receiver's backlog. They name it by its id, since a URL may hold a secret.
func Gauges(db *pgxpool.Pool) []outbox.Gauge {
	gauge := func(name, help string, value func(Status) float64) outbox.Gauge {
		return outbox.Gauge{Name: name, Help: help, Labels: []string{"webhook"}, Read: func(ctx context.Context, report outbox.Report) error {
			all, err := List(ctx, db)
			for _, s := range all {
				report(value(s), strconv.FormatInt(s.ID, 10))
			}
			return err
		}}
	}
	return []outbox.Gauge{
		gauge("webhook_backlog", "Events that the receiver has not taken.", func(s Status) float64 { return float64(s.Waiting + s.GivenUp) }),
		gauge("webhook_backlog_age_seconds", "How long the oldest of them has been queued.", func(s Status) float64 { return s.Behind.Seconds() }),
	}
}
