package words

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/catalog"
	"github.com/rondo-saga/rondo/internal/phrase"
)

// State names a step's state in that step's own terms.
func State(step events.Step) string {
	for _, p := range catalog.Holders() {
		if own, ok := p.States[step.State]; ok && p.Name == step.Name {
			return own
		}
	}
	return strings.ReplaceAll(string(step.State), "_", " ")
}

// Progress says why an order stands where it does. holdUntil is zero unless its capture is waiting.
func (v Voice) Progress(r events.OrderStatus, holdUntil time.Time) string {
	switch r.Status {
	case events.StatusPending:
		if i := slices.IndexFunc(r.Steps, func(s events.Step) bool { return s.State == events.StateNeedsReview }); i >= 0 {
			return v.say("It waits for %s to hear from its provider.", v.Translate(r.Steps[i].Name))
		}
		if !holdUntil.IsZero() {
			return v.say("It can still be cancelled for free, with its capture held until %s.", v.Stamp(holdUntil))
		}
		if !r.PayBy.IsZero() {
			return v.say("Its stock is reserved, and the customer has until %s to pay.", v.Stamp(r.PayBy))
		}
		return v.waitsFor(nextGoal(r))
	case events.StatusCompleted:
		if later := v.afterCheckout(r); later != "" {
			return later
		}
		if ParcelOwed(r) {
			return v.say("The money is taken, but the dispatch was given up: the parcel or a refund is the shop's to send.")
		}
		if rest := slices.DeleteFunc(slices.Clone(catalog.AfterCheckout), func(g catalog.Goal) bool { return reached(r, g) }); len(rest) > 0 {
			return v.say("The money is taken. %s", v.waitsFor(rest))
		}
		return v.say("The money is taken, and the carrier has the parcel.")
	case events.StatusCancelling:
		var undoing []catalog.Goal
		for _, step := range r.Steps {
			if step.State == events.StateCompensating || step.State == events.StateNeedsReview {
				undoing = append(undoing, catalog.Goal{Awaited: v.say("%s to undo its part", v.Translate(step.Name))})
			}
		}
		return v.say("It is being undone because %s. %s", v.cause(r), v.waitsFor(undoing))
	case events.StatusCancelled:
		if r.Reason == events.ReasonUnknownOrder {
			return v.say("The id was cancelled before any order had it. An order that comes under it will be rejected.")
		}
		if ParcelUnpaid(r) {
			return v.say("It was undone because %s, but the parcel had already left. Rondo holds no stock or money for it.", v.cause(r))
		}
		return v.say("It was undone because %s. Rondo holds no stock, money or booking for it.", v.cause(r))
	}
	return ""
}

// afterCheckout tells of a completed order that is withdrawn, paid on delivery or reported on, and returns "" for any other.
func (v Voice) afterCheckout(r events.OrderStatus) string {
	isStopped := r.Fulfilment == events.FulfilmentStopped
	switch {
	case r.Withdrawn && isStopped:
		return v.say("It has been withdrawn, and its parcel was stopped.")
	case r.Withdrawn:
		return v.say("It has been withdrawn, but a parcel has left all the same.")
	case r.Withdrawing && isStopped:
		return v.say("It is being withdrawn. The parcel is stopped, and the money and the stock are going back.")
	case r.Withdrawing:
		return v.say("It is being withdrawn. It waits for delivery to stop the parcel.")
	case r.Owed > 0 && ParcelOwed(r):
		return v.say("It is paid on delivery, but the dispatch was given up: the parcel is the shop's to send.")
	case r.Owed > 0:
		return v.say("It is paid on delivery, and the money has not been reported yet.")
	case r.Fulfilment == events.FulfilmentPartial:
		return v.say("The money is taken, and part of the order has been shipped.")
	case r.Fulfilment == events.FulfilmentShipped:
		return v.say("The money is taken, and every parcel has been shipped.")
	case r.Fulfilment == events.FulfilmentDelivered:
		return v.say("The money is taken, and every parcel has been delivered.")
	}
	return ""
}

// ParcelOwed reports whether the order is paid for, and its dispatch was given up.
func ParcelOwed(r events.OrderStatus) bool {
	return r.Status == events.StatusCompleted && deliveryFailed(r)
}

// ParcelUnpaid reports whether the order is undone, though its parcel has left.
func ParcelUnpaid(r events.OrderStatus) bool {
	undone := r.Status == events.StatusCancelling || r.Status == events.StatusCancelled
	return undone && deliveryFailed(r) && r.FailedStep != events.StepBook
}

func deliveryFailed(r events.OrderStatus) bool {
	return slices.ContainsFunc(r.Steps, func(s events.Step) bool { return s.Name == catalog.Delivery.Name && s.State == events.StateFailed })
}

func reached(r events.OrderStatus, g catalog.Goal) bool {
	return slices.ContainsFunc(r.Steps, func(s events.Step) bool {
		return s.Name == g.Service && (s.State == g.State || s.State == events.StateCompleted)
	})
}

// nextGoal returns the goal after the furthest that is reached, if there is one. The news of an earlier one may be late.
func nextGoal(r events.OrderStatus) []catalog.Goal {
	next := 0
	for i, g := range catalog.Checkout {
		if reached(r, g) {
			next = i + 1
		}
	}
	return catalog.Checkout[next:min(next+1, len(catalog.Checkout))]
}

func (v Voice) waitsFor(awaited []catalog.Goal) string {
	if len(awaited) == 0 {
		return v.say("It waits for its outcome.")
	}
	return v.say("It waits for %s.", phrase.List(awaited, v.say(" and for "), func(g catalog.Goal) string { return v.Translate(g.Awaited) }))
}

// cause goes by the reason first: a step can still fail after a cancellation.
func (v Voice) cause(r events.OrderStatus) string {
	switch r.Reason {
	case events.ReasonRequested:
		return v.say("a cancellation was requested")
	case events.ReasonDeadline:
		return v.say("it ran past its deadline")
	}
	failure := "a step failed"
	for _, step := range catalog.Steps() {
		if step.Name == r.FailedStep {
			failure = cmp.Or(step.Failure, failure)
		}
	}
	return v.say("%s (%s)", v.Translate(failure), v.Translate(r.Reason))
}
