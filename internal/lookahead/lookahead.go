// Package lookahead holds what inventory tells its rules of an order that it has seen
// behind an import. It stands apart so that the model can use it, and users cannot.
package lookahead

import "github.com/rondo-saga/rondo/events"

// Order is the input of the rules for an order whose OrderCreated still waits behind an import.
type Order struct {
	OrderID string        `json:"order_id"`
	Lines   []events.Line `json:"lines"`
	// Counts has the lowest counts of its SKUs that were stored before it, and may be yet to be applied.
	Counts []Count `json:"counts"`
}

// EventType implements [events.Event].
func (Order) EventType() string { return "inventory.OrderAhead" }

// A Count is what a count leaves for the orders after it.
type Count struct {
	SKU   string `json:"sku"`
	Units int64  `json:"units"`
	// Shelf marks a count of on_shelf, which includes the unshipped units.
	Shelf bool `json:"shelf"`
}
