package tests

import (
	"strings"
	"testing"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// longest returns an order with as many lines as are allowed, each for a new SKU.
func longest(s *rig.Stack) (order events.Order, skus []string) {
	order = s.NewOrder()
	order.Items = nil
	for range events.MaxItems {
		sku := s.ID(strings.Repeat("s", 100))
		skus = append(skus, sku)
		order.Items = append(order.Items, events.Item{SKU: sku, Quantity: 1, UnitPrice: 1})
	}
	return order, skus
}

func TestAThousandLinesComplete(t *testing.T) {
	s := shared(t)
	order, skus := longest(s)
	s.Receive(2, skus...)
	s.Place(order)
	s.Completed(order)
	equal(t, "lines in the parcel", len(s.Record(order.OrderID).Bookings[0].Items), events.MaxItems)
}

func TestAThousandLinesFail(t *testing.T) {
	s := shared(t)
	order, _ := longest(s)
	s.Place(order)
	s.Cancelled(order, "unknown_sku", events.StepReserve)
	equal(t, "failed items", len(rig.Await[events.InventoryReservationFailed](s, order.OrderID).FailedItems), events.MaxItems)
}

// The order shrinks from the size limit until it is accepted. The rig checks
// that every event which follows is within the limit too.
func TestTheLargestAcceptedOrderCompletes(t *testing.T) {
	for name, filler := range map[string]string{"Japanese": "茶", "markup": "<&>", "line separators": "\u2028"} {
		t.Run(name, func(t *testing.T) {
			s := shared(t)
			order := s.NewOrder()
			room := events.MaxMessageBytes - len(edited(t, s, order).Data) - 64
			for tries := 1; ; tries, room = tries+1, room-512 {
				order.ShippingAddress.Line2 = strings.Repeat(filler, room/len(filler))
				s.Place(order)
				s.Eventually("an answer", func() bool { return len(s.Events(order.OrderID)) >= tries })
				if s.Events(order.OrderID)[tries-1].Name() == "OrderCreated" {
					break
				}
				if room < 240<<10 {
					t.Fatalf("an order of %d bytes is still rejected", room)
				}
			}
			s.Completed(order)
			if s.Record(order.OrderID).Bookings[0].Address.Line2 != order.ShippingAddress.Line2 {
				t.Error("the carrier has another address")
			}
		})
	}
}

func TestAMillionUnitsComplete(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	order.Items[0].Quantity, order.Items[0].UnitPrice = events.MaxQuantity, 1
	s.Receive(events.MaxQuantity, order.Items[0].SKU)
	s.Place(order)
	s.Completed(order)
}

// Rondo accepts more than Stripe does, whose refusal must end the order.
func TestTheHighestTotalReachesStripe(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	order.Adjustments[0].Amount += events.MaxTotal - rig.Total(order)
	s.Place(order)
	s.Cancelled(order, "amount_too_large", events.StepAuthorize)
	neverCalled(t, s, order.OrderID, sandbox.Authorize)
}
