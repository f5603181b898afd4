package cli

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

// explain says why the order stands where it does.
func (r orderReport) explain() string {
	if r.NeedsReview {
		return r.progress() + " A call is under review: see `rondo reviews`."
	}
	return r.progress()
}

func (r orderReport) progress() string {
	switch r.Status {
	case events.StatusPending:
		if i := slices.IndexFunc(r.Steps, func(s events.Step) bool { return s.State == events.StateNeedsReview }); i >= 0 {
			return "It waits for " + r.Steps[i].Name + " to hear from its provider."
		}
		if r.Payment.StepStatus != nil && !r.Payment.HoldUntil.IsZero() {
			return "It can still be cancelled for free, with its " + holdWords(r.Payment.HoldUntil) + "."
		}
		next := r.unreached()
		return waitsFor(next[:min(1, len(next))])
	case events.StatusCompleted:
		if slices.ContainsFunc(r.Steps, func(s events.Step) bool { return s.State == events.StateFailed }) {
			return "The money is taken, but the dispatch was given up: the parcel or a refund is the shop's to send."
		}
		if rest := r.unreached(); len(rest) > 0 {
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
		return "It is being undone because " + r.cause() + ". " + waitsFor(undoing)
	case events.StatusCancelled:
		if r.Reason == events.ReasonUnknownOrder {
			return "The id was cancelled before any order had it. An order that comes under it will be rejected."
		}
		return "It was undone because " + r.cause() + ". Rondo holds no stock, money or booking for it."
	}
	return ""
}

func (r orderReport) unreached() []goal {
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
func (r orderReport) cause() string {
	switch r.Reason {
	case events.ReasonRequested:
		return "a cancellation was requested"
	case events.ReasonDeadline:
		return "it ran past its deadline"
	}
	return fmt.Sprintf("%s (%s)", cmp.Or(failureWords[r.FailedStep], "a step failed"), r.Reason)
}

func (r orderReport) text(colours palette, now time.Time) string {
	var page strings.Builder
	status := colours.paint(statusColour(r.Status), printable(string(r.Status)))
	fmt.Fprintf(&page, "Order %s is %s.\n%s\n", printable(r.OrderID), status, printable(r.Explanation))
	if r.Reason == events.ReasonUnknownOrder {
		return page.String()
	}
	row := func(name, value string) {
		fmt.Fprintln(&page, strings.TrimRight(fmt.Sprintf("  %-10s %s", printable(name), value), " "))
	}
	page.WriteString("\n")
	row("total", printable(money(r.Total, r.Currency)))
	for _, step := range r.Steps {
		own := r.ownWord(step.Name)
		row(step.Name, printable(stepLine(step, own, now)))
		for _, note := range own.notes(now) {
			row("", colours.paint(yellow, printable(note)))
		}
	}
	if r.TrackingNumber != "" && r.Status == events.StatusCompleted {
		row("tracking", printable(r.TrackingNumber))
	}
	return page.String()
}

func statusColour(status events.Status) colour {
	switch status {
	case events.StatusCompleted:
		return green
	case events.StatusCancelled:
		return red
	case events.StatusPending, events.StatusCancelling:
		return yellow
	}
	return plain
}

func stepLine(step events.Step, own stepReport, now time.Time) string {
	var at, ref string
	// While a step is being undone or reviewed, its time is that of the state before.
	if !step.At.IsZero() && step.State != events.StateCompensating && step.State != events.StateNeedsReview {
		at = clock(step.At, now)
	}
	if own.StepStatus != nil {
		ref = own.ProviderRef
	}
	return fmt.Sprintf("%-13s %-12s  %s", cmp.Or(stateWords[step.Name][step.State], strings.ReplaceAll(string(step.State), "_", " ")), at, ref)
}

// notes tell of an open call, or of a service that cannot be asked.
func (s stepReport) notes(now time.Time) []string {
	if s.Error != "" {
		return []string{s.Error}
	}
	if s.StepStatus == nil || s.Call == "" {
		return nil
	}
	call := fmt.Sprintf("open call: %s, attempts: %d", s.Call, s.Attempts)
	if wait := s.NextTryAt.Sub(now); wait > 0 {
		call += fmt.Sprintf(", next try in %s", max(wait.Round(time.Second), time.Second))
	}
	notes := []string{call}
	if s.LastError != "" {
		notes = append(notes, "last error: "+s.LastError)
	}
	if s.ReviewID != "" {
		notes = append(notes, "rondo reviews show "+shellWord(s.ReviewID))
	}
	return notes
}
