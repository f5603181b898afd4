package rig

import (
	"slices"

	"github.com/rondo-saga/rondo/events"
)

// Operator is who makes the decisions of [Stack.Decide].
const Operator = "night-shift"

// Opened waits for the nth review of an order, counting from 1.
func (s *Stack) Opened(orderID string, n int) events.ReviewOpened {
	s.tb.Helper()
	review, _ := s.AwaitCount(orderID, "ReviewOpened", n).Data.(events.ReviewOpened)
	return review
}

// Closed waits for a review to close, which must be with this decision.
func (s *Stack) Closed(review events.ReviewOpened, decision string) (closed events.ReviewClosed) {
	s.tb.Helper()
	s.Eventually(review.ReviewID+" to close", func() bool {
		return slices.ContainsFunc(s.Events(review.OrderID), func(e Event) bool {
			closed, _ = e.Data.(events.ReviewClosed)
			return closed.ReviewID == review.ReviewID
		})
	})
	if closed.Decision != decision || closed.Call != review.Call || closed.Service != review.Service {
		s.tb.Fatalf("%+v closed as %+v, want %q", review, closed, decision)
	}
	return closed
}

// Decision returns an operator's decision on a review.
func Decision(review events.ReviewOpened, decision string) events.ReviewResolved {
	return events.ReviewResolved{OrderID: review.OrderID, ReviewID: review.ReviewID, Decision: decision, Operator: Operator}
}

// Decide sends a decision, and waits for the review to close with it.
func (s *Stack) Decide(review events.ReviewOpened, decision string) {
	s.tb.Helper()
	s.Send(Decision(review, decision))
	if closed := s.Closed(review, decision); closed.Operator != Operator {
		s.tb.Errorf("%+v does not name the operator", closed)
	}
}

// Reviews asks [Payment] or [Delivery] for a page of its open reviews.
func (s *Stack) Reviews(service string, page events.ListQuery) events.Reviews {
	s.tb.Helper()
	return query[events.Reviews](s, events.QueryReviews(service), page)
}
