// Package database has what all of outbox's jobs need of PostgreSQL: the limits
// of a transaction, what an error means, and migrations.
package database

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Timeout bounds every wait, because a connection can die without a word.
const Timeout = 10 * time.Second

// The limits of one transaction.
const (
	// MaxBatch counts messages or events. At this size a commit's fixed cost is already small beside the work on them.
	MaxBatch = 256
	// MaxWeight is in bytes. A full batch of ordinary orders has a third of it.
	MaxWeight = 4 << 20
	// SlowBatch is the time that a batch should stay under. No statement of one may take longer.
	SlowBatch = 3 * time.Second
	// IdleTimeout is when PostgreSQL ends a transaction that sends nothing. See configure.
	IdleTimeout = 5 * time.Second
)

// ConfigureTx begins a transaction of the relay or the pruner. They read their tables as queues, so bitmap
// scans are off: one would sort a whole backlog for each batch, and read every dead row until the next vacuum.
const ConfigureTx = configure + `,
	       set_config('statement_timeout', '10s', true),
	       set_config('enable_bitmapscan', 'off', true)`

// ConfigureTxWithin begins a batch's transaction, with the wait for a lock ($1) and the time of a statement ($2) in milliseconds.
const ConfigureTxWithin = configure + `,
	       set_config('lock_timeout', $1::bigint::text, true),
	       set_config('statement_timeout', $2::bigint::text, true)`

// The timeouts make a frozen replica let go of its locks. The planner's settings keep
// a statement that was prepared on an empty table from scanning that table once it has grown.
const configure = `
	SELECT set_config('idle_in_transaction_session_timeout', '5s', true),
	       set_config('enable_seqscan', 'off', true),
	       set_config('plan_cache_mode', 'force_generic_plan', true),
	       set_config('jit', 'off', true)`

// A Tx is a transaction whose statements are queued, and then sent together.
type Tx interface {
	Queue(sql string, arguments ...any) *pgx.QueuedQuery
	Flush(context.Context) error
}

// Exec runs one statement within the Timeout.
func Exec(ctx context.Context, db *pgxpool.Pool, sql string, arguments ...any) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	_, err := db.Exec(ctx, sql, arguments...)
	return err
}

// Ping fails unless the connection answers within the Timeout.
func Ping(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	return conn.Ping(ctx)
}
