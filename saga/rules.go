package saga

import (
	"time"

	"github.com/rondo-saga/rondo/outbox"
)

// An Event is something that a participant hears or publishes.
type Event = outbox.Event

// Rules are a participant's decisions. B is its book: the rows that a batch of
// inputs works on, most simply a [Rows].
type Rules[B any] struct {
	// Hears lists the event types that Decide is given.
	Hears []string
	// Calls lists the calls that Decide may start.
	Calls []CallSpec
	// Decide updates the book and says what is to happen. It must be pure: no I/O,
	// clock or randomness. Events come in any order, and the same news may come
	// twice under different ids.
	Decide func(book *B, in Input) Effects
}

// A CallSpec describes one kind of call to the provider.
type CallSpec struct {
	Name string
	// Urgent calls go first when the provider cannot keep up.
	Urgent bool
	// MustSucceed marks a call that the rules cannot do without, such as a
	// compensation. They are never given its refusal: the call stays open.
	MustSucceed bool
}

// An Input is one thing that has happened to one instance of the saga.
type Input struct {
	// Key names the instance: an order's id, say.
	Key string
	// Event is an event that was heard, a [Result] or an [Unknown].
	Event Event
	// Call is the instance's open call. After a Result there is none.
	Call Progress
	Now  time.Time
}

// Progress says how far a call has come. It is zero if there is no open call.
type Progress struct {
	Name string
	// Tried means that the provider may have acted, or may still.
	Tried bool
	// InFlight means that a try is running. Its end will be an input, and until
	// then the call can be neither replaced nor dropped.
	InFlight bool
}

// A Result ends a call: it is done, or the provider has refused it.
type Result struct {
	// Call is the call's name. A [Provider] need not set it.
	Call    string
	Refused bool
	// Ref is the provider's id for what the call made or changed.
	Ref string
	// Code is the provider's reason for a refusal, or says which way a call was done.
	Code string
	// Detail is whatever else the rules need, such as a tracking number.
	Detail  string
	Message string
}

// Unknown says that a try has ended without a result. The call stays open, and
// is tried again unless the rules replace or drop it.
type Unknown struct{}

// EventType implements [Event].
func (Result) EventType() string { return "saga.Result" }

// EventType implements [Event].
func (Unknown) EventType() string { return "saga.Unknown" }

// Effects are what a decision asks for. They commit together with the book.
type Effects struct {
	Events []Event
	// Call is started in place of the open call: an instance has one at a time.
	Call *Call
	// DropCall ends the open call without a result.
	DropCall bool
	// Reject makes the input a dead letter. The decision must have changed nothing.
	Reject error
}

// Publish adds an event.
func (fx *Effects) Publish(e Event) { fx.Events = append(fx.Events, e) }

// A Call is a request to the provider. It is recorded before it is made. The same
// name and request for one instance are the same call: they get one idempotency key.
type Call struct {
	Name string
	// Request is stored as JSON, and read back with [Attempt.Decode].
	Request any
}

// Types returns the type of each event, for [Rules.Hears].
func Types(events ...Event) []string {
	types := make([]string, len(events))
	for i, e := range events {
		types[i] = e.EventType()
	}
	return types
}
