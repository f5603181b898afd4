package inventory

import (
	"slices"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/lookahead"
	"github.com/rondo-saga/rondo/saga"
)

// An import would keep every order behind it waiting. So an order may reserve ahead of its turn, if it
// has its stock with and without the import. Nothing else jumps the queue: a sale that overtook a count
// would be overwritten by it. lookahead.go finds such orders.

// goAhead leaves an order that it is not sure of to its turn.
func (b *Book) goAhead(orderID string, r *reservation, order lookahead.Order, in saga.Input) (fx saga.Effects) {
	switch {
	case r.State != waiting || r.isBehindImport():
	case b.hasAll(order.Lines) && b.countsLeaveAll(order):
		fx.Publish(b.reserve(orderID, r, order.Lines))
	default:
		r.Lines, fx.WakeAt = order.Lines, in.Now
	}
	return fx
}

// takeTurn decides an order at its place in the stream. But another replica may still hold the end
// of an import, so behind one only the timer refuses: it fires once all have dealt with what was before it.
func (b *Book) takeTurn(orderID string, r *reservation, lines []events.Line, in saga.Input) (fx saga.Effects) {
	switch {
	case r.State != waiting:
	case !b.Importing && !r.isBehindImport() || b.hasAll(lines):
		fx.Publish(b.reserve(orderID, r, lines))
	case !r.isBehindImport():
		r.Lines, fx.WakeAt = lines, in.Now
	}
	return fx
}

// isBehindImport reports whether the order waits for stock that an import may bring, and has a timer.
func (r *reservation) isBehindImport() bool { return r.State == waiting && r.Lines != nil }

func (b *Book) hasAll(lines []events.Line) bool {
	return !slices.ContainsFunc(lines, func(line events.Line) bool { return b.Stock.Get(line.SKU).available() < line.Quantity })
}

func (b *Book) countsLeaveAll(order lookahead.Order) bool {
	wanted := bySKU(order.Lines)
	return !slices.ContainsFunc(order.Counts, func(c lookahead.Count) bool {
		s := b.Stock.Get(c.SKU)
		left := c.Units - s.Reserved
		if c.Shelf {
			left -= s.Unshipped
		}
		return left < wanted[c.SKU]
	})
}
