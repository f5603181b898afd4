package sagatest

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rondo-saga/rondo/saga"
)

// attempts is how many tries are made before a review: a first, and one that begins with a lookup.
const attempts = 2

// A machine is a service with the type of its book hidden. It runs the real
// rules and call machine, once for each pair of a local state and an input.
type machine[W comparable] struct {
	name     string
	hears    []string
	calls    []saga.CallSpec
	provider Provider[W]
	deadline bool

	start *local[W]
	step  func(input[W]) *turn[W]
	// reactions holds what the deliveries so far have led to.
	reactions map[Reaction]bool
}

// A local is what a service has in its database. Equal ones share a pointer.
type local[W comparable] struct {
	book   []byte
	open   map[string]saga.State
	keys   []string // of open, sorted
	reveal func(*W)
}

// An input is something that happens to one instance in a local state.
type input[W comparable] struct {
	at  *local[W]
	key string
	// what is a *message, begin, an ending, saga.Woken or a saga.Resolution.
	what saga.Event
}

// A message is an event that may be delivered. Equal ones share a pointer.
type message struct {
	saga.Event
	id  id
	key string
}

// begin starts a try.
type begin struct{}

func (begin) EventType() string { return "sagatest.begin" }

// An ending is a [saga.Tried] that can be compared.
type ending struct {
	result            saga.Result
	unknown, keySpent bool
}

func (ending) EventType() string { return "sagatest.ending" }

func (e ending) err() error {
	if !e.unknown {
		return nil
	}
	return &saga.UnknownError{Err: errors.New("no answer"), KeySpent: e.keySpent}
}

// A turn is what an input leads to.
type turn[W comparable] struct {
	to     *local[W]
	events []saga.Event
	// started is the call that the rules have asked for, if any.
	started string
	// keyDropped means that the instance is done with the idempotency key that it had.
	keyDropped bool
	panicked   string
}

func (s Service[B, W]) machine() machine[W] {
	locals, reactions := map[string]*local[W]{}, map[Reaction]bool{}
	intern := func(book *B, open map[string]saga.State) *local[W] {
		l := &local[W]{book: encode(book), open: open, keys: slices.Sorted(maps.Keys(open)), reveal: func(*W) {}}
		if s.Reveal != nil {
			l.reveal = func(w *W) { s.Reveal(w, book) }
		}
		identity := string(l.book) + string(encode(open))
		if locals[identity] == nil {
			locals[identity] = l
		}
		return locals[identity]
	}

	step := func(in input[W]) (t *turn[W]) {
		defer func() {
			if p := recover(); p != nil {
				t = &turn[W]{to: in.at, panicked: fmt.Sprint(p)}
			}
		}()
		book := new(B)
		if err := json.Unmarshal(in.at.book, book); err != nil {
			panic(err)
		}
		before := in.at.open[in.key]
		after := before
		events, rejection := s.apply(book, &after, in)
		if rejection != nil {
			return &turn[W]{to: in.at}
		}

		t = &turn[W]{events: events}
		if after.Call != before.Call || !bytes.Equal(after.Request, before.Request) {
			t.started, t.keyDropped = after.Call, true
		} else {
			t.keyDropped = after.KeyEpoch != before.KeyEpoch
		}
		open := maps.Clone(in.at.open)
		if open[in.key] = normalize(after); after.Call == "" && after.WakeAt.IsZero() {
			delete(open, in.key)
		}
		t.to = intern(book, open)
		return t
	}

	return machine[W]{
		name: s.Name, hears: s.Rules.Hears, calls: s.Rules.Calls, provider: s.Provider, deadline: s.Deadline,
		start: intern(new(B), map[string]saga.State{}), reactions: reactions,
		step: memoize(func(in input[W]) *turn[W] {
			t := step(in)
			if _, heard := in.what.(*message); heard {
				r := Reaction{Service: s.Name, Hears: in.what.EventType()}
				reactions[r] = true
				reactions[Reaction{Service: r.Service, Hears: r.Hears, Calls: t.started}] = true
				for _, e := range t.events {
					r.Publishes = e.EventType()
					reactions[r] = true
				}
			}
			return t
		}),
	}
}

// apply hands an input to package saga.
func (s Service[B, W]) apply(book *B, state *saga.State, in input[W]) ([]saga.Event, error) {
	env := saga.Env{Now: Now(), Limits: saga.Limits{Attempts: attempts}, NewReviewID: func() string { return s.Name + "-review" }}
	e := in.what
	switch what := in.what.(type) {
	case begin:
		state.Begin(in.key, env)
		return nil, nil
	case *message:
		e = what.Event
	case ending:
		e = saga.Tried{Attempt: state.Attempt(in.key), Result: what.result, Err: what.err()}
	case saga.Woken:
		env.Now = state.WakeAt
	}
	return s.Rules.Step(book, state, in.key, e, env)
}

// normalize forgets what only counts, paces or explains, so that a call which is
// tried for ever has few states. Of the tries it keeps what the machine asks:
// was there one, is this the first, and how many remain before a review.
func normalize(s saga.State) saga.State {
	used := min(s.Tries-s.Forgiven, attempts)
	if s.ReviewID != "" {
		used, s.ReviewAt = min(s.Tries, attempts), Now()
	}
	if s.Tries = min(s.Tries, attempts); !s.InFlight && used < attempts {
		s.Tries = min(s.Tries, 1)
	}
	s.Forgiven = s.Tries - used
	if !s.DueAt.IsZero() {
		s.DueAt = Now()
	}
	s.KeyEpoch, s.LastError, s.Since = 0, "", time.Time{}
	return s
}

func encode(v any) []byte {
	data, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		panic(fmt.Sprintf("sagatest: %T must be fit for JSON: %v", v, err))
	}
	return data
}
