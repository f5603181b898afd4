package pages

import (
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/query"
	"github.com/rondo-saga/rondo/internal/text"
	"github.com/rondo-saga/rondo/internal/words"
	"github.com/rondo-saga/rondo/services/console/internal/store"
)

// A shelf is the page for one kind of problem.
type shelf struct {
	kind                     store.Kind
	Path, Title, Noun, About string
	Empty                    string
}

var (
	reviews = shelf{
		store.KindReview, "/reviews", "Reviews", "review",
		"Provider calls that ran out of tries, or that must succeed and were refused. Most close by themselves after an outage.",
		"No call to a provider or a worker needs a person.",
	}
	letters = shelf{
		store.KindLetter, "/dead-letters", "Dead letters", "dead letter",
		"Messages that a service could not use. Each is kept until someone replays or discards it.",
		"Every message has taken effect or had its answer.",
	}
	cases = shelf{
		store.KindCase, "/cases", "Cases", "case",
		"Differences at Stripe, at the carrier or in the stock, and orders that have stalled or left a debt. Put each right, then close it.",
		"No difference that reconciliation has found is waiting for a person.",
	}
)

const letterAdvice = "Replay once the cause has passed. A malformed message will only fail again: correct it, or have it sent anew and discard this one."

func advice(g store.Group) string {
	if g.Kind == store.KindLetter {
		return letterAdvice
	}
	if g.Kind == store.KindCase {
		return words.CaseCheck(g.Topic)
	}
	return words.Advice(g.Topic, g.Cause)
}

func (v *visit) group(kind store.Kind) store.Group {
	return store.Group{Kind: kind, Service: v.param("service"), Topic: v.param("topic"), Cause: v.param("cause")}
}

func groupPairs(g store.Group) []string {
	return []string{"service", g.Service, "topic", g.Topic, "cause", g.Cause}
}

type causeView struct {
	store.Cause
	Advice  string
	Link    string
	Buttons []button
}

func (v *visit) describeCause(on shelf, c store.Cause) causeView {
	view := causeView{c, advice(c.Group), link(on.Path, groupPairs(c.Group)...), v.problemButtons(c.Group, groupPairs(c.Group)...)}
	for i, b := range view.Buttons {
		if c.Count != 1 {
			view.Buttons[i].Label = b.All
		}
	}
	return view
}

type causesView struct {
	Shelf          shelf
	Causes         []causeView
	More           bool
	Silent         []string
	Reconciliation *reconciliationView // nil but for cases
}

type groupView struct {
	list[problemView]
	Shelf shelf
	Cause causeView
}

func (s *Site) problems(on shelf) func(*visit) (page, error) {
	return func(v *visit) (page, error) {
		if v.param("service") != "" {
			return s.group(v, on)
		}
		causes, err := s.store.Causes(v.Context(), on.kind)
		if err != nil {
			return page{}, err
		}
		view := causesView{Shelf: on, More: len(causes) > store.PageSize}
		for _, c := range causes[:min(len(causes), store.PageSize)] {
			view.Causes = append(view.Causes, v.describeCause(on, c))
		}
		if on.kind == store.KindCase {
			if view.Reconciliation, err = s.reconciliation(v); err != nil {
				return page{}, err
			}
		}
		view.Silent, err = s.store.Silent(v.Context(), on.kind)
		return page{template: "causes", Title: on.Title, Section: on.Path, Live: true, Data: view}, err
	}
}

func (s *Site) group(v *visit, on shelf) (page, error) {
	g := v.group(on.kind)
	open, err := s.store.Problems(v.Context(), g, v.param("after"), store.PageSize+1)
	var rows []problemView
	for _, p := range open {
		rows = append(rows, problemView{p, v.problemButtons(g, "id", p.ID)})
	}
	view := groupView{paged(v, rows, func(p problemView) string { return p.ID }), on, v.describeCause(on, store.Cause{Group: g})}
	return page{template: "group", Title: on.Title, Section: on.Path, Live: true, Data: view}, err
}

type letterView struct {
	events.DeadLetterPart
	Service, Advice, Silence string
	Headers                  []string
	Buttons                  []button
}

func (s *Site) letter(v *visit) (page, error) {
	id := v.param("id")
	service, letter, err := s.store.Letter(v.Context(), id)
	if service == "" || errors.Is(err, query.ErrNotFound) {
		return page{}, err
	}
	view := letterView{DeadLetterPart: letter, Service: service, Advice: letterAdvice}
	if err != nil { // what the events told is still worth showing
		view.DeadLetterID, view.Silence = id, err.Error()
		if errors.Is(err, query.ErrNoAnswer) {
			view.Silence = v.t("the %s service does not answer", v.translate(service))
		}
		open, err := s.store.ProblemsByID(v.Context(), store.KindLetter, id)
		if err != nil {
			return page{}, err
		}
		for _, p := range open {
			view.Subject, view.Error, view.CreatedAt = p.Topic, p.Error, p.OpenedAt
		}
	}
	header, _ := url.ParseQuery(string(letter.Header)) // what can be read of it is shown
	for _, name := range slices.Sorted(maps.Keys(header)) {
		view.Headers = append(view.Headers, text.Clip(name+": "+strings.Join(header[name], ", "), 1000))
	}
	if view.Decision == "" && view.Subject != "" {
		view.Buttons = v.buttons(store.Group{Kind: store.KindLetter}.Verbs(), "id", id)
		if v.mayAct() && view.Silence == "" && store.MayCorrect(view.Subject) {
			view.Buttons = slices.Insert(view.Buttons, 1, button{verbWords: verbs[store.Correct], Link: link("/correct", "id", id), Plain: true})
		}
	}
	return page{template: "letter", Title: "Dead letter", Section: letters.Path, Live: true, Data: view}, nil
}
