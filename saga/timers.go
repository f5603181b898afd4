package saga

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/rondo-saga/rondo/internal/retry"
	"github.com/rondo-saga/rondo/internal/telemetry/redact"
	"github.com/rondo-saga/rondo/outbox"
)

const (
	// wakeEvery is how late a timer may be on an idle system.
	wakeEvery = time.Second
	wakePage  = 256
)

// wakeOften fires the timers that are due until ctx ends.
func wakeOften(ctx context.Context, node *outbox.Node) {
	for failing := false; ctx.Err() == nil; {
		err := wake(ctx, node)
		if err != nil && !failing && ctx.Err() == nil {
			node.Config().Logger.Warn("timers have to wait", "error", redact.Error(err))
		}
		failing = err != nil
		_ = retry.Sleep(ctx, wakeEvery)
	}
}

// selectAnyDue asks for the earliest timer, which the index gives at once. With EXISTS, PostgreSQL
// would read the whole table each time, until it has statistics on it.
const selectAnyDue = `SELECT now(), coalesce(min(wake_at) <= now(), false) FROM saga_states`

// wake first lets the service read what was published before the timers fell
// due. After an outage, a deadline must not beat the news that it was met.
func wake(ctx context.Context, node *outbox.Node) error {
	var now time.Time
	var anyDue bool
	reading, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	err := node.Config().DB.QueryRow(reading, selectAnyDue).Scan(&now, &anyDue)
	if err != nil || !anyDue {
		return err
	}
	if err := node.AwaitBacklog(ctx); err != nil {
		return err
	}
	// The backlog may have set timers, so they are read only now. One that has
	// fallen due meanwhile waits for the next round, and for what was stored before it.
	return fireDue(ctx, node, now)
}

const selectDue = `
	SELECT wake_at, key FROM saga_states WHERE wake_at BETWEEN $2 AND $1 AND (wake_at, key) > ($2, $3)
	ORDER BY wake_at, key LIMIT $4`

// fireDue tries each timer that was due at a time once, so that those which fail hold up no other.
func fireDue(ctx context.Context, node *outbox.Node, due time.Time) error {
	var failure error
	var wakeAt time.Time // of the last that was tried
	var key string
	for {
		var page []outbox.Message
		reading, cancel := context.WithTimeout(ctx, sweepTimeout)
		rows, _ := node.Config().DB.Query(reading, selectDue, due, wakeAt, key, wakePage)
		_, err := pgx.ForEachRow(rows, []any{&wakeAt, &key}, func() error {
			page = append(page, outbox.Message{Key: key, Data: Woken{}})
			return nil
		})
		cancel()
		if err != nil {
			return err
		}
		failure = cmp.Or(failure, node.Nominate(page...))
		if len(page) < wakePage {
			return failure
		}
	}
}
