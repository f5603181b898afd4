package tests

import (
	"net/http"
	"slices"
	"testing"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// results names the event that reports each call, or the next that needs it.
var results = map[sandbox.Call]string{
	sandbox.Prepare:   "PaymentAuthorized",
	sandbox.Authorize: "PaymentAuthorized",
	sandbox.Capture:   "PaymentCaptured",
	sandbox.Void:      "PaymentVoided",
	sandbox.Refund:    "PaymentRefunded",
	sandbox.Book:      "DeliveryScheduled",
	sandbox.Cancel:    "DeliveryCancelled",
	sandbox.Dispatch:  "DeliveryDispatched",
}

// placeThrough places an order such that its saga makes the call. The function
// that it returns checks the end that the order has when all calls succeed.
func placeThrough(t *testing.T, s *rig.Stack, order events.Order, call sandbox.Call) (check func()) {
	t.Helper()
	switch call {
	case sandbox.Cancel:
		order.Payment.Method = sandbox.MethodCaptureFails
		s.Place(order)
		return func() { s.Cancelled(order, "card_declined", events.StepCapture) }
	case sandbox.Void:
		order.ShippingAddress.PostalCode = sandbox.PostalOutOfArea
		s.Place(order)
	case sandbox.Refund:
		// Someone captures by hand, just before the booking fails.
		order.ShippingAddress.PostalCode = sandbox.PostalOutOfArea
		release := s.Hold(order.OrderID, sandbox.Book)
		s.Place(order)
		must(t, s.Providers().CaptureIntent(t.Context(), rig.Await[events.PaymentAuthorized](s, order.OrderID).ProviderRef))
		release()
	default:
		s.Place(order)
		return func() { s.Completed(order) }
	}
	return func() { s.Cancelled(order, "out_of_area", events.StepBook) }
}

// oneEffect checks that every try of a call was the same request. Only a 500
// that Stripe has stored lets a new one begin, under a new key.
func oneEffect(t *testing.T, record sandbox.Record, call sandbox.Call) {
	t.Helper()
	tries := record.Calls(call)
	keys := 1
	for i, try := range tries[1:] {
		last := tries[i]
		switch {
		case try.Key == last.Key && try.Digest != last.Digest:
			t.Errorf("try %d of %s has another body: %+v", i+2, call, tries)
		case try.Key == last.Key:
		case last.Replayed && last.Status == http.StatusInternalServerError:
			keys++
		default:
			t.Errorf("try %d of %s has another key: %+v", i+2, call, tries)
		}
	}
	if tries[0].Key == "" && call != sandbox.Cancel && call != sandbox.Dispatch {
		t.Errorf("%s has no idempotency key", call)
	}
	// A new key for prepare may leave a stray intent, which holds no money.
	if n := len(record.Intents); n > 1 && (call != sandbox.Prepare || n > keys) || record.Intents[0].Refunds > 1 {
		t.Errorf("Stripe has %+v, want one intent and one refund at most", record.Intents)
	}
}

func TestEveryCallSurvivesAnUnknownResult(t *testing.T) {
	for kind, acted := range map[sandbox.Kind]bool{
		sandbox.LoseReply:   true,
		sandbox.FailAfter:   true,
		sandbox.FailBefore:  false,
		sandbox.Drop:        false,
		sandbox.Unavailable: false,
		sandbox.RateLimit:   false,
	} {
		for call, result := range results {
			t.Run(string(kind)+"/"+string(call), func(t *testing.T) {
				s := shared(t)
				order := s.NewOrder()
				s.Fault(sandbox.Fault{OrderID: order.OrderID, Call: call, Kind: kind, Times: 1})
				placeThrough(t, s, order, call)()
				s.Await(order.OrderID, result)

				record := s.Record(order.OrderID)
				equal(t, "times the fault struck", record.Faults[0].Fired, 1)
				oneEffect(t, record, call)
				if call == sandbox.Prepare {
					return // it alone needs no lookup
				}
				calls := callsMade(record)
				if after := calls[slices.Index(calls, call)+1:]; len(after) == 0 || after[0] != sandbox.Lookup {
					t.Errorf("no lookup follows %s: %v", call, calls)
				}
				if tries := len(record.Calls(call)); acted != (tries == 1) {
					t.Errorf("%s was sent %d times; the provider acted on the first: %t", call, tries, acted)
				}
			})
		}
	}
}

func TestLostReplyWhileLookupsFail(t *testing.T) {
	for call := range results {
		t.Run(string(call), func(t *testing.T) {
			s := shared(t)
			order := s.NewOrder()
			s.Fault(sandbox.Fault{OrderID: order.OrderID, Call: call, Kind: sandbox.LoseReply, Times: 2})
			s.Fault(sandbox.Fault{OrderID: order.OrderID, Call: sandbox.Lookup, Kind: sandbox.Unavailable, Times: 2})
			placeThrough(t, s, order, call)()
			oneEffect(t, s.Record(order.OrderID), call)
		})
	}
}

func TestLostRefusalIsStillARefusal(t *testing.T) {
	for call, want := range map[sandbox.Call]struct{ reason, step string }{
		sandbox.Authorize: {"card_declined", events.StepAuthorize},
		sandbox.Book:      {"out_of_area", events.StepBook},
		sandbox.Capture:   {"card_declined", events.StepCapture},
	} {
		t.Run(string(call), func(t *testing.T) {
			s := shared(t)
			order := s.NewOrder()
			s.Fault(sandbox.Fault{OrderID: order.OrderID, Call: call, Kind: sandbox.Refuse})
			s.Fault(sandbox.Fault{OrderID: order.OrderID, Call: call, Kind: sandbox.LoseReply, Times: 1})
			s.Place(order)
			s.Cancelled(order, want.reason, want.step)
			oneEffect(t, s.Record(order.OrderID), call)
		})
	}
}

func TestProcessingIsWaitedFor(t *testing.T) {
	for _, call := range []sandbox.Call{sandbox.Authorize, sandbox.Capture, sandbox.Refund} {
		t.Run(string(call), func(t *testing.T) {
			s := shared(t)
			order := s.NewOrder()
			id := order.OrderID
			finish := s.Fault(sandbox.Fault{OrderID: id, Call: call, Kind: sandbox.Pending})
			check := placeThrough(t, s, order, call)
			s.AwaitCall(id, call)
			seen := len(s.Record(id).Calls(sandbox.Lookup))
			s.Eventually("more lookups", func() bool { return len(s.Record(id).Calls(sandbox.Lookup)) >= seen+3 })
			never(t, s, id, results[call], "PaymentFailed", "PaymentCaptureFailed", "OrderCompleted", "OrderCancelled")

			finish()
			check()
			oneEffect(t, s.Record(id), call)
		})
	}
}

func TestCancelWhileTheCaptureIsProcessing(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	id := order.OrderID
	finish := s.Fault(sandbox.Fault{OrderID: id, Call: sandbox.Capture, Kind: sandbox.Pending})
	s.Place(order)
	s.AwaitAnswer(id, sandbox.Capture, http.StatusOK)
	s.Cancel(id)
	s.Await(id, "DeliveryCancelled")
	s.Settle()
	equal(t, "status", s.Status(id).Status, events.StatusCancelling)

	finish()
	s.Cancelled(order, "requested", "")
	equal(t, "money", s.Record(id).Money(), sandbox.Money{Captured: 3700, Refunded: 3700})
}

// impatient gives up on a try while the provider is still working on it.
var impatient = rig.Config{Env: []string{"RONDO_CALL_TIMEOUT=1s"}}

func TestCallsThatOutliveTheirTimeout(t *testing.T) {
	t.Parallel()
	stack := rig.Start(t, impatient)

	for _, call := range []sandbox.Call{sandbox.Prepare, sandbox.Authorize, sandbox.Capture, sandbox.Void, sandbox.Refund, sandbox.Book} {
		t.Run("409 is no refusal of "+string(call), func(t *testing.T) {
			t.Parallel()
			s := stack.For(t)
			order := s.NewOrder()
			id := order.OrderID
			release := s.Hold(id, call)
			check := placeThrough(t, s, order, call)
			s.AwaitAnswer(id, call, http.StatusConflict)
			s.Settle()
			never(t, s, id, results[call], "OrderCompleted", "OrderCancelled")

			release()
			check()
			oneEffect(t, s.Record(id), call)
		})
	}

	for _, call := range []sandbox.Call{sandbox.Authorize, sandbox.Capture} {
		t.Run("a void stops a late "+string(call), func(t *testing.T) {
			t.Parallel()
			s := stack.For(t)
			order := s.NewOrder()
			release := cancelDuring(s, order, call)
			s.Cancelled(order, "requested", "")

			release()
			s.AwaitAnswer(order.OrderID, call, http.StatusBadRequest)
			equal(t, "money", s.Record(order.OrderID).Money(), sandbox.Money{})
		})
	}

	t.Run("a late booking is waited for", func(t *testing.T) {
		t.Parallel()
		s := stack.For(t)
		order := s.NewOrder()
		id := order.OrderID
		release := cancelDuring(s, order, sandbox.Book)
		// The lookups find nothing, which proves nothing.
		seen := len(s.Record(id).Calls(sandbox.Lookup))
		s.Eventually("more lookups", func() bool { return len(s.Record(id).Calls(sandbox.Lookup)) >= seen+3 })
		equal(t, "status", s.Status(id).Status, events.StatusCancelling)

		release()
		s.Cancelled(order, "requested", "")
		equal(t, "bookings", len(s.Record(id).Bookings), 1)
	})
}
