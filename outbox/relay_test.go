package outbox_test

import (
	"strings"
	"testing"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/jackc/pgx/v5"

	"github.com/rondo-saga/rondo/internal/envelope"
	"github.com/rondo-saga/rondo/outbox"
)

func (r *rig) begin() pgx.Tx {
	r.Helper()
	tx, err := r.db.Begin(r.Context())
	r.must(err)
	r.Cleanup(func() { tx.Rollback(r.Context()) })
	return tx
}

func (r *rig) event(text string) event.Event {
	r.Helper()
	e, err := envelope.New("/app", text, text, noted{text})
	r.must(err)
	return e
}

// add returns an open transaction that has added an event.
func (r *rig) add(text string) pgx.Tx {
	r.Helper()
	tx := r.begin()
	r.must(outbox.Add(r.Context(), tx, r.event(text)))
	return tx
}

func TestTheRelayNeedsNoFastPath(t *testing.T) {
	r := newRig(t)
	node := r.open()
	node.TurnOffFastPath()
	r.run(node, r.diary)
	texts, messages := notes(300) // more than one sweep takes
	r.send(messages...)
	r.expectNoted(texts...)
}

func TestAddFollowsItsTransaction(t *testing.T) {
	r := newRig(t)
	node := r.open()
	r.must(r.add("before the start").Commit(t.Context()))
	r.run(node, nil)
	r.must(r.add("rolled back").Rollback(t.Context()))
	r.must(r.add("committed").Commit(t.Context()))
	r.expectNoted("before the start", "committed")
}

func TestOpenTransactionsSkipAndHoldUpNothing(t *testing.T) {
	r := newRig(t)
	r.run(r.open(), nil)
	_, err := r.begin().Exec(t.Context(), `INSERT INTO notes (text) VALUES ('unrelated')`)
	r.must(err)
	late := r.add("late")
	r.must(r.add("early").Commit(t.Context()))
	r.expectNoted("early")
	r.must(late.Commit(t.Context()))
	r.expectNoted("early", "late")
}

func TestAddTakesAnyJSONContentType(t *testing.T) {
	r := newRig(t)
	r.run(r.open(), nil)
	tx, e := r.begin(), r.event("a")
	e.SetDataContentType("application/vnd.toy+json")
	r.must(outbox.Add(t.Context(), tx, e))
	r.must(tx.Commit(t.Context()))
	r.expectNoted("a")
}

func TestAddRefusesWhatCouldNotBeDelivered(t *testing.T) {
	r := newRig(t)
	r.open()
	tx := r.begin()
	for want, spoil := range map[string]func(*event.Event){
		"id: ":                                  func(e *event.Event) { e.SetID("") },
		"data must be a JSON object":            func(e *event.Event) { e.DataEncoded = []byte(`[]`) },
		`"toy.event.a b" is not a NATS subject`: func(e *event.Event) { e.SetType("toy.event.a b") },
		`"toy.event.*" is not a NATS subject`:   func(e *event.Event) { e.SetType("toy.event.*") },
	} {
		e := r.event("a")
		spoil(&e)
		if err := outbox.Add(t.Context(), tx, e); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	r.must(tx.Commit(t.Context()))
	r.expect(`SELECT subject FROM outbox_events`)
}

func TestPublisherFollowsItsTransaction(t *testing.T) {
	r := newRig(t)
	r.run(r.open(), nil)
	payload := func(text string) *message.Message {
		body, err := envelope.Marshal(r.event(text))
		r.must(err)
		return message.NewMessage(text, body)
	}
	committed, rolledBack := r.begin(), r.begin()
	r.must(outbox.NewPublisher(committed).Publish(notedType, payload("a"), payload("b")))
	r.must(outbox.NewPublisher(rolledBack).Publish(notedType, payload("c")))
	if err := outbox.NewPublisher(committed).Publish(writtenType, payload("d")); err == nil {
		t.Error("a topic that is not the event's type was accepted")
	}
	r.must(rolledBack.Rollback(t.Context()))
	r.must(committed.Commit(t.Context()))
	r.expectNoted("a", "b")
}
