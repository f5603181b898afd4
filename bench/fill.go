//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/load"
)

// The stored orders are spread evenly over nearly the inbox's retention, with the waiting ones
// among them. So each has all its inbox rows, and those of the last three days their outbox
// rows too. A waiting order also holds stock and has timers. The stream is not filled.
const (
	history       = 13 * 24 * time.Hour
	outboxHistory = 71 * time.Hour
)

// waitingID names the real order that the waiting ones are copies of.
const waitingID = "waiting-order"

// A copying repeats a real order's rows for each stored order.
type copying struct {
	service, table string
	real           string            // picks the two real orders' rows, in the order of their keys
	waits          string            // tells those of the waiting one
	columns        map[string]string // those that differ, from the order's id, its time, and that time as a UUIDv7 begins
	kept           time.Duration
}

// copyings is told when the waiting order was placed.
func copyings(since time.Time) (all []copying) {
	for i, table := range []string{"orders", "reservations", "payments", "deliveries"} {
		all = append(all, copying{
			services[i], "outbox_inbox", `received_at IS NOT NULL ORDER BY key`, fmt.Sprintf(`received_at >= '%s'`, since.Format(time.RFC3339Nano)),
			map[string]string{"key": `id_start || substring(key FROM 13)`, "received_at": `placed`},
			history,
		}, copying{
			services[i], table, `true`, `order_id = '` + waitingID + `'`,
			map[string]string{"order_id": `stored_id`, "created_at": `placed`},
			history,
		}, copying{
			services[i], "outbox_events", `subject NOT LIKE '%.StockChanged' ORDER BY id`, `position('` + waitingID + `' IN body) > 0`,
			map[string]string{
				"id": `(hex_time || substring(id::text FROM 14))::uuid`, "due_at": `placed`, "epoch": `(SELECT epoch FROM outbox_marker)`,
			},
			outboxHistory,
		})
	}
	for _, service := range []string{"order", "payment"} { // the deadline, and pay_by
		all = append(all, copying{service, "saga_states", `true`, `key = '` + waitingID + `'`, map[string]string{"key": `stored_id`}, history})
	}
	return all
}

// fill lets Rondo finish one order and wait for another's payment, and then copies the two into l.filled.
func (l *lab) fill(ctx context.Context) (err error) {
	if l.filled, err = l.newSite(ctx); err != nil {
		return err
	}
	var since time.Time
	err = l.try(ctx, subjects[0], setup{site: l.filled}, func(ctx context.Context, t *trial) error {
		if err := t.finishOrder(ctx); err != nil {
			return err
		}
		since = time.Now()
		return t.leaveOrderWaiting(ctx)
	})
	if err != nil {
		return err
	}
	group, filling := errgroup.WithContext(ctx)
	group.SetLimit(runtime.NumCPU())
	for _, c := range copyings(since) {
		group.Go(func() error {
			return l.filled.with(filling, c.service, func(conn *pgx.Conn) error { return c.run(filling, conn, l.Stored, l.Waiting) })
		})
	}
	return cmp.Or(group.Wait(),
		l.filled.exec(ctx, "inventory", `UPDATE stock SET reserved = reserved * ($1::bigint + 1) WHERE reserved > 0`, l.Waiting),
		l.filled.exec(ctx, services[0], `CHECKPOINT`))
}

// finishOrder returns once the order's last event has been heard.
func (t *trial) finishOrder(ctx context.Context) error {
	return cmp.Or(t.run.Offer(ctx, load.Pace{Orders: 1}, t.place),
		t.awaitRow(ctx, "order", `orders WHERE NOT unfinished`),
		t.awaitRow(ctx, "inventory", `reservations WHERE state = 'committed' AND unshipped IS NULL`))
}

// leaveOrderWaiting places an order that is to be paid by a transfer. It has a catalog of its own, which no audit looks at.
func (t *trial) leaveOrderWaiting(ctx context.Context) error {
	catalog := load.NewCatalog(2, 2)
	shop, err := load.NewShop(t.conn, catalog)
	if err != nil {
		return err
	}
	order := catalog.Order(0)
	order.OrderID, order.Payment = waitingID, events.Payment{PayBy: time.Now().Add(30 * 24 * time.Hour)}
	return cmp.Or(shop.Stock(ctx, patience), shop.Place(order),
		t.awaitRow(ctx, "order", `orders WHERE awaited`),
		t.awaitRow(ctx, "delivery", `deliveries WHERE order_id = '`+waitingID+`'`))
}

func (t *trial) awaitRow(ctx context.Context, service, rows string) error {
	return t.site.with(ctx, service, func(conn *pgx.Conn) error {
		return eventually(ctx, func() error { return conn.QueryRow(ctx, `SELECT FROM `+rows).Scan() })
	})
}

func (c copying) run(ctx context.Context, conn *pgx.Conn, finished, waiting int) error {
	rows, _ := conn.Query(ctx, `SELECT attname FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum`, c.table)
	columns, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return err
	}
	names := strings.Join(columns, ", ")
	for i, name := range columns {
		columns[i] = cmp.Or(c.columns[name], "real_rows."+name)
	}
	orders := finished + waiting
	apart := history / time.Duration(orders)
	first := orders - min(orders, int(c.kept/apart))
	// OFFSET 0 holds the planner to this shape, which writes each index in order.
	copied, err := conn.Exec(ctx, fmt.Sprintf(`
		WITH real_orders AS MATERIALIZED (SELECT *, %[5]s AS waits FROM %[1]s WHERE %[2]s)
		INSERT INTO %[1]s (%[4]s) SELECT %[3]s FROM (
			SELECT 'earlier-' || lpad(n::text, 9, '0') AS stored_id, n * $5::bigint %% $2 < $5 AS waits, to_timestamp(ms / 1000.0) AS placed,
				hex_time, substring(overlay(hex_time PLACING '-' FROM 9 FOR 0) FOR 12)::bytea AS id_start
			FROM generate_series($1::bigint, $2::bigint - 1) n, LATERAL (SELECT $3::bigint + n * $4::bigint AS ms) m, LATERAL (SELECT lpad(to_hex(ms), 12, '0') AS hex_time) h
			OFFSET 0
		) stored, LATERAL (SELECT * FROM real_orders WHERE waits = stored.waits OFFSET 0) real_rows`,
		c.table, c.real, strings.Join(columns, ", "), names, c.waits),
		first, orders, time.Now().Add(-history-time.Minute).UnixMilli(), apart.Milliseconds(), waiting)
	if err == nil && copied.RowsAffected() == 0 {
		err = errors.New("no row was copied")
	}
	if err == nil {
		_, err = conn.Exec(ctx, `VACUUM ANALYZE `+c.table) // as it would long have been
	}
	if err != nil {
		return fmt.Errorf("%s of %s: %w", c.table, c.service, err)
	}
	return nil
}
