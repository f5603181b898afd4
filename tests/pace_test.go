package tests

import (
	"testing"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// alike returns n orders for the same two SKUs, with stock for all.
func alike(s *rig.Stack, n int) []events.Order {
	order := s.NewOrder()
	s.Receive(int64(2*n), order.Items[0].SKU, order.Items[1].SKU)
	orders := make([]events.Order, n)
	for i := range orders {
		order.OrderID = s.ID("order")
		orders[i] = order
	}
	return orders
}

func TestASlowProviderGetsFewCallsAndUrgentOnesFirst(t *testing.T) {
	t.Parallel()
	// With one attempt, a try spent on waiting would open a review.
	s := rig.Start(t, rig.Config{ServiceEnv: map[string][]string{
		rig.Payment: {"RONDO_CALL_CONCURRENCY=2", "RONDO_CALL_ATTEMPTS=1", "RONDO_CALL_TIMEOUT=1m"},
	}})
	orders := alike(s, 10)
	toCapture, toVoid, blockers, newcomers := &orders[0], &orders[1], orders[2:4], orders[4:]
	toVoid.ShippingAddress.PostalCode = sandbox.PostalOutOfArea
	place := func(order events.Order, heldAt sandbox.Call) (release func()) {
		release = s.Hold(order.OrderID, heldAt)
		s.Place(order)
		s.AwaitCall(order.OrderID, heldAt)
		return release
	}
	book, refuse := place(*toCapture, sandbox.Book), place(*toVoid, sandbox.Book)
	freeOneSlot, freeTheOther := place(blockers[0], sandbox.Prepare), place(blockers[1], sandbox.Prepare)

	for _, order := range newcomers {
		s.Place(order)
		s.Await(order.OrderID, "InventoryReserved")
	}
	book()
	refuse()
	s.Await(toCapture.OrderID, "DeliveryScheduled")
	s.Await(toVoid.OrderID, "DeliveryFailed")
	s.Settle()
	waiting := map[string]sandbox.Call{toCapture.OrderID: sandbox.Capture, toVoid.OrderID: sandbox.Void}
	for _, order := range newcomers {
		waiting[order.OrderID] = sandbox.Prepare
	}
	for id, call := range waiting {
		step := s.Step(rig.Payment, id)
		equal(t, "the open call", step.Call, string(call))
		equal(t, "attempts while waiting", step.Attempts, 0)
		neverCalled(t, s, id, call)
	}

	freeOneSlot()
	for _, order := range newcomers {
		s.AwaitCall(order.OrderID, sandbox.Prepare)
	}
	freeTheOther()
	s.Ended(orders...)
	for _, order := range newcomers {
		s.Completed(order)
		began := s.Record(order.OrderID).Requests[0].Time
		for _, id := range []string{toCapture.OrderID, toVoid.OrderID} {
			if began.Before(s.Record(id).Calls(waiting[id])[0].Time) {
				t.Errorf("%s began before the %s of %s", order.OrderID, waiting[id], id)
			}
		}
	}
	for _, order := range orders {
		never(t, s, order.OrderID, "ReviewOpened")
	}
	peaks, err := s.Providers().Peaks(t.Context())
	must(t, err)
	equal(t, "most requests in flight", peaks.Stripe, 2)
}

func TestRetryAfterIsHonoured(t *testing.T) {
	const wait = 2 * time.Second // ten times the longest backoff
	for call, kind := range map[sandbox.Call]sandbox.Kind{
		sandbox.Authorize: sandbox.RateLimit, sandbox.Void: sandbox.Unavailable,
		sandbox.Book: sandbox.RateLimit, sandbox.Dispatch: sandbox.Unavailable,
	} {
		t.Run(string(call), func(t *testing.T) {
			s := shared(t)
			order := s.NewOrder()
			s.Fault(sandbox.Fault{OrderID: order.OrderID, Call: call, Kind: kind, Times: 1, RetryAfter: wait})
			placeThrough(t, s, order, call)()
			record := s.Record(order.OrderID)
			for _, next := range []sandbox.Request{record.Calls(sandbox.Lookup)[0], record.Calls(call)[1]} {
				notBefore(t, "the next "+string(next.Call), next.Time, record.Calls(call)[0].Time.Add(wait))
			}
		})
	}
}

// notBefore is a lower bound, which a slow machine cannot break.
func notBefore(t *testing.T, what string, got, earliest time.Time) {
	t.Helper()
	if got.Before(earliest.Truncate(time.Millisecond)) {
		t.Errorf("%s came %s too soon", what, earliest.Sub(got))
	}
}
