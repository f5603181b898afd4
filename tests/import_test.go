package tests

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

func TestAnOrderWaitsForAnImportOnlyIfItWouldFail(t *testing.T) {
	t.Parallel()
	s := rig.Start(t, rig.Config{Env: []string{rig.NoRedelivery}})
	inStock := s.NewOrder()
	orderOf := func(sku string) events.Order {
		order := inStock
		order.OrderID, order.Items = s.ID("order"), []events.Item{{SKU: sku, Quantity: 1, UnitPrice: 100}}
		return order
	}
	atTheEnd, inOtherHands, unknown := orderOf("last"), orderOf("withheld"), orderOf("nowhere")
	recounted := inStock.Items[0].SKU
	soldOut := s.NewOrder()

	// Inventory finds the whole import in the stream, and the orders behind it.
	redeliver := s.Withhold(events.StockReceived{SKU: "withheld", Quantity: 1})
	s.Stop(rig.Inventory, 0)
	for i := range 4000 {
		must(t, s.NATS().PublishMsg(s.Structured(s.Envelope(events.StockCounted{SKU: fmt.Sprint("imported-", i), OnHand: 1}))))
	}
	s.Send(events.StockCounted{SKU: recounted, OnHand: 50})
	s.Send(events.StockCounted{SKU: soldOut.Items[0].SKU, OnHand: 0})
	s.Send(events.StockReceived{SKU: "last", Quantity: 1})
	for sku, onHand := range map[string]int64{recounted: 50, soldOut.Items[0].SKU: 0, "last": 1, "withheld": 1} {
		s.ExpectOnHand(sku, onHand)
	}
	for _, order := range []events.Order{inStock, soldOut, inOtherHands, unknown, atTheEnd} {
		s.Place(order)
		s.Await(order.OrderID, "OrderCreated")
	}
	s.Restart(rig.Inventory, 0)

	s.Completed(inStock) // this checks that the count has not overwritten the sale
	reserved, counted := s.Await(inStock.OrderID, "InventoryReserved"), s.AwaitCount(recounted, "StockChanged", 2)
	equal(t, "whether the order was reserved before the import's count was read", reserved.Time.Before(counted.Time), true)
	equal(t, "the reservation's cause", reserved.CausationID, s.Await(inStock.OrderID, "OrderCreated").ID)

	// The others have had their turn before this one, but a receipt is still out.
	s.Completed(atTheEnd)
	never(t, s, inOtherHands.OrderID, "InventoryReservationFailed")
	never(t, s, unknown.OrderID, "InventoryReservationFailed")
	_, err := s.Database(rig.Inventory).Exec(t.Context(), `DELETE FROM saga_states WHERE key = $1`, unknown.OrderID)
	if err == nil || !strings.Contains(err.Error(), "left to a newer replica") {
		t.Errorf("ending the timer as an older replica would gives %v, want a refusal", err)
	}

	redeliver()
	s.Completed(inOtherHands)
	s.Cancelled(soldOut, events.ReasonOutOfStock, events.StepReserve) // it had stock until the import's count
	s.Cancelled(unknown, events.ReasonUnknownSKU, events.StepReserve)
}

func TestOrdersBehindAnImportOutlastAChangeOfReplicas(t *testing.T) {
	t.Parallel()
	s := rig.Start(t, rig.Config{Replicas: 2})
	template := s.NewOrder()
	s.Stop(rig.Inventory, 0)
	s.Stop(rig.Inventory, 1)
	const skus = 4000
	for i := range skus {
		must(t, s.NATS().PublishMsg(s.Structured(s.Envelope(events.StockReceived{SKU: fmt.Sprint("imported-", i), Quantity: 1}))))
	}
	var orders []events.Order
	for i := skus - 1; i > 0; i -= skus / 8 {
		order, sku := template, fmt.Sprint("imported-", i)
		order.OrderID, order.Items = s.ID("order"), []events.Item{{SKU: sku, Quantity: 1, UnitPrice: 100}}
		s.ExpectOnHand(sku, 1)
		s.Place(order)
		s.Await(order.OrderID, "OrderCreated")
		orders = append(orders, order)
	}
	cancelled := orders[0]
	s.Cancel(cancelled.OrderID)
	s.Await(cancelled.OrderID, "OrderCancelling")

	s.Restart(rig.Inventory, 0)
	s.Restart(rig.Inventory, 1)
	s.Restart(rig.Inventory, 0)
	for _, order := range orders[1:] {
		s.Completed(order)
	}
	equal(t, "the cancelled order's outcome", s.Ended(cancelled)[0].Name(), "OrderCancelled")
}
