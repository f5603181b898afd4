package tests

import (
	"slices"
	"testing"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

func TestCancelBeforeTheOrder(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	id := order.OrderID
	s.Cancel(id)
	equal(t, "outcome", rig.Await[events.OrderCancelled](s, id), events.OrderCancelled{OrderID: id, Reason: "unknown_order"})

	s.Cancel(id)
	s.Place(order)
	equal(t, "reason", rig.Await[events.OrderRejected](s, id).Reason, "already_cancelled")
	s.Settle()
	s.Flow(id, "OrderCancelled")
	equal(t, "status", s.Status(id).Status, events.StatusCancelled)
	equal(t, "available", s.Stock(order.Items[0].SKU).Available, rig.Stocked)
	equal(t, "calls", callsMade(s.Record(id)), nil)
}

// cancelDuring places an order, and cancels it while a provider holds the call.
// It returns once every service has heard, with the call still held.
func cancelDuring(s *rig.Stack, order events.Order, call sandbox.Call) (release func()) {
	release = s.Hold(order.OrderID, call)
	s.Place(order)
	s.AwaitCall(order.OrderID, call)
	s.Cancel(order.OrderID)
	s.Await(order.OrderID, "OrderCancelling")
	s.Settle()
	return release
}

func TestCancelDuringACall(t *testing.T) {
	const start = "OrderCreated InventoryReserved"
	for call, c := range map[sandbox.Call]struct {
		before   string         // what has happened when the call is made
		others   []string       // the other two steps do not wait for it
		after    []string       // its result comes first, then its undoing
		unneeded []sandbox.Call // never made
	}{
		sandbox.Prepare: {
			start,
			[]string{"InventoryReleased", "DeliverySkipped"},
			[]string{"PaymentSkipped"},
			[]sandbox.Call{sandbox.Authorize, sandbox.Book},
		},
		sandbox.Authorize: {
			start,
			[]string{"InventoryReleased", "DeliverySkipped"},
			[]string{"PaymentAuthorized", "PaymentVoided"},
			[]sandbox.Call{sandbox.Book, sandbox.Capture},
		},
		sandbox.Book: {
			start + " PaymentAuthorized",
			[]string{"InventoryReleased", "PaymentVoided"},
			[]string{"DeliveryScheduled", "DeliveryCancelled"},
			[]sandbox.Call{sandbox.Capture},
		},
		sandbox.Capture: {
			start + " PaymentAuthorized DeliveryScheduled",
			[]string{"InventoryReleased", "DeliveryCancelled"},
			[]string{"PaymentCaptured", "PaymentRefunded"},
			[]sandbox.Call{sandbox.Dispatch},
		},
	} {
		t.Run(string(call), func(t *testing.T) {
			s := shared(t)
			order := s.NewOrder()
			id := order.OrderID
			release := cancelDuring(s, order, call)
			s.Await(id, c.others[0])
			s.Await(id, c.others[1])
			equal(t, "status", s.Status(id).Status, events.StatusCancelling)

			release()
			s.Cancelled(order, "requested", "")
			s.Flow(id, slices.Concat(
				[]string{c.before, "OrderCancelling", c.others[0] + " " + c.others[1]}, c.after, []string{"OrderCancelled"})...)
			neverCalled(t, s, id, c.unneeded...)
		})
	}
}

func TestCancelWhileTheShopsIntentIsChecked(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	order.Payment = s.Checkout(order)
	cancelDuring(s, order, sandbox.Lookup)()
	s.Cancelled(order, "requested", "")
	equal(t, "the intent", s.Record(order.OrderID).Intents[0].Status, sandbox.IntentCanceled)
}

func TestCancelAZeroTotal(t *testing.T) {
	s := shared(t)
	order := free(s.NewOrder())
	cancelDuring(s, order, sandbox.Book)()
	s.Cancelled(order, "requested", "")
	s.Await(order.OrderID, "PaymentVoided")
	equal(t, "calls", callsMade(s.Record(order.OrderID)), []sandbox.Call{sandbox.Book, sandbox.Cancel})
}

func TestCancelAfterCompletionIsRefused(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	id := order.OrderID
	release := s.Hold(id, sandbox.Dispatch)
	s.Place(order)
	s.AwaitCall(id, sandbox.Dispatch)
	s.Cancel(id)
	equal(t, "reason", rig.Await[events.CancellationRefused](s, id).Reason, "already_completed")

	release()
	s.Completed(order)
	s.Cancel(id)
	s.AwaitCount(id, "CancellationRefused", 2)
	s.Settle()
	s.Completed(order)
}

func TestCancelAndDeclineTogetherReleaseOnce(t *testing.T) {
	s := shared(t)
	// A neighbour holds the same SKUs, so a second release would have units to take.
	neighbour := s.NewOrder()
	releaseNeighbour := s.Hold(neighbour.OrderID, sandbox.Book)
	s.Place(neighbour)
	s.AwaitCall(neighbour.OrderID, sandbox.Book)

	order := neighbour
	order.OrderID, order.Payment.Method = s.ID("declined"), sandbox.MethodDeclined
	release := cancelDuring(s, order, sandbox.Authorize)
	s.Cancel(order.OrderID)
	release()
	for range 3 {
		s.Cancel(order.OrderID)
		s.Place(order)
	}
	equal(t, "the first cause", rig.Await[events.OrderCancelled](s, order.OrderID).Reason, "requested")

	// The decline comes again too, as if payment had published it twice.
	s.Send(rig.Await[events.PaymentFailed](s, order.OrderID))
	s.Cancel(order.OrderID)
	s.Settle()
	equal(t, "reserved", s.Stock(order.Items[0].SKU).Reserved, neighbour.Items[0].Quantity)

	releaseNeighbour()
	equal(t, "outcomes", s.Ended(order, neighbour).Names(), []string{"OrderCancelled", "OrderCompleted"})
}

func TestCancelWhileAFailureUnwindsKeepsTheFirstCause(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	order.ShippingAddress.PostalCode = sandbox.PostalOutOfArea
	release := s.Hold(order.OrderID, sandbox.Void)
	s.Place(order)
	s.AwaitCall(order.OrderID, sandbox.Void)
	s.Cancel(order.OrderID)
	s.Settle()
	release()
	s.Cancelled(order, "out_of_area", events.StepBook)
}

// Nothing is held here, so each cancellation races the saga, and either may win.
func TestCancelRacesEveryEvent(t *testing.T) {
	for _, after := range []string{"", "OrderCreated", "InventoryReserved", "PaymentAuthorized", "DeliveryScheduled", "PaymentCaptured"} {
		t.Run("after "+after, func(t *testing.T) {
			s := shared(t)
			for range 3 {
				order := s.NewOrder()
				s.Place(order)
				if after != "" {
					s.Await(order.OrderID, after)
				}
				s.Cancel(order.OrderID)
				if s.Ended(order)[0].Name() == "OrderCompleted" {
					s.Await(order.OrderID, "CancellationRefused")
				}
			}
		})
	}
}
