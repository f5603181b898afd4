package tests

import (
	"testing"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

func TestRepeatedOrderHappensOnce(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	request := s.Envelope(events.OrderRequested{Order: order})
	repeat := func() {
		s.Publish(s.Structured(request))
		s.Publish(binary(request, asIs, asIs))
		s.Place(order)
		s.Publish(edited(t, s, order, `"JPY"`, `"jpy","total":3700`, `"quantity":2`, `"quantity":"2"`))
	}
	repeat()
	repeat()
	s.Completed(order)
	repeat()
	s.Settle()

	s.Completed(order)
	never(t, s, order.OrderID, "OrderRejected")
	equal(t, "requests to providers", len(s.Record(order.OrderID).Requests), 5)
	equal(t, "dead letters", s.DeadLetters(s.Structured(request).Data), nil)
}

// Without the broker's Nats-Msg-Id, each service has to notice by itself.
func TestRondosOwnEventsMayComeAgain(t *testing.T) {
	for name, postalCode := range map[string]string{"completed": "100-0001", "cancelled": "000-0000"} {
		t.Run(name, func(t *testing.T) {
			s := shared(t)
			order := s.NewOrder()
			order.ShippingAddress.PostalCode = postalCode
			s.Place(order)
			s.Ended(order)
			story, calls := s.Events(order.OrderID), callsMade(s.Record(order.OrderID))

			for i := range story {
				s.Send(story[len(story)-1-i].Data)
			}
			s.Settle()
			s.Ended(order)
			equal(t, "events", s.Events(order.OrderID).Names(), story.Names())
			equal(t, "calls", callsMade(s.Record(order.OrderID)), calls)
		})
	}
}

func TestKnownEventIDWithOtherData(t *testing.T) {
	s := shared(t)
	first, second := s.NewOrder(), s.NewOrder()
	request := s.Envelope(events.OrderRequested{Order: second})
	request.ID = s.Place(first)
	deadLetter(t, s, s.Structured(request), rig.Order, "other data")
	untouched(t, s, second)
	s.Completed(first)

	// An id is unique only within its source.
	request.Source = "/another-shop"
	s.Publish(s.Structured(request))
	s.Completed(second)
}

func TestOrderIDInUse(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	s.Place(order)
	other := order
	other.ShippingAddress.Line1 = "千代田2-2"
	request := s.Place(other)

	rejected := s.Await(order.OrderID, "OrderRejected")
	equal(t, "causationid", rejected.CausationID, request)
	equal(t, "reason", rig.Await[events.OrderRejected](s, order.OrderID).Reason, "order_id_in_use")
	s.Completed(order)
	equal(t, "address", s.Record(order.OrderID).Bookings[0].Address.Line1, order.ShippingAddress.Line1)
}

func TestRepeatedStockIsCountedOnce(t *testing.T) {
	s := shared(t)
	sku := s.ID("sku")
	count := s.Structured(s.Envelope(events.StockCounted{SKU: sku, OnHand: 3}))
	receipt := s.Envelope(events.StockReceived{SKU: sku, Quantity: 5})
	for range 3 {
		s.Publish(count)
		s.Publish(s.Structured(receipt))
		s.Publish(binary(receipt, asIs, percentEncoded))
	}
	s.Settle()
	equal(t, "on hand", s.Stock(sku).OnHand, 8)
	equal(t, "answers", len(s.Events(sku)), 2)

	other := s.Envelope(events.StockReceived{SKU: sku, Quantity: 6})
	other.ID = receipt.ID
	deadLetter(t, s, s.Structured(other), rig.Inventory, "other data")

	// The same quantity under a new id is another delivery.
	s.Receive(5, sku)
	equal(t, "on hand", s.Stock(sku).OnHand, 13)
}
