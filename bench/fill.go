//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/rondo-saga/rondo/internal/load"
)

// The stored orders are spread evenly over nearly the inbox's retention. So each
// has all its inbox rows, and those of the last three days their outbox rows too.
// A finished order has no row in saga_states. The stream is not filled.
const (
	history       = 13 * 24 * time.Hour
	outboxHistory = 71 * time.Hour
)

// A copying repeats a real order's rows for each stored order.
type copying struct {
	service, table string
	real           string            // picks the rows, in the order of their keys
	columns        map[string]string // those that differ, from the order's n, its time, and that time as a UUIDv7 begins
	kept           time.Duration
}

func copyings() (all []copying) {
	for i, table := range []string{"orders", "reservations", "payments", "deliveries"} {
		all = append(all, copying{services[i], "outbox_inbox", `received_at IS NOT NULL ORDER BY key`, map[string]string{
			"key": `id_start || substring(key FROM 13)`, "received_at": `placed`,
		}, history}, copying{services[i], table, `true`, map[string]string{
			"order_id": `'earlier-' || lpad(n::text, 9, '0')`, "created_at": `placed`,
		}, history}, copying{services[i], "outbox_events", `subject NOT LIKE '%.StockChanged' ORDER BY id`, map[string]string{
			"id": `(hex_time || substring(id::text FROM 14))::uuid`, "due_at": `placed`, "epoch": `(SELECT epoch FROM outbox_marker)`,
		}, outboxHistory})
	}
	return all
}

// filledSite lets Rondo finish one order, and then copies it.
func (l *lab) filledSite(ctx context.Context, s subject) (*site, error) {
	if l.filled != nil {
		return l.filled, nil
	}
	at, err := l.newSite(ctx)
	if err != nil {
		return nil, err
	}
	err = l.try(ctx, s, setup{site: at}, func(ctx context.Context, t *trial) error {
		return t.run.Offer(ctx, load.Pace{Orders: 1}, t.place)
	})
	if err != nil {
		return nil, err
	}
	group, filling := errgroup.WithContext(ctx)
	group.SetLimit(runtime.NumCPU())
	for _, c := range copyings() {
		group.Go(func() error {
			return at.with(filling, c.service, func(conn *pgx.Conn) error { return c.run(filling, conn, l.Stored) })
		})
	}
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("fill: %w", err)
	}
	l.filled = at
	return at, at.exec(ctx, services[0], `CHECKPOINT`)
}

func (c copying) run(ctx context.Context, conn *pgx.Conn, orders int) error {
	rows, _ := conn.Query(ctx, `SELECT attname FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum`, c.table)
	columns, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return err
	}
	names := strings.Join(columns, ", ")
	for i, name := range columns {
		columns[i] = cmp.Or(c.columns[name], "real_rows."+name)
	}
	apart := history / time.Duration(orders)
	first := orders - min(orders, int(c.kept/apart))
	// OFFSET 0 holds the planner to this shape, which writes each index in order.
	copied, err := conn.Exec(ctx, fmt.Sprintf(`
		WITH real_order AS MATERIALIZED (SELECT * FROM %[1]s WHERE %[2]s)
		INSERT INTO %[1]s (%[4]s) SELECT %[3]s FROM (
			SELECT n, to_timestamp(ms / 1000.0) AS placed, hex_time, substring(overlay(hex_time PLACING '-' FROM 9 FOR 0) FOR 12)::bytea AS id_start
			FROM generate_series($1::bigint, $2::bigint) n, LATERAL (SELECT $3::bigint + n * $4::bigint AS ms) m, LATERAL (SELECT lpad(to_hex(ms), 12, '0') AS hex_time) h
			OFFSET 0
		) stored, LATERAL (SELECT * FROM real_order WHERE n >= 0 OFFSET 0) real_rows`, c.table, c.real, strings.Join(columns, ", "), names),
		first, orders-1, time.Now().Add(-history-time.Minute).UnixMilli(), apart.Milliseconds())
	if err == nil && copied.RowsAffected() < int64(orders-first) {
		err = fmt.Errorf("only %d rows", copied.RowsAffected())
	}
	if err == nil {
		_, err = conn.Exec(ctx, `VACUUM ANALYZE `+c.table) // as it would long have been
	}
	if err != nil {
		return fmt.Errorf("%s of %s: %w", c.table, c.service, err)
	}
	return nil
}
