package tests

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

func TestInvalidOrderIsRejected(t *testing.T) {
	const card = `{"method":"pm_card_visa"}`
	for name, c := range map[string]struct {
		edits          []string
		field, message string
	}{
		"decimal price":     {[]string{`:1200`, `:12.50`}, "items[0].unit_price", "minor units"},
		"round decimal":     {[]string{`:800`, `:12.00`}, "items[1].unit_price", "minor units"},
		"negative price":    {[]string{`:800`, `:-1`}, "items[1].unit_price", "-1"},
		"no quantity":       {[]string{`"quantity":2`, `"quantity":0`}, "items[0].quantity", "0"},
		"too many units":    {[]string{`"quantity":2`, `"quantity":1000001`}, "items[0].quantity", "1000000"},
		"no items":          {[]string{`"items":[`, `"items":[],"other":[`}, "items", "at least one"},
		"too many items":    {[]string{`"items":[`, `"items":[` + strings.Repeat(`{"sku":"a","quantity":1,"unit_price":1},`, 999)}, "items", "1000"},
		"long SKU":          {[]string{`"sku":"`, `"sku":"` + strings.Repeat("茶", 128)}, "items[0].sku", "128"},
		"unknown currency":  {[]string{`"JPY"`, `"YEN"`}, "currency", "YEN"},
		"wrong total":       {[]string{`"JPY"`, `"JPY","total":3699`}, "total", "3700"},
		"negative total":    {[]string{`"amount":500`, `"amount":-3201`}, "total", "negative"},
		"total too high":    {[]string{`:1200`, `:500000000000`}, "total", "1000000000000"},
		"no payment":        {[]string{card, `null`}, "payment", "method"},
		"two payments":      {[]string{card, `{"method":"pm_card_visa","intent":"pi_1"}`}, "payment", "both"},
		"intent for zero":   {[]string{card, `{"intent":"pi_1"}`, `"amount":500`, `"amount":-3200`}, "payment.intent", "0"},
		"no address":        {[]string{`"shipping_address"`, `"address"`}, "shipping_address", "required"},
		"unknown country":   {[]string{`"JP"`, `"Japan"`}, "shipping_address.country", "Japan"},
		"NUL":               {[]string{`山田`, `\u0000`}, "shipping_address.name", "NUL"},
		"wrong type":        {[]string{`"Sencha"`, `["Sencha"]`}, "items[0].name", "string"},
		"metadata not text": {[]string{`"JPY"`, `"JPY","metadata":{"gift":true}`}, "metadata.gift", "string"},
	} {
		t.Run(name, func(t *testing.T) {
			s := shared(t)
			order := s.NewOrder()
			m := edited(t, s, order, c.edits...)
			s.Publish(m)

			rejected := rig.Await[events.OrderRejected](s, order.OrderID)
			if rejected.Reason != "invalid" || len(rejected.Errors) != 1 || rejected.Errors[0].Field != c.field {
				t.Fatalf("got %+v, want one fault in %s", rejected, c.field)
			}
			contains(t, "the message", rejected.Errors[0].Message, c.message)
			untouched(t, s, order)
			equal(t, "dead letters", s.DeadLetters(m.Data), nil)

			// A rejection does not use the id up.
			s.Place(order)
			s.Completed(order)
		})
	}
}

// Shops cut names short by UTF-16 units, which can leave half a character.
func TestHalfACharacterIsRejectedByItsField(t *testing.T) {
	for _, mode := range []string{"structured", "binary"} {
		t.Run(mode, func(t *testing.T) {
			s := shared(t)
			order := s.NewOrder()
			request := s.Envelope(events.OrderRequested{Order: order})
			m := s.Structured(request)
			if mode == "binary" {
				m = binary(request, asIs, asIs)
			}
			m.Data = []byte(strings.Replace(string(m.Data), "山田", `\ud842`, 1))
			s.Publish(m)
			s.Settle()
			if letters := s.DeadLetters(m.Data); len(letters) > 0 {
				t.Fatalf("got the dead letter %+v, want a rejection", letters)
			}
			equal(t, "field", rig.Await[events.OrderRejected](s, order.OrderID).Errors[0].Field, "shipping_address.name")
		})
	}
}

func TestBadMessageIsOneDeadLetter(t *testing.T) {
	// In each body, $ID stands for a new id and $TYPE for the subject.
	event := func(data string) string {
		return `{"specversion":"1.0","id":"$ID","source":"/shop","type":"$TYPE","data":` + data + `}`
	}
	without := func(part string) string { return strings.Replace(event(`{"order_id":"$ID"}`), part, "", 1) }
	const placed, cancelled, received = "shop.OrderRequested", "shop.CancellationRequested", "shop.StockReceived"
	for name, c := range map[string]struct{ subject, body, service, cause string }{
		"empty":              {placed, "", rig.Order, "JSON"},
		"not JSON":           {placed, "order $ID, please", rig.Order, "JSON"},
		"raw bytes":          {placed, "\x00\xff\xfe$ID\x80", rig.Order, "JSON"},
		"cut short":          {placed, event(`{"order_id":"$ID"`), rig.Order, "JSON"},
		"nested deep":        {placed, event(strings.Repeat("[", 100_000)), rig.Order, "depth"},
		"no envelope":        {placed, `{"order_id":"$ID"}`, rig.Order, "specversion"},
		"old specversion":    {cancelled, strings.Replace(without(""), "1.0", "0.3", 1), rig.Order, "specversion"},
		"no id":              {cancelled, without(`"id":"$ID",`), rig.Order, "id"},
		"no source":          {cancelled, without(`"source":"/shop",`), rig.Order, "source"},
		"another type":       {cancelled, strings.Replace(without(""), "$TYPE", "rondo.event."+received, 1), rig.Order, "subject"},
		"data as text":       {cancelled, event(`"{\"order_id\":\"$ID\"}"`), rig.Order, "data"},
		"too large":          {cancelled, event(`{"order_id":"$ID","note":"` + strings.Repeat("x", 256<<10) + `"}`), rig.Order, "256"},
		"unknown name":       {"shop.OrderRequsted", event(`{"order_id":"$ID"}`), rig.Order, "OrderRequsted"},
		"unknown long name":  {"shop.orders.Requested", event(`{"order_id":"$ID"}`), rig.Order, "orders.Requested"},
		"no order id":        {placed, event(`{"currency":"JPY"}`), rig.Order, "order_id"},
		"long order id":      {placed, event(`{"order_id":"` + strings.Repeat("注", 129) + `"}`), rig.Order, "order_id"},
		"NUL in order id":    {placed, event(`{"order_id":"$ID\u0000"}`), rig.Order, "order_id"},
		"cancel nothing":     {cancelled, event(`{}`), rig.Order, "order_id"},
		"stock not JSON":     {received, "more $ID", rig.Inventory, "JSON"},
		"stock without SKU":  {received, event(`{"quantity":1}`), rig.Inventory, "sku"},
		"negative receipt":   {received, event(`{"sku":"$ID","quantity":-1}`), rig.Inventory, "quantity"},
		"fractional count":   {"shop.StockCounted", event(`{"sku":"$ID","on_hand":1.5}`), rig.Inventory, "on_hand"},
		"broken own event":   {"inventory.InventoryReleased", event(`{}`), rig.Order, "order_id"},
		"long Japanese text": {received, event(`{"sku":"$ID","quantity":"` + strings.Repeat("𠮷野", 5000) + `"}`), rig.Inventory, "𠮷野"},
	} {
		t.Run(name, func(t *testing.T) {
			s := shared(t)
			id, subject := s.ID("bad"), "rondo.event."+c.subject
			body := strings.NewReplacer("$ID", id, "$TYPE", subject).Replace(c.body)
			deadLetter(t, s, &nats.Msg{Subject: subject, Data: []byte(body)}, c.service, c.cause)
			equal(t, "events", len(s.Events(id)), 0)
		})
	}
}

func TestBadBinaryMessageIsOneDeadLetter(t *testing.T) {
	s := shared(t)
	request := s.Envelope(events.CancellationRequested{OrderID: s.ID("order")})
	request.ID = ""
	deadLetter(t, s, binary(request, asIs, asIs), rig.Order, "id")
}

// There are more of them than a service holds unacknowledged.
func TestAFloodOfBadMessagesHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	const flood = 2_500
	s := rig.Start(t, rig.Config{})
	order := s.NewOrder()
	for i := range flood {
		must(t, s.NATS().Publish("rondo.event.shop.OrderRequested", []byte("junk "+strconv.Itoa(i))))
	}
	s.Place(order)
	s.Completed(order)
	s.Settle()

	var letters, bodies int
	must(t, s.Database(rig.Order).QueryRow(t.Context(),
		`SELECT count(*), count(DISTINCT body) FROM outbox_dead_letters`).Scan(&letters, &bodies))
	equal(t, "dead letters", fmt.Sprint(letters, bodies), fmt.Sprint(flood, flood))
}
