package words

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rondo-saga/rondo/events"
)

// A goal is a state that one step reaches on the way to an order's end.
type goal struct {
	step  string
	state events.StepState
	words string
}

// goals are in the order in which they are reached.
var goals = []goal{
	{"inventory", events.StateInProgress, "inventory to reserve the stock"},
	{"payment", events.StateInProgress, "payment to authorise the money"},
	{"delivery", events.StateInProgress, "delivery to book the parcel"},
	{"payment", events.StateCompleted, "payment to capture the money"},
	{"inventory", events.StateCompleted, "inventory to take the stock off the shelf"},
	{"delivery", events.StateCompleted, "delivery to dispatch the parcel"},
}

// stateWords say what a state means for each step.
var stateWords = map[string]map[events.StepState]string{
	"inventory": {events.StateInProgress: "reserved", events.StateCompleted: "committed", events.StateCompensated: "released"},
	"payment":   {events.StateInProgress: "authorised", events.StateCompleted: "captured", events.StateCompensated: "given back"},
	"delivery":  {events.StateInProgress: "booked", events.StateCompleted: "dispatched", events.StateCompensated: "cancelled"},
}

var failureWords = map[string]string{
	events.StepReserve:   "the stock could not be reserved",
	events.StepAuthorize: "the payment could not be authorised",
	events.StepBook:      "the parcel could not be booked",
	events.StepCapture:   "the payment could not be captured",
}

// State names a step's state in that step's own terms.
func State(step events.Step) string {
	return cmp.Or(stateWords[step.Name][step.State], strings.ReplaceAll(string(step.State), "_", " "))
}

// Progress says why an order stands where it does. holdUntil is zero unless its capture is waiting.
func Progress(r events.OrderStatus, holdUntil time.Time) string {
	switch r.Status {
	case events.StatusPending:
		if i := slices.IndexFunc(r.Steps, func(s events.Step) bool { return s.State == events.StateNeedsReview }); i >= 0 {
			return "It waits for " + r.Steps[i].Name + " to hear from its provider."
		}
		if !holdUntil.IsZero() {
			return "It can still be cancelled for free, with its " + Hold(holdUntil) + "."
		}
		next := unreached(r)
		return waitsFor(next[:min(1, len(next))])
	case events.StatusCompleted:
		if slices.ContainsFunc(r.Steps, func(s events.Step) bool { return s.State == events.StateFailed }) {
			return "The money is taken, but the dispatch was given up: the parcel or a refund is the shop's to send."
		}
		if rest := unreached(r); len(rest) > 0 {
			return "The money is taken. " + waitsFor(rest)
		}
		return "The money is taken, and the carrier has the parcel."
	case events.StatusCancelling:
		var undoing []goal
		for _, step := range r.Steps {
			if step.State == events.StateCompensating || step.State == events.StateNeedsReview {
				undoing = append(undoing, goal{words: step.Name + " to undo its part"})
			}
		}
		return "It is being undone because " + cause(r) + ". " + waitsFor(undoing)
	case events.StatusCancelled:
		if r.Reason == events.ReasonUnknownOrder {
			return "The id was cancelled before any order had it. An order that comes under it will be rejected."
		}
		return "It was undone because " + cause(r) + ". Rondo holds no stock, money or booking for it."
	}
	return ""
}

func unreached(r events.OrderStatus) []goal {
	return slices.DeleteFunc(slices.Clone(goals), func(g goal) bool {
		return slices.ContainsFunc(r.Steps, func(s events.Step) bool {
			return s.Name == g.step && (s.State == g.state || s.State == events.StateCompleted)
		})
	})
}

func waitsFor(awaited []goal) string {
	if len(awaited) == 0 {
		return "It waits for its outcome."
	}
	return "It waits for " + list(awaited, " and for ", func(g goal) string { return g.words }) + "."
}

// cause goes by the reason first: a step can still fail after a cancellation.
func cause(r events.OrderStatus) string {
	switch r.Reason {
	case events.ReasonRequested:
		return "a cancellation was requested"
	case events.ReasonDeadline:
		return "it ran past its deadline"
	}
	return fmt.Sprintf("%s (%s)", cmp.Or(failureWords[r.FailedStep], "a step failed"), r.Reason)
}
