package saga

import (
	"fmt"
	"reflect"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/go-json-experiment/json"
)

// Decoder returns a [Participant.Decode] for events whose CloudEvents subject
// names their instance, as it does in those that a participant publishes. The data
// is read into a new value like the listed one of its type, and must pass that
// type's method Validate() error, if it has one. Unknown fields are ignored.
//
// Decoder panics if an event is a pointer, or if two have the same type.
func Decoder(events ...Event) func(event.Event) (key string, data Event, err error) {
	types := make(map[string]reflect.Type, len(events))
	for _, e := range events {
		t := reflect.TypeOf(e)
		if t.Kind() == reflect.Pointer {
			panic(fmt.Sprintf("saga: list %s as a value, not a pointer", t.Elem()))
		}
		if other, taken := types[e.EventType()]; taken {
			panic(fmt.Sprintf("saga: %s and %s both have the type %q", other, t, e.EventType()))
		}
		types[e.EventType()] = t
	}

	return func(e event.Event) (string, Event, error) {
		t, listed := types[e.Type()]
		if !listed {
			return "", nil, fmt.Errorf("unknown event type %.200q", e.Type())
		}
		if e.Subject() == "" {
			return "", nil, fmt.Errorf(`%s needs a "subject" that says what it is about`, e.Type())
		}
		target := reflect.New(t)
		err := json.Unmarshal(e.Data(), target.Interface())
		if v, ok := reflect.TypeAssert[interface{ Validate() error }](target); ok && err == nil {
			err = v.Validate()
		}
		if err != nil {
			return e.Subject(), nil, fmt.Errorf("data of %s: %w", e.Type(), err)
		}
		return e.Subject(), target.Elem().Interface().(Event), nil
	}
}
