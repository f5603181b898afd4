package saga

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
)

// This file is the life of a call, as a pure state machine:
//
//	waiting ──Begin──▶ in flight ──done or refused──▶ closed
//	   ▲                   │
//	   └─────unknown───────┘
//
// [Run] drives it from PostgreSQL, and package sagatest from memory.

// State is what is open for one instance. It is zero if nothing is.
type State struct {
	Call    string `db:"call"`
	Request []byte `db:"request"`
	Urgent  bool   `db:"urgent"`
	// KeyEpoch counts the idempotency keys that the call has given up.
	KeyEpoch int  `db:"key_epoch"`
	Tries    int  `db:"tries"`
	InFlight bool `db:"in_flight"`
	// DueAt is when the next try may begin, or when the one in flight is taken for lost.
	DueAt time.Time `db:"due_at"`
	// Since is the instance's place in the line for a slot. A call that follows
	// another keeps it, so that under overload work is finished before more is begun.
	Since     time.Time `db:"since"`
	LastError string    `db:"last_error"`
	CauseID   string    `db:"cause_id"`
	Trace     string    `db:"trace"`
}

// Env is what the machine takes from outside, so that it stays pure.
type Env struct {
	Now    time.Time
	Limits Limits
	// Jitter is a random number from 0 to 1.
	Jitter float64
}

// Tried reports how a try has ended: with a Result, or else with Err.
type Tried struct {
	Attempt Attempt
	Result  Result
	Err     error
}

// EventType implements [Event].
func (Tried) EventType() string { return "saga.Tried" }

// Step applies a heard event or a [Tried] to an instance, and returns the events
// to publish or a rejection. It panics if the rules break the terms of [Effects].
// Only a driver such as sagatest calls it.
func (r *Rules[B]) Step(book *B, s *State, key string, e Event, env Env) ([]Event, error) {
	since := s.Since
	if tried, ok := e.(Tried); ok {
		// A try that was taken for lost no longer counts. The next one looks up what it did.
		if !s.InFlight || !s.isOn(tried.Attempt) {
			return nil, nil
		}
		e = s.end(r.spec(s.Call), tried, env)
	}

	fx := r.Decide(book, Input{Key: key, Event: e, Now: env.Now, Call: Progress{s.Call, s.Tries > 0, s.InFlight}})
	if fx.Reject != nil {
		return nil, fx.Reject
	}
	if fx.Call != nil || fx.DropCall {
		if s.InFlight {
			panic(fmt.Sprintf("saga: the rules ended the call %q while a try was in flight", s.Call))
		}
		*s = State{}
	}
	if fx.Call != nil {
		if key == "" {
			panic(fmt.Sprintf("saga: the rules started the call %q for no instance", fx.Call.Name))
		}
		if since.IsZero() {
			since = env.Now
		}
		s.open(r.spec(fx.Call.Name), fx.Call.Request, since)
	}
	return fx.Events, nil
}

func (r *Rules[B]) spec(name string) CallSpec {
	i := slices.IndexFunc(r.Calls, func(spec CallSpec) bool { return spec.Name == name })
	if i < 0 {
		panic(fmt.Sprintf("saga: the call %q is not listed in Rules.Calls", name))
	}
	return r.Calls[i]
}

func (s *State) open(spec CallSpec, request any, since time.Time) {
	encoded, err := json.Marshal(request, json.Deterministic(true))
	if err != nil {
		panic(fmt.Sprintf("saga: the request of %q: %v", spec.Name, err))
	}
	s.Call, s.Request, s.Urgent = spec.Name, encoded, spec.Urgent
	s.DueAt, s.Since = since, since
}

// Due reports whether a try may begin.
func (s *State) Due(now time.Time) bool {
	return s.Call != "" && !s.InFlight && !now.Before(s.DueAt)
}

// Begin starts a try of a call that is due. The try may be made once that has been committed.
func (s *State) Begin(key string, env Env) Attempt {
	s.Tries++
	s.InFlight = true
	s.DueAt = env.Now.Add(env.Limits.lease())
	return s.Attempt(key)
}

// Attempt returns the latest try.
func (s *State) Attempt(key string) Attempt {
	return Attempt{Key: key, Call: s.Call, Number: s.Tries, request: s.Request, epoch: s.KeyEpoch}
}

func (s *State) isOn(a Attempt) bool {
	return s.Call == a.Call && s.Tries == a.Number && bytes.Equal(s.Request, a.request)
}

// end finishes the try in flight, and returns what the rules are told of it.
func (s *State) end(spec CallSpec, t Tried, env Env) Event {
	if t.Err == nil && t.Result.Refused && spec.MustSucceed {
		t.Err = fmt.Errorf("refused (%s): %s", t.Result.Code, t.Result.Message)
	}
	if t.Err == nil {
		t.Result.Call = s.Call
		*s = State{}
		return t.Result
	}
	hint := hintOf(t.Err)
	if hint.KeySpent {
		s.KeyEpoch++
	}
	s.InFlight = false
	s.LastError = clip(t.Err.Error())
	s.DueAt = env.Now.Add(max(env.Limits.backoff(s.Tries, env.Jitter), min(hint.RetryAfter, maxRetryAfter)))
	return Unknown{}
}
