package rig

import (
	"slices"
	"strings"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
)

var outcomes = []string{"OrderCompleted", "OrderCancelled"}

// clearing lists, for each step, the events after which it holds nothing.
var clearing = [][]string{
	{"InventoryReservationFailed", "InventoryReleased", "InventorySkipped"},
	{"PaymentFailed", "PaymentVoided", "PaymentRefunded", "PaymentSkipped"},
	{"DeliveryFailed", "DeliveryCancelled", "DeliverySkipped"},
}

// Completed is [Stack.Ended] for an order that must complete.
func (s *Stack) Completed(order events.Order) {
	s.tb.Helper()
	if outcome := s.Ended(order)[0]; outcome.Name() != "OrderCompleted" {
		s.tb.Fatalf("%s was cancelled: %s", order.OrderID, outcome.RawData)
	}
}

// Cancelled is [Stack.Ended] for an order that must be cancelled for this cause.
func (s *Stack) Cancelled(order events.Order, reason, failedStep string) {
	s.tb.Helper()
	want := events.OrderCancelled{OrderID: order.OrderID, Reason: reason, FailedStep: failedStep}
	if outcome := s.Ended(order)[0]; outcome.Data != events.Event(want) {
		s.tb.Fatalf("the outcome is %s %+v, want OrderCancelled %+v", outcome.Name(), outcome.Data, want)
	}
}

// Ended waits for the orders' outcomes, returns them, and checks Rondo's
// promises against its events, its stock and the providers' own records.
//
// A completed order has taken its stock, one capture of its total and one
// dispatched booking. A cancelled one holds and keeps nothing. Orders that use
// the same SKU at the same time must be checked in one call.
func (s *Stack) Ended(orders ...events.Order) Story {
	s.tb.Helper()
	var ends Story
	skus := map[string]bool{}
	for _, order := range orders {
		outcome := s.Await(order.OrderID, outcomes...)
		completed := outcome.Name() == "OrderCompleted"
		if completed {
			s.checkCompleted(order)
		} else {
			s.checkCancelled(order)
		}
		if err := s.Events(order.OrderID).audit(); err != nil {
			s.tb.Errorf("%s: %v", order.OrderID, err)
		}
		for _, item := range order.Items {
			if _, stocked := s.onHand[item.SKU]; !stocked {
				continue
			}
			skus[item.SKU] = true
			if completed && !s.checked[order.OrderID] {
				s.onHand[item.SKU] -= item.Quantity
			}
		}
		s.checked[order.OrderID] = true
		ends = append(ends, outcome)
	}
	for sku := range skus {
		if got, want := s.Stock(sku), s.onHand[sku]; got.OnHand != want || got.Reserved != 0 || got.Available != want {
			s.tb.Errorf("the stock is %+v, want %d on hand and none reserved", got, want)
		}
	}
	return ends
}

func (s *Stack) checkCompleted(order events.Order) {
	s.tb.Helper()
	id, total, currency := order.OrderID, Total(order), strings.ToUpper(order.Currency)
	s.Await(id, "InventoryCommitted")
	dispatched := Await[events.DeliveryDispatched](s, id)
	s.Flow(id, "OrderCreated", "InventoryReserved", "PaymentAuthorized", "DeliveryScheduled",
		"PaymentCaptured", "OrderCompleted", "InventoryCommitted DeliveryDispatched")
	if got := Await[events.OrderCompleted](s, id); got.Total != total || got.Currency != currency {
		s.tb.Errorf("got %+v, want %d %s", got, total, currency)
	}
	if got := s.Status(id); got.Status != events.StatusCompleted || got.Total != total || got.Currency != currency {
		s.tb.Errorf("order.get says %+v, want completed for %d %s", got, total, currency)
	}

	record, captured := s.Record(id), Await[events.PaymentCaptured](s, id)
	if got, want := record.Money(), (sandbox.Money{Captured: total}); got != want {
		s.tb.Errorf("%s: Stripe has %+v, want %+v", id, got, want)
	}
	used := authorized(record)
	paid := len(used) == 1 && used[0].ID == captured.ProviderRef && used[0].Currency == currency && used[0].Authorizations == 1
	if total > 0 && !paid || captured.Amount != total || captured.Currency != currency {
		s.tb.Errorf("want %d %s from one authorisation; Rondo says %+v and Stripe has %+v", total, currency, captured, used)
	}
	if b := record.Bookings; len(b) != 1 || b[0].Status != sandbox.BookingDispatched ||
		b[0].ID != dispatched.ProviderRef || b[0].TrackingNumber != dispatched.TrackingNumber {
		s.tb.Errorf("want one dispatched booking; Rondo says %+v and the carrier has %+v", dispatched, b)
	}
}

func (s *Stack) checkCancelled(order events.Order) {
	s.tb.Helper()
	id := order.OrderID
	// The record is read at once: OrderCancelled says that all is undone already.
	record, story, cancelled := s.Record(id), s.Events(id), Await[events.OrderCancelled](s, id)
	before := story[:slices.Index(story.Names(), "OrderCancelled")]
	for _, names := range clearing {
		if len(before.Named(names...)) != 1 || len(story.Named(names...)) != 1 {
			s.tb.Errorf("%s: want one of %v, before the outcome; got %v", id, names, story.Names())
		}
	}
	if len(story.Named("InventoryCommitted", "DeliveryDispatched")) > 0 || len(record.Calls(sandbox.Dispatch)) > 0 {
		s.tb.Errorf("%s was cancelled, yet committed or sent for dispatch: %v", id, story.Names())
	}
	if got := s.Status(id); got.Status != events.StatusCancelled || got.Reason != cancelled.Reason || got.FailedStep != cancelled.FailedStep {
		s.tb.Errorf("order.get says %+v after %+v", got, cancelled)
	}

	if b := record.Bookings; len(b) > 1 || len(b) == 1 && b[0].Status != sandbox.BookingCancelled {
		s.tb.Errorf("%s: the carrier has %+v, want no booking or one that is cancelled", id, b)
	}
	if cancelled.Reason == events.ReasonIntentMismatch || order.Payment.Intent != "" && len(story.Named("PaymentSkipped")) > 0 {
		// The intent is still the shop's, and so is whatever it holds.
		if slices.ContainsFunc(record.Requests, func(r sandbox.Request) bool { return r.Call != sandbox.Lookup }) {
			s.tb.Errorf("%s: Rondo touched an intent that is not its own: %+v", id, record.Requests)
		}
		return
	}
	live := slices.ContainsFunc(record.Intents, func(in sandbox.Intent) bool {
		return in.Status == sandbox.IntentRequiresAction || in.Status == sandbox.IntentProcessing
	})
	if money := record.Money(); money.Held != 0 || money.Captured != money.Refunded || live || len(authorized(record)) > 1 {
		s.tb.Errorf("%s: Stripe has %+v, want nothing held, kept or under way", id, record.Intents)
	}
	if refunded := len(story.Named("PaymentRefunded")) > 0; Total(order) > 0 && refunded != (record.Money().Refunded > 0) {
		s.tb.Errorf("%s: Stripe has %+v, but the events are %v", id, record.Money(), story.Names())
	}
}

// authorized leaves out stray intents, which never held money.
func authorized(record sandbox.Record) []sandbox.Intent {
	return slices.DeleteFunc(slices.Clone(record.Intents), func(in sandbox.Intent) bool { return in.Authorizations == 0 })
}
