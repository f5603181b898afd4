package rig

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
)

// Stocked is how many units of each SKU [Stack.NewOrder] puts in stock.
const Stocked = 10

// NewOrder returns an order that would complete: 3,700 JPY on a good card, for
// two new SKUs that are in stock. It is not placed yet.
func (s *Stack) NewOrder() events.Order {
	s.tb.Helper()
	id, tea, cup := s.ID("order"), s.ID("tea"), s.ID("cup")
	s.Receive(Stocked, tea, cup)
	return events.Order{
		OrderID:  id,
		Currency: "JPY",
		Customer: events.Customer{ID: "c-7", Email: "customer@example.com"},
		Items: []events.Item{
			{SKU: tea, Name: "Sencha", Quantity: 2, UnitPrice: 1200, WeightGrams: 120},
			{SKU: cup, Name: "Cup", Quantity: 1, UnitPrice: 800, WeightGrams: 300},
		},
		Adjustments: []events.Adjustment{{Label: "shipping", Amount: 500}},
		Payment:     events.Payment{Method: sandbox.MethodVisa},
		ShippingAddress: events.Address{
			Name: "山田 花子", Line1: "千代田1-1", City: "千代田区", Region: "東京都", PostalCode: "100-0001", Country: "JP",
		},
	}
}

// Total adds an order up.
func Total(order events.Order) int64 {
	var total int64
	for _, item := range order.Items {
		total += item.Quantity * item.UnitPrice
	}
	for _, adjustment := range order.Adjustments {
		total += adjustment.Amount
	}
	return total
}

// Receive adds to the stock of each SKU, and waits until that has taken effect.
func (s *Stack) Receive(quantity int64, skus ...string) {
	s.tb.Helper()
	before := make([]int, len(skus))
	for i, sku := range skus {
		before[i] = len(s.Events(sku))
		s.Send(events.StockReceived{SKU: sku, Quantity: quantity})
		s.ExpectOnHand(sku, s.onHand[sku]+quantity)
	}
	for i, sku := range skus {
		s.AwaitCount(sku, "StockChanged", before[i]+1)
	}
}

// ExpectOnHand tells the checks about stock that was set other than by [Stack.Receive].
func (s *Stack) ExpectOnHand(sku string, onHand int64) { s.onHand[sku] = onHand }

// Place requests an order, and returns the id of the request.
func (s *Stack) Place(order events.Order) string {
	s.tb.Helper()
	return s.Send(events.OrderRequested{Order: order})
}

// Cancel requests a cancellation, and returns the id of the request.
func (s *Stack) Cancel(orderID string) string {
	s.tb.Helper()
	return s.Send(events.CancellationRequested{OrderID: orderID})
}

// Send publishes an input under a new id, which it returns.
func (s *Stack) Send(input events.Event) string {
	s.tb.Helper()
	envelope := s.Envelope(input)
	s.Publish(s.Structured(envelope))
	return envelope.ID
}

// An Envelope is a CloudEvent as a shop writes it.
type Envelope struct {
	SpecVersion string  `json:"specversion,omitzero"`
	ID          string  `json:"id,omitzero"`
	Source      string  `json:"source,omitzero"`
	Type        string  `json:"type,omitzero"`
	ContentType string  `json:"datacontenttype,omitzero"`
	TraceParent string  `json:"traceparent,omitzero"`
	Data        RawJSON `json:"data,omitzero"`
}

// RawJSON is JSON as text, which tests can edit.
type RawJSON string

// MarshalJSON returns the text.
func (r RawJSON) MarshalJSON() ([]byte, error) { return []byte(r), nil }

// Envelope wraps an input under a new id.
func (s *Stack) Envelope(input events.Event) Envelope {
	s.tb.Helper()
	data, err := json.Marshal(input)
	s.must(err)
	return Envelope{
		SpecVersion: "1.0", ID: fmt.Sprintf("request-%d", lastID.Add(1)), Source: "/shop",
		Type: input.EventType(), Data: RawJSON(data),
	}
}

// Structured returns the message for an envelope in structured mode. It has no
// Nats-Msg-Id, so a repeat is left to Rondo and not dropped by the broker.
func (s *Stack) Structured(envelope Envelope) *nats.Msg {
	s.tb.Helper()
	body, err := json.Marshal(envelope)
	s.must(err)
	return &nats.Msg{Subject: envelope.Type, Data: body}
}

// Publish returns once the stream holds the message, with its place there.
func (s *Stack) Publish(m *nats.Msg) (sequence uint64) {
	s.tb.Helper()
	ctx, cancel := context.WithTimeout(s.tb.Context(), Patience)
	defer cancel()
	ack, err := s.sys.js.PublishMsg(ctx, m)
	s.must(err)
	return ack.Sequence
}
