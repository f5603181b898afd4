package inventory

import (
	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/lookahead"
	"github.com/rondo-saga/rondo/outbox"
	"github.com/rondo-saga/rondo/saga"
)

// Rules returns the service's decisions, where an order's units leave the shelf at its dispatch.
func Rules() saga.Rules[Book] { return rules(onDispatch) }

// ReportedRules is [Rules] for a warehouse that reports its shipments: units leave as it reports them.
func ReportedRules() saga.Rules[Book] { return rules(onReport) }

func rules(leave departure) saga.Rules[Book] {
	return saga.Rules[Book]{
		Hears: saga.Types(
			events.StockReceived{}, events.StockCounted{},
			events.OrderCreated{}, events.OrderCompleted{},
			events.OrderCancelling{}, events.PaymentFailed{}, events.PaymentVoided{}, events.PaymentRefunded{},
			events.PaymentCompensationPending{}, events.PaymentCompensationFailed{},
			events.DeliveryDispatched{}, events.DeliveryStopped{}, events.ShipmentReported{}, events.ReturnReceived{},
		),
		Decide: func(b *Book, in saga.Input) saga.Effects { return decide(b, in, leave) },
		Recall: func(b *Book, in saga.Input) saga.Effects { return recall(b, in, leave) },
	}
}

func decide(b *Book, in saga.Input, leave departure) saga.Effects {
	switch e := in.Event.(type) {
	case events.StockReceived:
		return b.receive(e, in)
	case events.StockCounted:
		return b.count(e, in)
	}
	fx := decideForOrder(b, in, leave)
	decideAfterCheckout(b, in, &fx)
	return fx
}

// decideForOrder holds stock for an order, and then sells it or lets it go.
func decideForOrder(b *Book, in saga.Input, leave departure) (fx saga.Effects) {
	r := b.Reservations.Get(in.Key)
	switch e := in.Event.(type) {
	case lookahead.Order:
		fx = b.goAhead(in.Key, r, e, in)
	case events.OrderCreated:
		fx = b.takeTurn(in.Key, r, linesOf(e.Items), in)
	case saga.Woken: // every replica has dealt with what was stored before the order
		if r.isBehindImport() {
			fx.Publish(b.reserve(in.Key, r, r.Lines))
		}
	case events.OrderCompleted, events.DeliveryDispatched, events.DeliveryStopped: // the last two may overtake the first
		r.Completed = true
	case events.OrderCancelling, events.PaymentFailed, events.PaymentVoided, events.PaymentRefunded,
		events.PaymentCompensationPending, events.PaymentCompensationFailed:
		fx = b.undo(in.Key, r, in.Place)
	}
	if r.Completed && r.State == reserved { // whichever was heard last
		fx.Publish(b.commit(in.Key, r, saleNote{Place: in.Place, Departure: leave}))
	}
	return fx
}

func (b *Book) undo(orderID string, r *reservation, place outbox.Place) (fx saga.Effects) {
	if r.Completed {
		return fx // a completed order keeps its goods
	}
	if r.State == waiting {
		r.State = skipped
		fx.Publish(events.InventorySkipped{OrderID: orderID})
	}
	if r.State == reserved {
		fx.Publish(b.release(orderID, r, place))
	}
	return fx
}

// reserve holds every line or none.
func (b *Book) reserve(orderID string, r *reservation, lines []events.Line) saga.Event {
	failure := events.InventoryReservationFailed{OrderID: orderID, Reason: events.ReasonOutOfStock}
	for _, line := range lines {
		s := b.Stock.Get(line.SKU)
		if !s.known() {
			failure.Reason = events.ReasonUnknownSKU
		}
		if s.available() < line.Quantity {
			failure.FailedItems = append(failure.FailedItems,
				events.FailedItem{SKU: line.SKU, Requested: line.Quantity, Available: s.available()})
		}
	}
	if len(failure.FailedItems) > 0 {
		r.State = failed
		return failure
	}
	for _, line := range lines {
		b.Stock.Get(line.SKU).Reserved += line.Quantity
	}
	r.State, r.Lines = reserved, lines
	return events.InventoryReserved{OrderID: orderID, Items: lines}
}

func (b *Book) release(orderID string, r *reservation, place outbox.Place) saga.Event {
	for _, line := range r.Lines {
		s := b.Stock.Get(line.SKU)
		s.Reserved -= line.Quantity
		if s.Missing > 0 { // the freed units make that up first
			s.setNet(s.net())
			s.Version++
			s.changedAt(place)
		}
	}
	r.State = released
	return events.InventoryReleased{OrderID: orderID, Items: r.Lines}
}

func (b *Book) commit(orderID string, r *reservation, note saleNote) saga.Event {
	r.State, r.Departure = committed, note.Departure
	for _, line := range r.Lines {
		s := b.Stock.Get(line.SKU)
		s.Reserved -= line.Quantity
		s.setOnHand(s.OnHand - line.Quantity)
		s.changedAt(note.Place)
		if r.Departure != untracked {
			s.Unshipped += line.Quantity
			r.Unshipped = append(r.Unshipped, line)
		}
	}
	sale := events.InventoryCommitted{OrderID: orderID, Items: r.Lines}
	if note.Place == (outbox.Place{}) {
		return sale // its cause did not come through a stream
	}
	return notedSale{InventoryCommitted: sale, note: note}
}
