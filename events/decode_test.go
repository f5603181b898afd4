package events_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/rondo-saga/rondo/events"
)

func TestSmallInputsAccepted(t *testing.T) {
	for _, tc := range []struct {
		data string
		want events.Keyed
	}{
		{`{"order_id":7,"note":"changed my mind"}`, events.CancellationRequested{OrderID: "7", Note: "changed my mind"}},
		{`{"sku":7,"quantity":"1000000000"}`, events.StockReceived{SKU: "7", Quantity: 1e9}},
		{`{"sku":7,"on_hand":1000000000000,"expected_version":null}`, events.StockCounted{SKU: "7", OnHand: 1e12}},
		{`{"sku":7,"on_hand":0,"expected_version":"0"}`, events.StockCounted{SKU: "7", ExpectedVersion: new(int64)}},
	} {
		got, err := events.Decode(tc.want.EventType(), []byte(tc.data))
		if err != nil || !reflect.DeepEqual(got, tc.want) || tc.want.Key() != "7" {
			t.Errorf("%s: got %+v, %v; want %+v with key 7", tc.data, got, err, tc.want)
		}
	}
}

func TestSmallInputsRefused(t *testing.T) {
	for _, tc := range []struct{ name, data, orderID, field, message string }{
		{"CancellationRequested", `{}`, "", "order_id", "is required"},
		{"CancellationRequested", `{"order_id":7,"note":"\u0000"}`, "7", "note", "NUL"},
		{"StockReceived", `{"quantity":1}`, "", "sku", "is required"},
		{"StockReceived", `{"sku":"a"}`, "", "quantity", "is required"},
		{"StockReceived", `{"sku":"a","quantity":0}`, "", "quantity", "from 1 to 1000000000"},
		{"StockReceived", `{"sku":"a","quantity":1000000001}`, "", "quantity", "from 1 to 1000000000"},
		{"StockCounted", `{"on_hand":1}`, "", "sku", "is required"},
		{"StockCounted", `{"sku":"a"}`, "", "on_hand", "is required"},
		{"StockCounted", `{"sku":"a","on_hand":-1}`, "", "on_hand", "from 0 to"},
		{"StockCounted", `{"sku":"a","on_hand":1000000000001}`, "", "on_hand", "from 0 to"},
		{"StockCounted", `{"sku":"a","on_hand":1,"expected_version":9223372036854775808}`, "", "expected_version", "from 0 to"},
	} {
		got := invalid(t, "rondo.event.shop."+tc.name, []byte(tc.data))
		wantOneFault(t, got, tc.field, tc.message)
		if got.OrderID != tc.orderID {
			t.Errorf("%s: OrderID = %q, want %q", tc.data, got.OrderID, tc.orderID)
		}
	}
}

// wantPlainError checks for an error that leads to a dead letter, not a rejection.
func wantPlainError(t *testing.T, eventType, data, message string) {
	t.Helper()
	event, err := events.Decode(eventType, []byte(data))
	_, isInvalid := errors.AsType[*events.InvalidError](err)
	if event != nil || err == nil || isInvalid || !strings.Contains(err.Error(), message) || len(err.Error()) > 1500 {
		t.Errorf("%s %.100s: got a %T and %.2000v, want a short plain error with %q", eventType, data, event, err, message)
	}
}

func TestUnreadableData(t *testing.T) {
	longName := strings.Repeat("名", 10_000)
	for _, eventType := range []string{orderRequested, events.OrderCreated{}.EventType()} {
		for _, data := range []string{``, `null`, `[]`, `7`, `"{}"`, `<xml/>`} {
			wantPlainError(t, eventType, data, "not a JSON object")
		}
		for _, data := range []string{
			`{"order_id":"1"`,
			`{"order_id":"1"} {}`,
			`{"order_id":"1","order_id":"2"}`,
			`{"` + longName + `":1,"` + longName + `":2}`,
			`{"order_id":"1","x":` + strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000) + `}`,
		} {
			wantPlainError(t, eventType, data, "cannot be read")
		}
	}
}

func TestUnknownType(t *testing.T) {
	for _, eventType := range []string{
		"", "OrderRequested", "rondo.event.shop.OrderWanted", "rondo.event.order.OrderRequested",
		"rondo.event.shop.MessageDeadLettered", "rondo.event..MessageDeadLettered",
		"rondo.event.a.b.MessageDeadLettered", "order.MessageDeadLettered",
	} {
		if _, err := events.Decode(eventType, []byte(`{}`)); !errors.Is(err, events.ErrUnknownType) {
			t.Errorf("%q: got %v, want ErrUnknownType", eventType, err)
		}
	}
}

func TestOwnEventsAreChecked(t *testing.T) {
	for _, tc := range []struct{ name, data, message string }{
		{"payment.PaymentCaptured", `{"amount":1}`, "order_id is required"},
		{"payment.PaymentCaptured", `{"order_id":"` + strings.Repeat("a", 129) + `"}`, "order_id must be at most 128"},
		{"payment.PaymentCaptured", `{"order_id":"1","amount":"x"}`, "/amount"},
		{"payment.PaymentFailed", `{"order_id":"\u0000"}`, "NUL"},
		{"payment.PaymentFailed", `{"order_id":"1","reason":"\\\u0000"}`, "NUL"},
		{"payment.PaymentFailed", `{"order_id":"1","message":"` + strings.Repeat("a", events.MaxMessageBytes) + `"}`, "larger than"},
		{"inventory.StockChanged", `{}`, "sku is required"},
		{"order.MessageDeadLettered", `{}`, "dead_letter_id is required"},
	} {
		wantPlainError(t, "rondo.event."+tc.name, tc.data, tc.message)
	}
	for _, tc := range []struct {
		edits   edits
		message string
	}{
		{edits{`"1001"`, `""`}, "order_id is required"},
		{edits{teaLine, ``}, "items must have from 1 to 1000"},
		{edits{teaLine, repeated(teaLine, 1001)}, "items must have from 1 to 1000"},
		{edits{`"tea"`, `""`}, "items[0].sku is required"},
		{edits{`:2,`, `:0,`}, "items[0].quantity must be from 1"},
		{edits{`:2,`, `:1000001,`}, "items[0].quantity must be from 1"},
		{edits{`120}`, `1000000001}`}, "items[0].weight_grams must be from 0"},
		{adding(`"total":-1`), "total must be from 0"},
		{adding(`"total":1000000000001`), "total must be from 0"},
	} {
		wantPlainError(t, "rondo.event.order.OrderCreated", string(tc.edits.apply(t, request)), tc.message)
	}
}

func TestOwnEventsIgnoreUnknownFields(t *testing.T) {
	want := events.PaymentSkipped{OrderID: `\u0000`} // six characters, and no NUL
	if got, err := events.Decode(want.EventType(), []byte(`{"order_id":"\\u0000","new":[1]}`)); err != nil || got != want {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestQueries(t *testing.T) {
	var order events.OrderQuery
	var stock events.StockQuery
	for _, query := range []json.Unmarshaler{&order, &stock} {
		for data, message := range map[string]string{
			`null`:                                  "not a JSON object",
			`{}`:                                    "is required",
			`{"order_id":1.5,"sku":[]}`:             "a string or an integer",
			`{"order_id":"\u0000","sku":"a\u0000"}`: "NUL",
		} {
			if err := json.Unmarshal([]byte(data), query); err == nil || !strings.Contains(err.Error(), message) {
				t.Errorf("%T %s: got %v, want %q", query, data, err, message)
			}
		}
		if err := json.Unmarshal([]byte(`{"order_id":1001,"sku":"茶"}`), query); err != nil {
			t.Errorf("%T: %v", query, err)
		}
	}
	if order.OrderID != "1001" || stock.SKU != "茶" {
		t.Errorf("got %+v and %+v", order, stock)
	}
}

func BenchmarkDecode(b *testing.B) {
	for name, eventType := range map[string]string{"input": orderRequested, "own": events.OrderCreated{}.EventType()} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for data := []byte(request); b.Loop(); {
				if _, err := events.Decode(eventType, data); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
