package outbox_test

import (
	"context"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rondo-saga/rondo/internal/envelope"
	"github.com/rondo-saga/rondo/outbox"
)

func TestAnEventCarriesItsCause(t *testing.T) {
	const trace = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01"
	r := newRig(t)
	r.start()
	m := raw(writtenType, "request-1", `{"text":"a"}`)
	m.Header = map[string][]string{"traceparent": {trace}}
	r.send(m)

	e := r.published(notedType)[0]
	if e.Source() != "/toy/diary" || e.Subject() != "a" || envelope.Extension(e, envelope.CorrelationID) != "a" ||
		envelope.Extension(e, envelope.CausationID) != "request-1" || envelope.Extension(e, envelope.TraceParent) != trace {
		t.Errorf("got %v", e)
	}
}

func TestTwoNodesOpenAnEmptyDatabaseTogether(t *testing.T) {
	r := newRig(t)
	var nodes [2]*outbox.Node
	opened := make(chan error)
	for i := range nodes {
		go func() {
			var err error
			nodes[i], err = outbox.Open(t.Context(), r.config())
			opened <- err
		}()
	}
	r.must(receive(t, opened))
	r.must(receive(t, opened))
	r.run(nodes[0], r.diary)
	r.run(nodes[1], r.diary)

	texts, messages := notes(50)
	for _, m := range messages {
		r.publish(m, m)
	}
	r.awaitAcks()
	r.expect(`SELECT count(*)::text FROM notes`, "50")
	r.expectNoted(texts...)
	r.expectDeadLetters()
}

func TestABadMigrationIsNoOutage(t *testing.T) {
	r := newRig(t)
	node := r.open()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for _, file := range []string{"-- +goose Up\nCREATE TABEL t ();", "CREATE TABLE t ();", "-- +goose Up\nCREATE TABLE t ()"} {
		err := node.Migrate(ctx, "toy", fstest.MapFS{"migrations/001_toy.sql": {Data: []byte(file)}})
		if err == nil || !strings.HasPrefix(err.Error(), "migrate toy: ") {
			t.Errorf("%q: got %v", file, err)
		}
	}
}

func TestADrainLosesNothing(t *testing.T) {
	r := newRig(t)
	node := r.open()
	drain := r.run(node, r.diary, func(ctx context.Context) {
		<-ctx.Done()
		r.diary.release <- struct{}{}
		if err := node.Submit(outbox.Message{Key: "last word", Data: written{}}); err != nil {
			t.Error(err)
		}
	})
	texts, messages := notes(300)
	r.queueUp(messages...)
	drain()

	texts = append(texts, "last word")
	r.expectNotes(texts...)
	r.expectNoted(texts...)
	r.awaitAcks()
	if node.Ready(t.Context()) == nil {
		t.Error("a drained node is ready")
	}
}
