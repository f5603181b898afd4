package pages

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/catalog"
	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/internal/query"
	"github.com/rondo-saga/rondo/internal/words"
	"github.com/rondo-saga/rondo/services/console/internal/store"
)

type stepView struct {
	events.Step
	Words    string
	Own      events.StepStatus // the service's own word, if it gave one
	Retrying bool
	Silent   bool
	Failure  string
	Tries    int // of a call that was reviewed, once it has closed
}

type problemView struct {
	store.Problem
	Buttons []button
}

type orderView struct {
	store.Story
	ID          string
	Explanation string
	Faults      []events.FieldError // of a request that was rejected
	Stuck       bool
	ParcelOwed  bool
	Steps       []stepView
	Open        []problemView
	Buttons     []button
	Details     *events.Order // nil if its creation was not heard
	Erased      bool
	After       aftermath
	Notes       []store.Action
	Mails       []mail
	TraceIDs    []string
	Timeline    timeline
}

func (s *Site) order(v *visit) (page, error) {
	id := v.param("id")
	story, err := s.store.Story(v.Context(), id)
	if errors.Is(err, query.ErrNotFound) {
		err = refusal{http.StatusNotFound, "There is no such order", v.t("Neither the console nor the order service knows the id “%s”.", id)}
	}
	if err != nil {
		return page{}, err
	}
	idle := story.Order.IdleFrom
	view := orderView{
		Story: story, ID: id, Explanation: v.explanation(story), Timeline: v.drawTimeline(story.History, story.Status.Currency), After: aftermathOf(story),
		Stuck: !idle.IsZero() && time.Since(idle) > s.store.StuckAfter, ParcelOwed: words.ParcelOwed(story.Status),
	}
	view.Details, view.Erased = detailsIn(story.History)
	for _, e := range story.History {
		if parts := strings.Split(e.TraceParent, "-"); len(parts) == 4 && !slices.Contains(view.TraceIDs, parts[1]) {
			view.TraceIDs = append(view.TraceIDs, parts[1])
		}
	}
	if story.Status.Status == store.StatusRejected {
		view.Faults = faultsIn(story.History)
	}
	if story.Status.Status != "" && story.Status.Status != store.StatusRejected {
		for _, step := range story.Status.Steps {
			view.Steps = append(view.Steps, v.describeStep(story, step))
		}
	}
	for _, p := range story.Problems {
		if own := story.Calls[p.Service]; own.ReviewID == p.ID {
			p.Attempts, p.Error = own.Attempts, cmp.Or(own.LastError, p.Error)
		}
		view.Open = append(view.Open, problemView{p, v.problemButtons(p.Group, "id", p.ID)})
	}
	if story.Status.Status == events.StatusPending && story.Order.Status == events.StatusPending {
		view.Buttons = v.buttons([]operator.Verb{operator.Cancel}, "id", id)
	}
	view.Buttons = append(v.requestButtons(id, story, view.After), view.Buttons...)
	if v.mayAct() {
		view.Buttons = append(view.Buttons, button{verbWords: verbs[store.AddNote], Link: link("/note", "id", id), Plain: true})
	}
	view.Notes = slices.DeleteFunc(slices.Clone(story.Actions), func(a store.Action) bool { return a.Verb != store.AddNote })
	view.Actions = slices.DeleteFunc(view.Actions, func(a store.Action) bool { return a.Verb == store.AddNote })
	view.Mails = v.mailsIn(id, story.History)
	return page{template: "order", Title: v.t("Order %s", id), Section: "/orders", Live: true, Data: view}, nil
}

func (r reader) explanation(story store.Story) string {
	switch status := story.Status; {
	case status.Status == "":
		return r.t("No order has this id, but these events name it.")
	case status.Status == store.StatusRejected:
		return r.t("The request was turned down (%s), so no order was made.", r.code(status.Reason))
	case len(story.History) > 0 && story.Order.Stage == "" && status.Status == events.StatusPending && status.Currency == "":
		return r.t("It has been requested, and waits for the order service to take it in.")
	}
	payment := story.Calls["payment"]
	if payment.PendingReason != "" {
		return r.voice().Progress(story.Status, payment.HoldUntil) + " " + r.voice().PendingRefund(payment.PendingReason)
	}
	return r.voice().Progress(story.Status, payment.HoldUntil)
}

// faultsIn returns those of the latest rejection.
func faultsIn(history []store.Event) (faults []events.FieldError) {
	for _, e := range history {
		if rejected, ok := e.Data.(events.OrderRejected); ok {
			faults = rejected.Errors
		}
	}
	return faults
}

func (r reader) describeStep(story store.Story, step events.Step) stepView {
	own := story.Calls[step.Name]
	if own.ReviewID != "" {
		step.State = events.StateNeedsReview
	}
	view := stepView{Step: step, Words: words.State(step), Own: own, Retrying: store.IsRetrying(own), Silent: slices.Contains(story.Silent, step.Name)}
	for _, e := range story.History {
		if e.Publisher() != step.Name {
			continue
		}
		if step.At.IsZero() { // an event such as PaymentAwaited does not move its step
			view.At = e.At
		}
		if closed, ok := e.Data.(events.ReviewClosed); ok {
			view.Tries = closed.Attempts
		}
		if announcesFailure(e) {
			view.Failure = r.explain(words.Gist(e.Data))
		}
	}
	return view
}

func announcesFailure(e store.Event) bool {
	entry, known := catalog.Named(e.Name())
	return known && entry.Milestone != nil && entry.Milestone.Fails != nil
}
