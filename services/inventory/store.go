package inventory

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/lookahead"
	"github.com/rondo-saga/rondo/outbox"
	"github.com/rondo-saga/rondo/saga"
)

var (
	reservations = saga.NewTable[reservation]("reservations", "order_id")
	stocks       = saga.NewTable[stock]("stock", "sku")
)

type store struct{ imports *importWatch }

// Load reads the batch's reservations, then locks every SKU that it may touch.
func (s store) Load(ctx context.Context, tx *outbox.Tx, messages []outbox.Message) (*Book, error) {
	importing := s.imports != nil && s.imports.note(messages)
	held, err := reservations.Load(ctx, tx, messages)
	if err != nil {
		return nil, err
	}
	inputs, ordered := stockInputsOf(messages), orderedSKUs(held, messages)
	stocked := slices.Collect(maps.Keys(inputs))
	skus := slices.Clone(stocked)
	for _, ofOrder := range ordered {
		skus = append(skus, ofOrder...)
	}
	slices.Sort(skus)
	levels, err := stocks.LoadShared(ctx, tx, slices.Compact(skus), stocked)
	if err != nil {
		return nil, err
	}

	for _, m := range messages {
		places := placesOf(m, held.Get(m.Key))
		_, isDispatch := m.Data.(events.DeliveryDispatched)
		for _, sku := range ordered[m.Key] {
			for _, place := range places {
				inputs.add(sku, place)
			}
			if isDispatch && (levels.Get(sku).Counted.Shelf || tx.Replaying()) { // see Book.dispatch
				inputs.add(sku, m.Place())
			}
		}
	}
	moves, err := loadMoves(ctx, tx, inputs)
	if err != nil {
		return nil, err
	}
	return &Book{Reservations: *held, Stock: *levels, Moves: moves, Importing: importing}, nil
}

// stockInputsOf gathers the counts and receipts, and the answers to them that a restore recalls.
func stockInputsOf(messages []outbox.Message) earliestInputs {
	inputs := earliestInputs{}
	for _, m := range messages {
		switch e := m.Data.(type) {
		case events.StockReceived:
			inputs.add(e.SKU, m.Place())
		case events.StockCounted:
			inputs.add(e.SKU, m.Place())
		case events.StockChanged:
			inputs.add(e.SKU, m.Place())
		case notedChange:
			inputs.add(e.SKU, e.note.Place)
		}
	}
	return inputs
}

// orderedSKUs returns the SKUs of each order, from its row or from the message that will fill that in.
func orderedSKUs(held *saga.Rows[reservation], messages []outbox.Message) map[string][]string {
	skus := map[string][]string{}
	for _, m := range messages {
		var lines []events.Line
		switch e := m.Data.(type) {
		case events.OrderCreated:
			lines = linesOf(e.Items)
		case lookahead.Order:
			lines = e.Lines
		case events.InventoryReserved:
			lines = e.Items
		case notedSale:
			lines = e.Items
		case events.InventoryCommitted:
			lines = e.Items
		}
		if skus[m.Key] == nil {
			lines = slices.Concat(lines, held.Get(m.Key).Lines)
		}
		for _, line := range lines {
			skus[m.Key] = append(skus[m.Key], line.SKU)
		}
	}
	return skus
}

// placesOf returns the places at which a message may move its order's stock: its own, and those of parked requests.
func placesOf(m outbox.Message, r *reservation) (places []outbox.Place) {
	switch e := m.Data.(type) {
	case events.ShipmentReported, events.ReturnReceived, events.DeliveryStopped:
		places = append(places, m.Place())
	case notedGoods:
		places = append(places, e.note.Place)
	}
	for _, q := range r.Parked {
		places = append(places, q.Place)
	}
	return places
}

func (store) Save(tx *outbox.Tx, b *Book) error {
	saveMoves(tx, b)
	return errors.Join(reservations.Save(tx, &b.Reservations), stocks.Save(tx, &b.Stock))
}
