package inventory

import (
	"slices"
	"testing"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/lookahead"
)

func TestAnOrderAheadIsToldTheLowestCountsBeforeIt(t *testing.T) {
	p := newPreview()
	order := func(want ...lookahead.Count) {
		t.Helper()
		if got := p.order("1", []events.Line{{SKU: "tea", Quantity: 2}}).Counts; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	p.count(events.StockCounted{SKU: "cup", OnHand: 0})
	order()
	p.count(events.StockCounted{SKU: "tea", OnHand: 9})
	order(lookahead.Count{SKU: "tea", Units: 7})
	p.count(events.StockCounted{SKU: "tea", OnHand: 50})
	p.count(events.StockCounted{SKU: "tea", OnShelf: new(int64(20))})
	order(lookahead.Count{SKU: "tea", Units: 7}, lookahead.Count{SKU: "tea", Units: 16, Shelf: true})
	p.count(events.StockCounted{SKU: "tea", OnHand: 6})
	order(lookahead.Count{SKU: "tea", Units: 0}, lookahead.Count{SKU: "tea", Units: 16, Shelf: true})
}
