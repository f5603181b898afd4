package tests

import (
	"context"
	"slices"
	"testing"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// reviewing makes the test parallel and gives it the shared stack whose tries run out.
func reviewing(t *testing.T) *rig.Stack {
	t.Helper()
	t.Parallel()
	return rig.Reviewing(t)
}

// mustSucceed are the calls whose refusal opens a review.
var mustSucceed = []sandbox.Call{sandbox.Void, sandbox.Refund, sandbox.Cancel, sandbox.Dispatch}

func caller(call sandbox.Call) string {
	if call == sandbox.Book || call == sandbox.Cancel || call == sandbox.Dispatch {
		return rig.Delivery
	}
	return rig.Payment
}

// A stuck order has one call under review, because of a fault.
type stuck struct {
	events.Order
	review events.ReviewOpened
	lift   func()
	ends   func() // checks the end that the order has if the call succeeds
}

func stick(t *testing.T, s *rig.Stack, call sandbox.Call, kind sandbox.Kind) stuck {
	t.Helper()
	o := stuck{Order: s.NewOrder()}
	o.lift = s.Fault(sandbox.Fault{OrderID: o.OrderID, Call: call, Kind: kind})
	o.ends = placeThrough(t, s, o.Order, call)
	o.review = s.Opened(o.OrderID, 1)
	equal(t, "the call under review", o.review.Call, string(call))
	return o
}

// byHand does the call at the provider's dashboard.
func (o stuck) byHand(t *testing.T, s *rig.Stack) {
	t.Helper()
	do := map[sandbox.Call]func(context.Context, string) error{
		sandbox.Void: s.Providers().CancelIntent, sandbox.Refund: s.Providers().RefundIntent,
		sandbox.Cancel: s.Providers().CancelBooking, sandbox.Dispatch: s.Providers().DispatchBooking,
	}[sandbox.Call(o.review.Call)]
	must(t, do(t.Context(), o.review.ProviderRef))
}

// awaitLookups waits for two more slow tries, so that a whole one has been made.
func awaitLookups(s *rig.Stack, orderID string) {
	seen := len(s.Record(orderID).Calls(sandbox.Lookup))
	s.Eventually("more lookups", func() bool { return len(s.Record(orderID).Calls(sandbox.Lookup)) >= seen+2 })
}

// inQueries checks what order.get and the step's own query say about a review.
func inQueries(t *testing.T, s *rig.Stack, review events.ReviewOpened, open bool) {
	t.Helper()
	s.Eventually("order.get to follow the review", func() bool { return s.Status(review.OrderID).NeedsReview == open })
	for _, step := range s.Status(review.OrderID).Steps {
		equal(t, step.Name+" needs a review", step.State == events.StateNeedsReview, open && step.Name == review.Service)
	}
	own := s.Step(review.Service, review.OrderID)
	equal(t, "the step's own state is needs_review", own.State == events.StateNeedsReview, open)
	equal(t, "the step names the review", own.ReviewID == review.ReviewID, open)
}

func TestTriesRunOutAndSlowTriesCloseTheReview(t *testing.T) {
	for call, result := range results {
		t.Run(string(call), func(t *testing.T) {
			s := reviewing(t)
			o := stick(t, s, call, sandbox.Unavailable)
			record, ref := s.Record(o.OrderID), ""
			switch {
			case call == sandbox.Prepare || call == sandbox.Book: // the provider has made nothing yet
			case caller(call) == rig.Payment:
				ref = record.Intents[0].ID
			default:
				ref = record.Bookings[0].ID
			}
			equal(t, "service", o.review.Service, caller(call))
			equal(t, "attempts", o.review.Attempts, rig.Attempts)
			equal(t, "the provider's id", o.review.ProviderRef, ref)
			contains(t, "the error", o.review.Error, "503")
			contains(t, "the review's id", o.review.ReviewID, caller(call)+"-")
			inQueries(t, s, o.review, true)
			s.Eventually("a slow try", func() bool { return len(s.Record(o.OrderID).Calls(call)) > rig.Attempts })
			never(t, s, o.OrderID, result, "ReviewClosed", "OrderCancelled")

			o.lift()
			equal(t, "operator", s.Closed(o.review, events.DecisionAnswered).Operator, "")
			o.ends()
			inQueries(t, s, o.review, false)
			oneEffect(t, s.Record(o.OrderID), call)
			equal(t, "reviews", len(s.Events(o.OrderID).Named("ReviewOpened")), 1)
		})
	}
}

func TestARefusalIsReviewedAtOnceAndClosesWhenDoneByHand(t *testing.T) {
	for _, call := range mustSucceed {
		t.Run(string(call), func(t *testing.T) {
			s := reviewing(t)
			o := stick(t, s, call, sandbox.Refuse)
			id := o.OrderID
			equal(t, "attempts", o.review.Attempts, 1)
			contains(t, "the error", o.review.Error, "refused")

			status, stock := events.StatusCancelling, "InventoryReleased"
			switch call {
			case sandbox.Dispatch:
				status, stock = events.StatusCompleted, "InventoryCommitted"
			case sandbox.Cancel:
				equal(t, "review", rig.Await[events.DeliveryCompensationFailed](s, id).ReviewID, o.review.ReviewID)
				s.Await(id, "PaymentVoided")
				equal(t, "money", s.Record(id).Money(), sandbox.Money{})
			default:
				equal(t, "review", rig.Await[events.PaymentCompensationFailed](s, id).ReviewID, o.review.ReviewID)
			}
			s.Await(id, stock)
			equal(t, "reserved", s.Stock(o.Items[0].SKU).Reserved, 0)
			awaitLookups(s, id)
			inQueries(t, s, o.review, true)
			never(t, s, id, results[call], "OrderCancelled", "DispatchFailed", "ReviewClosed")
			equal(t, "status", s.Status(id).Status, status)

			o.byHand(t, s)
			s.Closed(o.review, events.DecisionAnswered)
			o.ends()
			equal(t, "requests", len(s.Record(id).Calls(call)), 1)
		})
	}
}

func TestEveryCompensationFailsAndTheStockStillComesBack(t *testing.T) {
	s := reviewing(t)
	order := s.NewOrder()
	id := order.OrderID
	s.Fault(sandbox.Fault{OrderID: id, Call: sandbox.Cancel, Kind: sandbox.Unavailable})
	s.Fault(sandbox.Fault{OrderID: id, Call: sandbox.Void, Kind: sandbox.Unavailable})
	ends := placeThrough(t, s, order, sandbox.Cancel)
	s.Await(id, "InventoryReleased")
	s.Flow(id, "OrderCreated", "InventoryReserved", "PaymentAuthorized", "DeliveryScheduled", "PaymentCaptureFailed",
		"DeliveryCompensationFailed", "PaymentCompensationFailed", "InventoryReleased")
	equal(t, "available", s.Stock(order.Items[0].SKU).Available, rig.Stocked)
	equal(t, "money", s.Record(id).Money(), sandbox.Money{Held: 3700})

	must(t, s.Providers().LiftOrder(t.Context(), id))
	ends()
}

func TestCancellingWithdrawsTheReviewOfAPayment(t *testing.T) {
	for _, call := range []sandbox.Call{sandbox.Prepare, sandbox.Authorize, sandbox.Capture} {
		t.Run(string(call), func(t *testing.T) {
			s := reviewing(t)
			o := stick(t, s, call, sandbox.Unavailable)
			s.Cancel(o.OrderID)
			s.Closed(o.review, events.DecisionWithdrawn)
			s.Cancelled(o.Order, "requested", "")
			inQueries(t, s, o.review, false)
		})
	}
}

func TestRetryOfARefusalTakesANewKey(t *testing.T) {
	for _, call := range mustSucceed {
		t.Run(string(call), func(t *testing.T) {
			s := reviewing(t)
			o := stick(t, s, call, sandbox.Refuse)
			s.Decide(o.review, events.DecisionRetry)
			second := s.Opened(o.OrderID, 2)
			if second.ReviewID == o.review.ReviewID {
				t.Errorf("the second review has the id of the first, %s", second.ReviewID)
			}

			o.lift()
			s.Decide(second, events.DecisionRetry)
			o.ends()
			requests, keys := s.Record(o.OrderID).Calls(call), map[string]bool{}
			for _, r := range requests {
				keys[r.Key] = true
			}
			equal(t, "requests", len(requests), 3)
			if caller(call) == rig.Payment { // the carrier heeds no key on these
				equal(t, "keys", len(keys), 3)
			}
		})
	}
}

func TestRetryOfAnUnknownResultKeepsItsKey(t *testing.T) {
	for _, call := range []sandbox.Call{sandbox.Authorize, sandbox.Book} {
		t.Run(string(call), func(t *testing.T) {
			s := reviewing(t)
			o := stick(t, s, call, sandbox.Unavailable)
			s.Decide(o.review, events.DecisionRetry)
			second := s.Opened(o.OrderID, 2)
			equal(t, "attempts", second.Attempts, s.Closed(o.review, events.DecisionRetry).Attempts+rig.Attempts)
			o.lift()
			o.ends()
			oneEffect(t, s.Record(o.OrderID), call)
		})
	}
}

func TestSucceededTakesTheOperatorsWord(t *testing.T) {
	for _, call := range mustSucceed {
		t.Run(string(call), func(t *testing.T) {
			s := reviewing(t)
			o := stick(t, s, call, sandbox.Refuse)
			if call == sandbox.Cancel {
				s.Await(o.OrderID, "PaymentVoided")
			}
			// Blind, Rondo cannot close the review by itself.
			s.Fault(sandbox.Fault{OrderID: o.OrderID, Call: sandbox.Lookup, Kind: sandbox.Unavailable})
			awaitLookups(s, o.OrderID)
			o.byHand(t, s)
			s.Decide(o.review, events.DecisionSucceeded)
			o.ends()
			inQueries(t, s, o.review, false)
		})
	}
}

func TestGivingUpABookingUndoesTheOrder(t *testing.T) {
	s := reviewing(t)
	o := stick(t, s, sandbox.Book, sandbox.Unavailable)
	s.Decide(o.review, events.DecisionFailed)
	s.Cancelled(o.Order, events.ReasonGivenUp, events.StepBook)
}

func TestGivingUpADispatchLeavesTheOrderCompleted(t *testing.T) {
	s := reviewing(t)
	o := stick(t, s, sandbox.Dispatch, sandbox.Refuse)
	id := o.OrderID
	s.Decide(o.review, events.DecisionFailed)
	equal(t, "reason", rig.Await[events.DispatchFailed](s, id).Reason, events.ReasonGivenUp)
	s.Await(id, "InventoryCommitted")
	s.Settle()
	s.Flow(id, "OrderCreated", "InventoryReserved", "PaymentAuthorized", "DeliveryScheduled",
		"PaymentCaptured", "OrderCompleted", "InventoryCommitted DispatchFailed")
	equal(t, "money", s.Record(id).Money(), sandbox.Money{Captured: 3700})
	equal(t, "booking", s.Record(id).Bookings[0].Status, sandbox.BookingBooked)
	equal(t, "on hand", s.Stock(o.Items[0].SKU).OnHand, rig.Stocked-2)
	says(t, rondo(t, s, 0, "order", id), "is completed", "dispatch was given up")
}

// inFlight lets the next slow try through to the provider, which holds it until release.
func (o stuck) inFlight(s *rig.Stack) (release func()) {
	call := sandbox.Call(o.review.Call)
	release = s.Hold(o.OrderID, call)
	o.lift()
	s.Eventually("a try in flight", func() bool {
		return slices.ContainsFunc(s.Record(o.OrderID).Calls(call), func(r sandbox.Request) bool { return r.Waiting })
	})
	return release
}

func TestADecisionWaitsForTheTryInFlight(t *testing.T) {
	for _, c := range []struct {
		call     sandbox.Call
		decision string
	}{
		{sandbox.Book, events.DecisionFailed},
		{sandbox.Dispatch, events.DecisionFailed},
		{sandbox.Cancel, events.DecisionSucceeded},
		{sandbox.Void, events.DecisionSucceeded},
	} {
		t.Run("the result of "+string(c.call)+" wins", func(t *testing.T) {
			s := reviewing(t)
			o := stick(t, s, c.call, sandbox.Unavailable)
			release := o.inFlight(s)
			s.Send(rig.Decision(o.review, c.decision))
			s.Settle()
			never(t, s, o.OrderID, "ReviewClosed", results[c.call], "OrderCancelled", "DispatchFailed")
			release()
			s.Closed(o.review, events.DecisionAnswered)
			o.ends()
		})
	}

	t.Run("with no result, the first decision stands", func(t *testing.T) {
		s := reviewing(t)
		o := stick(t, s, sandbox.Book, sandbox.Unavailable)
		s.Fault(sandbox.Fault{OrderID: o.OrderID, Call: sandbox.Book, Kind: sandbox.FailBefore})
		release := o.inFlight(s)
		s.Send(rig.Decision(o.review, events.DecisionFailed))
		deadLetter(t, s, s.Structured(s.Envelope(rig.Decision(o.review, events.DecisionRetry))), rig.Delivery, "already been decided")
		release()
		s.Closed(o.review, events.DecisionFailed)
		s.Cancelled(o.Order, events.ReasonGivenUp, events.StepBook)
	})

	t.Run("a retry adds no second try", func(t *testing.T) {
		s := reviewing(t)
		o := stick(t, s, sandbox.Capture, sandbox.Unavailable)
		release := o.inFlight(s)
		before := len(s.Record(o.OrderID).Calls(sandbox.Capture))
		s.Decide(o.review, events.DecisionRetry)
		s.Settle()
		release()
		o.ends()
		equal(t, "requests", len(s.Record(o.OrderID).Calls(sandbox.Capture)), before)
	})
}

func TestAWrongDecisionIsOneDeadLetter(t *testing.T) {
	s := reviewing(t)
	o := stick(t, s, sandbox.Void, sandbox.Refuse)
	first := s.Structured(s.Envelope(rig.Decision(o.review, events.DecisionRetry)))
	s.Publish(first)
	open := s.Opened(o.OrderID, 2)
	s.Publish(first) // the very same event is only a repeat

	const retry, succeeded, failed = events.DecisionRetry, events.DecisionSucceeded, events.DecisionFailed
	for _, c := range []struct{ orderID, reviewID, decision, service, cause string }{
		{o.OrderID, o.review.ReviewID, retry, rig.Payment, "not open"},
		{o.OrderID, o.review.ReviewID, succeeded, rig.Payment, "not open"},
		{o.OrderID, open.ReviewID, failed, rig.Payment, "not allowed"},
		{o.OrderID, open.ReviewID, "done", rig.Payment, "not allowed"},
		{o.OrderID, "payment-unknown", succeeded, rig.Payment, "not open"},
		{o.OrderID, "delivery-unknown", succeeded, rig.Delivery, "not open"},
		{s.ID("unknown"), open.ReviewID, succeeded, rig.Payment, "not open"},
		{o.OrderID, "4711", succeeded, rig.Order, "names no service"},
		{o.OrderID, "inventory-4711", succeeded, rig.Order, "names no service"},
	} {
		decision := events.ReviewResolved{OrderID: c.orderID, ReviewID: c.reviewID, Decision: c.decision, Operator: rig.Operator}
		deadLetter(t, s, s.Structured(s.Envelope(decision)), c.service, c.cause)
	}
	equal(t, "dead letters of the repeat", len(s.DeadLetters(first.Data)), 0)
	inQueries(t, s, open, true)
	equal(t, "closed reviews", len(s.Events(o.OrderID).Named("ReviewClosed")), 1)
	equal(t, "requests", len(s.Record(o.OrderID).Calls(sandbox.Void)), 2)
	equal(t, "money", s.Record(o.OrderID).Money(), sandbox.Money{Held: 3700})

	o.lift()
	s.Decide(open, retry)
	o.ends()
}
