package model

import (
	"errors"
	"testing"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/lookahead"
	"github.com/rondo-saga/rondo/saga"
	"github.com/rondo-saga/rondo/saga/sagatest"
	"github.com/rondo-saga/rondo/services/inventory"
)

// This model is inventory alone, with an order behind an import. A look may see the order ahead of its turn,
// and it may be cancelled. The import reaches the rules at any moment, as it does through several replicas.

type aheadWorld struct {
	SeenAhead bool // while it was undecided
	WentAhead bool
	State     string
	Answers   int
	Tea       level
}

const aheadOrderUnits = 3

// An importRun has receipts or one count, so that their order does not matter.
type importRun struct {
	before   int64
	receipts []int64
	count    *int64
	noticed  bool // by the replica that reads the order in its turn
}

func (run importRun) check(rules saga.Rules[inventory.Book]) (*sagatest.Report[aheadWorld], error) {
	ahead := lookahead.Order{OrderID: "1", Lines: []events.Line{{SKU: tea, Quantity: aheadOrderUnits}}}
	created := events.OrderCreated{Order: events.Order{OrderID: "1", Items: []events.Item{{SKU: tea, Quantity: aheadOrderUnits}}}}
	after := run.before
	var imported []saga.Event
	for _, units := range run.receipts {
		after, imported = after+units, append(imported, events.StockReceived{SKU: tea, Quantity: units})
	}
	if run.count != nil {
		after, imported = *run.count, append(imported, events.StockCounted{SKU: tea, OnHand: *run.count})
		ahead.Counts = []lookahead.Count{{SKU: tea, Units: after}}
	}
	rules.Hears = append(rules.Hears, ahead.EventType())
	wrap(&rules, func(decide decider[inventory.Book], b *inventory.Book, in saga.Input) saga.Effects {
		b.Importing = run.noticed
		return decide(b, in)
	})

	return sagatest.Check(sagatest.Model[aheadWorld]{
		Services: []sagatest.Participant[aheadWorld]{sagatest.Service[inventory.Book, aheadWorld]{
			Name: "inventory", Rules: rules,
			Watch: func(w *aheadWorld, s sagatest.Step) {
				if _, isAhead := s.Heard.(lookahead.Order); isAhead && w.State == "" {
					w.SeenAhead, w.WentAhead = true, len(s.Published) > 0
				}
			},
			Reveal: func(w *aheadWorld, b *inventory.Book) {
				stock := b.Stock.Get(tea)
				w.State, w.Tea = string(b.Reservations.Get("1").State), level{stock.OnHand, stock.Reserved}
			},
		}},
		Key:      func(saga.Event) string { return "1" },
		Given:    []saga.Event{events.StockCounted{SKU: tea, OnHand: run.before}},
		Early:    imported,
		Once:     saga.Types(events.StockReceived{}, events.StockCounted{}),
		Inputs:   []saga.Event{created},
		Optional: []saga.Event{ahead, events.OrderCancelling{OrderID: "1"}},
		Observe: func(w *aheadWorld, e saga.Event) {
			switch e.(type) {
			case events.InventoryReserved, events.InventoryReservationFailed, events.InventorySkipped:
				w.Answers++
			}
		},
		Promises: []sagatest.Promise[aheadWorld]{
			{Name: refusedOnlyAfter, Holds: func(w aheadWorld) bool {
				knownToBeBehind := w.SeenAhead || run.noticed
				return !knownToBeBehind || w.State != "failed" || after < aheadOrderUnits
			}},
			{Name: aheadOnlyIfSure, Holds: func(w aheadWorld) bool { return !w.WentAhead || after >= aheadOrderUnits }},
			{Name: "an order has one answer", Holds: func(w aheadWorld) bool { return w.Answers <= 1 }},
			{Name: "the stock adds up, and is never oversold", Holds: func(w aheadWorld) bool {
				if w.State == "reserved" {
					return w.Tea.Reserved == aheadOrderUnits && w.Tea.Reserved <= w.Tea.OnHand
				}
				return w.Tea.Reserved == 0
			}},
		},
		Ended: func(w aheadWorld) bool { return w.Answers == 1 },
	})
}

const (
	refusedOnlyAfter = "an order behind an import is refused only if that leaves too little"
	aheadOnlyIfSure  = "an order goes ahead of an import only if that leaves enough"
)

func TestAnOrderBehindAnImportWaitsOnlyForWhatItNeeds(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		what string
		run  importRun
		goal aheadWorld
	}{
		{"a reservation before the import's end", importRun{receipts: []int64{1, 2, 4}}, aheadWorld{true, true, "reserved", 1, level{3, 3}}},
		{"a refusal after it", importRun{receipts: []int64{2}}, aheadWorld{true, false, "failed", 1, level{2, 0}}},
		{"a wait with no look", importRun{receipts: []int64{1, 2}, noticed: true}, aheadWorld{false, false, "reserved", 1, level{3, 3}}},
		{"a reservation before a count", importRun{before: 5, count: new(int64(3))}, aheadWorld{true, true, "reserved", 1, level{5, 3}}},
		{"a refusal after a count", importRun{before: 5, count: new(int64(2))}, aheadWorld{true, false, "failed", 1, level{2, 0}}},
	} {
		report, err := c.run.check(inventory.Rules())
		if err != nil {
			t.Fatal(c.what, err)
		}
		if _, reached := report.Reach(func(w aheadWorld) bool { return w == c.goal }); !reached {
			t.Error("never reached:", c.what)
		}
	}
}

func TestMistakesAboutAnImportAreCaught(t *testing.T) {
	t.Parallel()
	refusesInTurn, overlooksCounts := inventory.Rules(), inventory.Rules()
	wrap(&refusesInTurn, func(decide decider[inventory.Book], b *inventory.Book, in saga.Input) saga.Effects {
		fx := decide(b, in)
		if _, isOrder := in.Event.(events.OrderCreated); isOrder && len(fx.Events) == 0 {
			in.Event = saga.Woken{}
			return decide(b, in)
		}
		return fx
	})
	wrap(&overlooksCounts, func(decide decider[inventory.Book], b *inventory.Book, in saga.Input) saga.Effects {
		if order, isAhead := in.Event.(lookahead.Order); isAhead {
			order.Counts = nil
			in.Event = order
		}
		return decide(b, in)
	})
	for _, c := range []struct {
		rules   saga.Rules[inventory.Book]
		run     importRun
		promise string
	}{
		{refusesInTurn, importRun{receipts: []int64{1, 2}}, refusedOnlyAfter},
		{overlooksCounts, importRun{before: 5, count: new(int64(2))}, aheadOnlyIfSure},
	} {
		_, err := c.run.check(c.rules)
		if violation, caught := errors.AsType[*sagatest.Violation](err); !caught || violation.Promise != c.promise {
			t.Errorf("got %v, want a breach of %q", err, c.promise)
		}
	}
}
