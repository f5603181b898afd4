package console

import (
	"fmt"
	"slices"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/tests/internal/rig"
	"github.com/rondo-saga/rondo/tests/internal/visitor"
)

// A jammed is a delivery of 5 units that inventory could not apply, and now can.
type jammed struct {
	*rig.Stack
	t       *testing.T
	desk    *visitor.Visitor
	sku     string
	message *nats.Msg
	letters []string // one for each time it was sent
}

func jamDelivery(t *testing.T, s *rig.Stack, desk *visitor.Visitor, copies int) jammed {
	j := jammed{Stack: s, t: t, desk: desk, sku: s.ID("sku")}
	j.message = s.Structured(s.Envelope(events.StockReceived{SKU: j.sku, Quantity: 5}))
	s.Exec(rig.Inventory, `ALTER TABLE stock ADD CONSTRAINT jam CHECK (false) NOT VALID`)
	for sent := 1; sent <= copies; sent++ {
		s.Publish(j.message)
		s.Eventually("a dead letter", func() bool { return len(s.DeadLetters(j.message.Data)) == sent })
	}
	s.Exec(rig.Inventory, `ALTER TABLE stock DROP CONSTRAINT jam`)
	for _, letter := range s.DeadLetters(j.message.Data) {
		j.letters = append(j.letters, letter.ID)
		s.Eventually("the console to know of it", func() bool { return s.Count(rig.Console, "problems WHERE id = '"+letter.ID+"'") == 1 })
	}
	return j
}

// holdOpen keeps inventory from closing the letter, so that all that is decided meanwhile finds it open.
func (j jammed) holdOpen(letter string) (release func()) {
	tx, err := j.Database(rig.Inventory).Begin(j.t.Context())
	if err == nil {
		_, err = tx.Exec(j.t.Context(), `SELECT FROM outbox_dead_letters WHERE id = $1 FOR UPDATE`, letter)
	}
	if err != nil {
		j.t.Fatal(err)
	}
	return func() { _ = tx.Rollback(j.t.Context()) }
}

func (j jammed) replay(letter string) {
	j.Send(events.ReplayRequested{Service: rig.Inventory, DeadLetterID: letter, Operator: "ops"})
}

// correct returns the address of its progress.
func (j jammed) correct(letter string, quantity int) string {
	form := fill(j.desk, "/correct?id="+letter, "The note had another number")
	form.Set("message", fmt.Sprintf(`{"sku": %q, "quantity": %d}`, j.sku, quantity))
	return send(j.t, j.desk, "/correct?id="+letter, form)
}

// wantOneOf waits for every decision's answer, checks the stock, and returns it.
func (j jammed) wantOneOf(quantities ...int64) int64 {
	j.t.Helper()
	j.Eventually("the corrections to be answered", func() bool { return j.Count(rig.Console, "actions WHERE verb = 'correct' AND waiting > 0") == 0 })
	j.Eventually("inventory to read every message", func() bool {
		consumer, err := j.JetStream().Consumer(j.t.Context(), rig.StreamName, rig.Inventory)
		return err == nil && consumer.CachedInfo().NumPending == 0 && consumer.CachedInfo().NumAckPending == 0
	})
	onHand := j.Stock(j.sku).OnHand
	if !slices.Contains(quantities, onHand) {
		j.t.Fatalf("%d are on hand, want one of %v", onHand, quantities)
	}
	return onHand
}

func TestOneOfALetterAndItsCorrectionsTakesEffect(t *testing.T) {
	s := start(t, 1)
	desk := signedIn(t, s, "operator")
	run := func(name string, copies int, check func(jammed)) {
		t.Run(name, func(t *testing.T) { check(jamDelivery(t, s.For(t), desk, copies)) })
	}
	resultIf := func(won bool) string {
		if won {
			return "done"
		}
		return "already closed"
	}

	run("while it is replayed", 1, func(j jammed) {
		release := j.holdOpen(j.letters[0])
		j.replay(j.letters[0])
		progress := j.correct(j.letters[0], 7)
		release()
		desk.Await(progress, resultIf(j.wantOneOf(5, 7) == 7))
	})
	run("by two at once", 1, func(j jammed) {
		release := j.holdOpen(j.letters[0])
		seven, eight := j.correct(j.letters[0], 7), j.correct(j.letters[0], 8)
		release()
		onHand := j.wantOneOf(7, 8)
		if seven == eight {
			j.t.Fatal("the second is shown the first's result as their own")
		}
		desk.Await(seven, resultIf(onHand == 7))
		desk.Await(eight, resultIf(onHand == 8))
	})
	run("before its copies", 3, func(j jammed) {
		j.correct(j.letters[0], 7)
		j.wantOneOf(7)
		j.replay(j.letters[1])
		j.Publish(j.message)
		progress := j.correct(j.letters[2], 7)
		j.wantOneOf(7)
		desk.Await(progress, "not corrected")
	})
	run("after a copy", 2, func(j jammed) {
		j.replay(j.letters[0])
		j.Await(j.sku, "StockChanged")
		progress := j.correct(j.letters[1], 7)
		j.wantOneOf(5)
		desk.Await(progress, "not corrected")
	})
	wantRows(t, s, rig.Console, "corrections", 0)
}
