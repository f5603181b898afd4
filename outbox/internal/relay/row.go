package relay

import (
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/rondo-saga/rondo/outbox/internal/database"
)

// A Row is an event in the outbox.
type Row struct {
	ID      uuid.UUID
	Subject string
	MsgID   string
	Body    []byte
}

const insertEvents = `
	INSERT INTO outbox_events (id, subject, msg_id, body, due_at)
	SELECT unnest($1::uuid[]), unnest($2::text[]), unnest($3::text[]), unnest($4::bytea[]), clock_timestamp() + $5::interval`

// InsertArguments returns an array for each column, and then the delay for which the sweep leaves the rows alone.
func InsertArguments(rows []Row, delay time.Duration) []any {
	ids, bodies := make([][16]byte, len(rows)), make([][]byte, len(rows))
	subjects, msgIDs := make([]string, len(rows)), make([]string, len(rows))
	for i, row := range rows {
		ids[i], subjects[i], msgIDs[i], bodies[i] = row.ID, row.Subject, row.MsgID, row.Body
	}
	return []any{ids, subjects, msgIDs, bodies, delay}
}

// QueueInsert adds rows to a node's own transaction. Once that has committed, give them to [Relay.Offer].
func QueueInsert(tx database.Tx, rows []Row) {
	tx.Queue(insertEvents, InsertArguments(rows, headStart)...)
}

// Insert adds a row to an application's transaction, whose commit wakes the sweep.
func Insert(ctx context.Context, tx pgx.Tx, row Row) error {
	var batch pgx.Batch
	batch.Queue(insertEvents, InsertArguments([]Row{row}, 0)...)
	batch.Queue(`NOTIFY ` + wakeChannel)
	return tx.SendBatch(ctx, &batch).Close()
}

// BytesOf adds up the rows' bodies.
func BytesOf(rows []Row) (bytes int64) {
	for _, row := range rows {
		bytes += int64(len(row.Body))
	}
	return bytes
}

// IDAt returns the lowest UUIDv7 of a moment.
func IDAt(t time.Time) (id [16]byte) {
	binary.BigEndian.PutUint64(id[:], uint64(max(t.UnixMilli(), 0))<<16)
	return id
}

// CheckRow explains why a row of the outbox cannot be sent, if it never can. An earlier version may have stored it.
func (r *Relay) CheckRow(id uuid.UUID, subject string) error {
	if err := r.Stream.CheckSubject(subject); err != nil {
		return fmt.Errorf("event %s can never be sent; delete it from outbox_events: %w", id, err)
	}
	return nil
}
