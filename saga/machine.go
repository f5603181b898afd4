package saga

import (
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rondo-saga/rondo/outbox"
)

// This file and review.go are the life of a call, as a pure state machine:
//
//	waiting ──Begin──▶ in flight ──done or refused──▶ closed
//	   ▲                   │
//	   └─────unknown───────┘
//
// When the tries run out, a review opens beside that loop, which goes on slowly.
// [Run] drives the machine from PostgreSQL, and package sagatest from memory.

// Env is what the machine takes from outside, so that it stays pure.
type Env struct {
	Now    time.Time
	Limits Limits
	// Cause is that of the input.
	Cause outbox.Cause
	// Jitter is a random number from 0 to 1.
	Jitter float64
	// NewReviewID returns an id that no review has had.
	NewReviewID func() string
}

// Tried reports how a try has ended: with a Result, or else with Err.
type Tried struct {
	Attempt Attempt
	Result  Result
	Err     error
}

// EventType implements [Event].
func (Tried) EventType() string { return "saga.Tried" }

// Step applies an input to an instance: a heard event, a [Tried], a [Resolution]
// or [Woken]. It returns the events to publish, or a rejection. It panics if the
// rules break the terms of [Effects]. Only a driver such as sagatest calls it.
func (r *Rules[B]) Step(book *B, s *State, key string, e Event, env Env) ([]Event, error) {
	t := turn[B]{rules: r, book: book, State: s, key: key, env: env, place: s.Since}
	switch e := e.(type) {
	case Tried:
		// A try that was taken for lost no longer counts. The next one looks up what it did.
		if s.isOn(e.Attempt) {
			t.endTry(e)
		}
	case resolver:
		t.rejection = t.resolve(e.resolution())
	case Woken:
		if !s.WakeAt.IsZero() && !env.Now.Before(s.WakeAt) {
			t.stopTimer()
			t.tell(e)
		}
	default:
		t.tell(e)
	}
	if t.rejection != nil {
		return nil, t.rejection
	}
	return t.events, nil
}

// A turn is one input's way through the machine.
type turn[B any] struct {
	*State
	rules *Rules[B]
	book  *B
	key   string
	env   Env
	place time.Time // in the line for a slot, before this turn

	events    []Event
	rejection error
}

// refusalPrefix begins the LastError of a call that must succeed and was refused.
const refusalPrefix = "refused ("

func (t *turn[B]) endTry(tried Tried) {
	t.InFlight = false
	r := tried.Result
	switch {
	case tried.Err == nil && (!r.Refused || !t.rules.spec(t.Call).MustSucceed):
		t.closeReview(Answered, "")
		t.finish(r)
		return
	case tried.Err == nil && !t.Refused:
		if t.Decision == "" {
			t.closeReview(Answered, "") // the refusal is news, and gets a review of its own
		}
		t.Refused, t.LastError = true, clip(fmt.Sprintf("%s%s): %s", refusalPrefix, r.Code, r.Message))
	case !t.Refused:
		t.LastError = clip(tried.Err.Error())
		if hintOf(tried.Err).KeySpent {
			t.KeyEpoch++
		}
	}
	if t.Decision != "" {
		t.settle(t.Decision, t.Operator)
		return
	}

	call := t.Call
	if t.tell(Unknown{}); t.Call != call || t.Tries == 0 {
		return // the rules have moved on
	}
	limits := t.env.Limits.withDefaults()
	if t.ReviewID == "" && (t.Refused || t.Tries-t.Forgiven >= limits.Attempts) {
		t.openReview()
	}
	wait := limits.backoff(t.Tries-t.Forgiven, t.ReviewID != "", t.env.Jitter)
	t.DueAt = t.env.Now.Add(max(wait, min(hintOf(tried.Err).RetryAfter, maxRetryAfter)))
	if t.ReviewID != "" && t.DueAt.Sub(t.ReviewAt) > slowTriesFor {
		t.DueAt = time.Time{}
	}
}

// finish closes the call, and gives the rules its result.
func (t *turn[B]) finish(r Result) {
	r.Call = t.Call
	t.closeCall()
	t.tell(r)
}

// tell gives the rules an input, and carries out their effects.
func (t *turn[B]) tell(e Event) {
	fx := t.rules.Decide(t.book, Input{Key: t.key, Event: e, Now: t.env.Now, Call: Progress{t.Call, t.Tries > 0, t.InFlight}})
	if t.rejection = fx.Reject; t.rejection != nil {
		return
	}
	if fx.Call != nil || fx.DropCall {
		if t.InFlight {
			panic(fmt.Sprintf("saga: the rules ended the call %q while a try was in flight", t.Call))
		}
		t.closeReview(Withdrawn, "")
		t.closeCall()
	}
	if fx.StopTimer {
		t.stopTimer()
	}
	if fx.Call != nil || !fx.WakeAt.IsZero() {
		if t.key == "" {
			panic("saga: the rules started a call or a timer for no instance")
		}
		t.CauseID, t.Trace = t.env.Cause.ID, t.env.Cause.Trace
	}
	if fx.Call != nil {
		t.openCall(*fx.Call)
	}
	if !fx.WakeAt.IsZero() {
		t.WakeAt = fx.WakeAt
	}
	t.events = append(t.events, fx.Events...)
}

func (t *turn[B]) openCall(c Call) {
	request, err := json.Marshal(c.Request, json.Deterministic(true))
	if err != nil {
		panic(fmt.Sprintf("saga: the request of %q: %v", c.Name, err))
	}
	if t.place.IsZero() {
		t.place = t.env.Now
	}
	t.Call, t.Request, t.Urgent = c.Name, request, t.rules.spec(c.Name).Urgent
	t.DueAt, t.Since = t.place, t.place
}

func (t *turn[B]) stopTimer() {
	if t.WakeAt = (time.Time{}); t.Call == "" {
		*t.State = State{}
	}
}

func (r *Rules[B]) spec(name string) CallSpec {
	i := slices.IndexFunc(r.Calls, func(spec CallSpec) bool { return spec.Name == name })
	if i < 0 {
		panic(fmt.Sprintf("saga: the call %q is not listed in Rules.Calls", name))
	}
	return r.Calls[i]
}
