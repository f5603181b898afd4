// Package tests checks Rondo from the outside: real processes, driven over NATS,
// and judged by their events, their stock and the providers' own records.
package tests

import (
	"reflect"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// shared makes the test parallel and gives it the shared stack.
func shared(t *testing.T) *rig.Stack {
	t.Helper()
	t.Parallel()
	return rig.Shared(t)
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func contains(t *testing.T, what, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Errorf("%s is %q, want it to mention %q", what, got, part)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// never checks that none of the named events has been published about id.
func never(t *testing.T, s *rig.Stack, id string, names ...string) {
	t.Helper()
	if found := s.Events(id).Named(names...); len(found) > 0 {
		t.Errorf("%s has %v", id, found.Names())
	}
}

// neverCalled checks that no provider was asked for any of the calls.
func neverCalled(t *testing.T, s *rig.Stack, orderID string, calls ...sandbox.Call) {
	t.Helper()
	record := s.Record(orderID)
	for _, call := range calls {
		if requests := record.Calls(call); len(requests) > 0 {
			t.Errorf("%s was called: %+v", call, requests)
		}
	}
}

// untouched checks that a request has left no trace in stock or at a provider.
func untouched(t *testing.T, s *rig.Stack, order events.Order) {
	t.Helper()
	s.Settle()
	s.Flow(order.OrderID)
	equal(t, "requests to providers", len(s.Record(order.OrderID).Requests), 0)
	equal(t, "available", s.Stock(order.Items[0].SKU).Available, rig.Stocked)
}

// edited returns the request for an order, with pairs of old and new text
// replaced in its JSON.
func edited(t *testing.T, s *rig.Stack, order events.Order, pairs ...string) *nats.Msg {
	t.Helper()
	envelope := s.Envelope(events.OrderRequested{Order: order})
	data := string(envelope.Data)
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(data, pairs[i]) {
			t.Fatalf("there is no %s in %s", pairs[i], data)
		}
		data = strings.Replace(data, pairs[i], pairs[i+1], 1)
	}
	envelope.Data = rig.RawJSON(data)
	return s.Structured(envelope)
}

// deadLetter publishes m, and checks that it becomes exactly one dead letter:
// stored byte for byte by the service, announced, and naming the cause.
func deadLetter(t *testing.T, s *rig.Stack, m *nats.Msg, service, cause string) {
	t.Helper()
	before := len(s.DeadLetters(m.Data))
	s.Publish(m)
	s.Settle()
	letters := s.DeadLetters(m.Data)[before:]
	if len(letters) != 1 {
		t.Fatalf("got the dead letters %+v, want one", letters)
	}
	letter := letters[0]
	equal(t, "service", letter.Service, service)
	equal(t, "subject", letter.Subject, m.Subject)
	contains(t, "the cause", letter.Error, cause)
	equal(t, "announcement", rig.Await[events.MessageDeadLettered](s, letter.ID),
		events.MessageDeadLettered{Service: service, DeadLetterID: letter.ID, Subject: m.Subject, Error: letter.Error})
}
