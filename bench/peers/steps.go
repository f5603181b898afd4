package peers

import (
	"context"

	"github.com/rondo-saga/rondo/events"
)

// Schemas holds each service's tables, under the names that Rondo gives its
// own, so that one audit reads them all.
var Schemas = map[string]string{
	"order": `CREATE TABLE orders (order_id text PRIMARY KEY, status text NOT NULL, total bigint NOT NULL, currency text NOT NULL) WITH (fillfactor = 70)`,
	"inventory": `
		CREATE TABLE stock (
			sku text PRIMARY KEY, on_hand bigint NOT NULL, reserved bigint NOT NULL DEFAULT 0,
			CHECK (0 <= reserved AND reserved <= on_hand)) WITH (fillfactor = 70);
		CREATE TABLE reservations (order_id text PRIMARY KEY, state text NOT NULL, skus text[] NOT NULL, quantities bigint[] NOT NULL) WITH (fillfactor = 85)`,
	"payment":  `CREATE TABLE payments (order_id text PRIMARY KEY, state text NOT NULL, amount bigint NOT NULL, intent text NOT NULL) WITH (fillfactor = 80)`,
	"delivery": `CREATE TABLE deliveries (order_id text PRIMARY KEY, state text NOT NULL, booking text NOT NULL) WITH (fillfactor = 80)`,
}

// An order gathers the providers' references on its way.
type order struct {
	events.Order
	References references `json:"references,omitzero"`
}

type references struct {
	Intent  string `json:"intent,omitzero"`
	Booking string `json:"booking,omitzero"`
}

// A step is at most one call to a provider, and then at most one statement.
// Both are safe to repeat, so no peer pays for a table of what it has seen.
type step struct {
	name, service string
	call          func(*providers, context.Context, *order) error
	sql           string
	arguments     func(*order) []any
}

var steps = []step{create, reserve, prepare, authorize, book, capture, complete, commit, dispatch}

var (
	create = step{
		name: "create", service: "order",
		sql:       `INSERT INTO orders VALUES ($1, 'pending', $2, $3) ON CONFLICT DO NOTHING`,
		arguments: func(o *order) []any { return []any{o.OrderID, o.Total, o.Currency} },
	}
	reserve = step{
		name: "reserve", service: "inventory", arguments: lines,
		sql: `WITH first AS (INSERT INTO reservations VALUES ($1, 'reserved', $2, $3) ON CONFLICT DO NOTHING RETURNING 1)
			UPDATE stock SET reserved = reserved + ` + quantity + ` WHERE ` + locked,
	}
	prepare   = step{name: "prepare", service: "payment", call: (*providers).prepare}
	authorize = step{
		name: "authorize", service: "payment", call: (*providers).authorize,
		sql:       `INSERT INTO payments VALUES ($1, 'authorized', $2, $3) ON CONFLICT DO NOTHING`,
		arguments: func(o *order) []any { return []any{o.OrderID, o.Total, o.References.Intent} },
	}
	book = step{
		name: "book", service: "delivery", call: (*providers).book,
		sql:       `INSERT INTO deliveries VALUES ($1, 'booked', $2) ON CONFLICT DO NOTHING`,
		arguments: func(o *order) []any { return []any{o.OrderID, o.References.Booking} },
	}
	capture = step{
		name: "capture", service: "payment", call: (*providers).capture, arguments: id,
		sql: `UPDATE payments SET state = 'captured' WHERE order_id = $1`,
	}
	complete = step{
		name: "complete", service: "order", arguments: id,
		sql: `UPDATE orders SET status = 'completed' WHERE order_id = $1`,
	}
	commit = step{
		name: "commit", service: "inventory", arguments: lines,
		sql: `WITH first AS (UPDATE reservations SET state = 'committed' WHERE order_id = $1 AND state = 'reserved' RETURNING 1)
			UPDATE stock SET reserved = reserved - ` + quantity + `, on_hand = on_hand - ` + quantity + ` WHERE ` + locked,
	}
	dispatch = step{
		name: "dispatch", service: "delivery", call: (*providers).dispatch, arguments: id,
		sql: `UPDATE deliveries SET state = 'dispatched' WHERE order_id = $1`,
	}
)

const (
	quantity = `($3::bigint[])[array_position($2::text[], sku)]`
	// Rows are locked in order, so that two orders cannot deadlock.
	locked = `sku = ANY(ARRAY(SELECT sku FROM stock WHERE sku = ANY($2::text[]) AND EXISTS (SELECT FROM first) ORDER BY sku FOR UPDATE))`
)

func id(o *order) []any { return []any{o.OrderID} }

// lines relies on an order that repeats no SKU, as the audit would show.
func lines(o *order) []any {
	var skus []string
	var quantities []int64
	for _, item := range o.Items {
		skus, quantities = append(skus, item.SKU), append(quantities, item.Quantity)
	}
	return []any{o.OrderID, skus, quantities}
}
