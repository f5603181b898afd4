package tests

import (
	"strconv"
	"strings"
	"testing"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

func callsMade(record sandbox.Record) (calls []sandbox.Call) {
	for _, request := range record.Requests {
		calls = append(calls, request.Call)
	}
	return calls
}

func TestSavedCardCompletes(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	order.Metadata = map[string]string{"gift": "yes"}
	s.Place(order)
	s.Completed(order)

	id, tea, cup := order.OrderID, order.Items[0].SKU, order.Items[1].SKU
	order.Total = 3700
	equal(t, "OrderCreated", rig.Await[events.OrderCreated](s, id).Order, order)
	record := s.Record(id)
	equal(t, "calls", callsMade(record),
		[]sandbox.Call{sandbox.Prepare, sandbox.Authorize, sandbox.Book, sandbox.Capture, sandbox.Dispatch})
	equal(t, "the intent's metadata", record.Intents[0].Metadata, map[string]string{"order_id": id, "rondo": "rondo"})
	equal(t, "the parcel", record.Bookings[0].Items, []sandbox.Item{
		{SKU: tea, Name: "Sencha", Quantity: 2, WeightGrams: 120},
		{SKU: cup, Name: "Cup", Quantity: 1, WeightGrams: 300},
	})
	equal(t, "its weight", record.Bookings[0].WeightGrams, 540)
}

func TestShopsIntentCompletes(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	order.Payment = s.Checkout(order)
	s.Place(order)
	s.Completed(order)

	equal(t, "provider_ref", rig.Await[events.PaymentAuthorized](s, order.OrderID).ProviderRef, order.Payment.Intent)
	equal(t, "calls", callsMade(s.Record(order.OrderID)),
		[]sandbox.Call{sandbox.Lookup, sandbox.Book, sandbox.Capture, sandbox.Dispatch})
}

func TestZeroTotalNeedsNoPayment(t *testing.T) {
	for name, payment := range map[string]events.Payment{"no card": {}, "a bad card": {Method: sandbox.MethodDeclined}} {
		t.Run(name, func(t *testing.T) {
			s := shared(t)
			order := free(s.NewOrder())
			order.Payment = payment
			s.Place(order)
			s.Completed(order)
			equal(t, "calls", callsMade(s.Record(order.OrderID)), []sandbox.Call{sandbox.Book, sandbox.Dispatch})
		})
	}
}

// free discounts an order to a total of 0.
func free(order events.Order) events.Order {
	order.Adjustments = append(order.Adjustments, events.Adjustment{Label: "voucher", Amount: -rig.Total(order)})
	order.Payment = events.Payment{}
	return order
}

func TestStripeSeesItsOwnUnits(t *testing.T) {
	for currency, want := range map[string]int64{"JPY": 500, "usd": 500, "KWD": 500} {
		t.Run(currency, func(t *testing.T) {
			s := shared(t)
			order := s.NewOrder()
			order.Currency, order.Adjustments = currency, nil
			order.Items = []events.Item{{SKU: order.Items[0].SKU, Quantity: 1, UnitPrice: 500}}
			s.Place(order)
			s.Completed(order)
			equal(t, "amount", s.Record(order.OrderID).Intents[0].Amount, want)
		})
	}
}

func TestJapaneseTextIsKeptWhole(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	order.OrderID, order.Items[0].SKU = s.ID("注文"), s.ID("煎茶１００ｇ")
	order.Items[0].Name = "ｾﾝﾁｬ 🍵 <特上> & \"新茶\""
	order.ShippingAddress = events.Address{
		Name: "𠮷田　花子", Line1: "千代田１−１−１", Line2: strings.Repeat("𠮷野家ビル", 200), City: "千代田区",
		Region: "東京都", PostalCode: "１００－０００１", Country: "JP", Phone: "０３－００００－００００",
	}
	s.Receive(2, order.Items[0].SKU)
	s.Place(order)
	s.Completed(order)

	booking := s.Record(order.OrderID).Bookings[0]
	equal(t, "address", events.Address(booking.Address), order.ShippingAddress)
	equal(t, "item", booking.Items[0].Name, order.Items[0].Name)
}

func TestAnIDIsAnyText(t *testing.T) {
	for name, prefix := range map[string]string{
		"hash": "#1001", "slashes": "2026/12/../7", "query": "a&b=c?d+%41", "wildcards": "a.*.>",
		"spaces": " a b", "line break": "a\r\nb: c", "quotes": `'"\`, "longest": strings.Repeat("𠮷", events.MaxIDLength),
	} {
		t.Run(name, func(t *testing.T) {
			s := shared(t)
			order := s.NewOrder()
			id := []rune(s.ID(prefix))
			order.OrderID = string(id[max(0, len(id)-events.MaxIDLength):])
			order.Items[0].SKU = strings.Replace(order.OrderID, "-", "_", 1)
			s.Receive(2, order.Items[0].SKU)
			// A lost reply makes the id travel in a lookup's URL too.
			s.Fault(sandbox.Fault{OrderID: order.OrderID, Call: sandbox.Book, Kind: sandbox.LoseReply, Times: 1})
			s.Place(order)
			s.Completed(order)
		})
	}
}

func TestLooseSpellingsAreRead(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	order.OrderID = strings.Replace(s.ID("9007199254740993"), "-", "", 1) // past a float's precision
	s.Publish(edited(t, s, order,
		strconv.Quote(order.OrderID), order.OrderID,
		`"JPY"`, `"jpy","total":"3700","gift_wrap":{"colour":null}`,
		`"quantity":2`, `"quantity":"2"`,
		`"country":"JP"`, `"country":"jP"`))
	s.Completed(order)

	order.Total = 3700
	equal(t, "OrderCreated", rig.Await[events.OrderCreated](s, order.OrderID).Order, order)
}

func TestOneSKUOnTwoLinesCompletes(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	order.Items[1].SKU, order.Items[1].Quantity = order.Items[0].SKU, rig.Stocked-order.Items[0].Quantity
	s.Place(order)
	s.Completed(order)
	equal(t, "on hand", s.Stock(order.Items[0].SKU).OnHand, 0)
}
