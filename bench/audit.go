//go:build linux

package main

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/rondo-saga/rondo/internal/load"
	"github.com/rondo-saga/rondo/internal/sandbox"
)

// books is what the databases must hold: a line of text for each order or SKU.
type books struct {
	orders, reservations, payments, deliveries, stock map[string]string
}

// auditProviders checks that each order was charged once, in full, and left in
// one parcel, and that the providers know of no other.
func (t *trial) auditProviders(ctx context.Context) (books, error) {
	b := books{map[string]string{}, map[string]string{}, map[string]string{}, map[string]string{}, map[string]string{}}
	all, err := t.records.Records(ctx)
	if err != nil {
		return b, err
	}
	records := map[string]sandbox.Record{}
	for _, r := range all {
		records[r.OrderID] = r
	}
	sold := map[string]int64{}
	for n := range t.run.Timings() {
		order := t.catalog.Order(n)
		id, r := order.OrderID, records[order.OrderID]
		delete(records, id)
		if len(r.Intents) != 1 || r.Money() != (sandbox.Money{Captured: order.Total}) {
			return b, fmt.Errorf("order %s of %d has the payments %+v", id, order.Total, r.Intents)
		}
		if len(r.Bookings) != 1 || r.Bookings[0].Status != sandbox.BookingDispatched || len(r.Bookings[0].Items) != len(order.Items) {
			return b, fmt.Errorf("order %s has the parcels %+v", id, r.Bookings)
		}
		b.orders[id] = fmt.Sprint("completed ", order.Total)
		b.reservations[id] = "committed"
		b.payments[id] = "captured " + r.Intents[0].ID
		b.deliveries[id] = "dispatched " + r.Bookings[0].ID
		for _, item := range order.Items {
			sold[item.SKU] += item.Quantity
		}
	}
	for id := range records {
		return b, fmt.Errorf("the providers know of order %q, which nobody placed", id)
	}
	for n := range t.catalog.SKUs {
		sku := t.catalog.SKU(n)
		b.stock[sku] = fmt.Sprint(load.Stocked-sold[sku], " on hand, 0 reserved")
	}
	return b, nil
}

// auditDatabases checks that the four databases say what the providers do, and that the stock adds up.
func (t *trial) auditDatabases(ctx context.Context, b books) error {
	for _, c := range []struct {
		service, table, key, line string
		want                      map[string]string
	}{
		{"delivery", "deliveries", "order_id", `state || ' ' || booking`, b.deliveries},
		{"inventory", "reservations", "order_id", `state`, b.reservations},
		{"inventory", "stock", "sku", `on_hand || ' on hand, ' || reserved || ' reserved'`, b.stock},
		{"payment", "payments", "order_id", `state || ' ' || intent`, b.payments},
		{"order", "orders", "order_id", `status || ' ' || total`, b.orders},
	} {
		err := t.site.with(ctx, c.service, func(conn *pgx.Conn) error {
			var key, line string
			rows, _ := conn.Query(ctx, fmt.Sprintf(`SELECT %s, %s FROM %s WHERE %[1]s LIKE $1`, c.key, c.line, c.table), t.catalog.Prefix+"%")
			read, err := pgx.ForEachRow(rows, []any{&key, &line}, func() error {
				if line != c.want[key] {
					return fmt.Errorf("%s is %q, not %q", key, line, c.want[key])
				}
				return nil
			})
			if err == nil && read.RowsAffected() != int64(len(c.want)) {
				return fmt.Errorf("there are %d rows, not %d", read.RowsAffected(), len(c.want))
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", c.table, err)
		}
	}
	return nil
}
