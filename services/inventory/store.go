package inventory

import (
	"context"
	"errors"
	"slices"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/outbox"
	"github.com/rondo-saga/rondo/saga"
)

var (
	reservations = saga.NewTable[reservation]("reservations", "order_id")
	stocks       = saga.NewTable[stock]("stock", "sku")
)

type store struct{}

// Load reads the batch's reservations, then locks every SKU that it may touch.
func (store) Load(ctx context.Context, tx *outbox.Tx, messages []outbox.Message) (*Book, error) {
	held, err := reservations.Load(ctx, tx, messages)
	if err != nil {
		return nil, err
	}
	var skus, stocked []string
	for _, m := range messages {
		switch e := m.Data.(type) {
		case events.StockReceived:
			stocked = append(stocked, e.SKU)
		case events.StockCounted:
			stocked = append(stocked, e.SKU)
		case events.StockChanged:
			stocked = append(stocked, e.SKU)
		case events.InventoryReserved:
			skus = appendSKUs(skus, e.Items)
		case events.InventoryCommitted:
			skus = appendSKUs(skus, e.Items)
		case events.OrderCreated:
			for _, item := range e.Items {
				skus = append(skus, item.SKU)
			}
		default:
			skus = appendSKUs(skus, held.Get(m.Key).Lines)
		}
	}
	skus = append(skus, stocked...)
	slices.Sort(skus)
	levels, err := stocks.LoadShared(ctx, tx, slices.Compact(skus), stocked)
	if err != nil {
		return nil, err
	}
	return &Book{Reservations: *held, Stock: *levels}, nil
}

func appendSKUs(skus []string, lines []events.Line) []string {
	for _, line := range lines {
		skus = append(skus, line.SKU)
	}
	return skus
}

func (store) Save(tx *outbox.Tx, b *Book) error {
	return errors.Join(reservations.Save(tx, &b.Reservations), stocks.Save(tx, &b.Stock))
}
