package console

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

func keepTheStock(t *testing.T, s *rig.Stack, b tab) {
	sku := s.ID("抹茶 #")
	b.open(http.StatusOK, "/stock")
	b.follow(`a[href="/receive"]`)
	b.submit(http.StatusBadRequest, "[name=typed_sku]", sku, "[name=units]", "many", "[name=note]", "Delivery note 12")
	b.lookAt(http.StatusBadRequest, "receive")
	b.submit(http.StatusOK, "[name=units]", "４０")
	b.see(s, "#progress", "done")
	if got := s.Stock(sku); got.Available != 40 {
		t.Errorf("after the receipt, the stock is %+v", got)
	}
	low := "/stock?low=5&sku=" + url.QueryEscape(sku)
	b.open(http.StatusOK, low)
	b.see(s, "#stock", "Nothing is that low")

	b.open(http.StatusOK, "/stock?sku="+url.QueryEscape(sku))
	b.follow(`#stock a[href^="/count"]`)
	b.look("count")
	b.submit(http.StatusOK, "[name=units]", "3", "[name=note]", "Water damage")
	b.see(s, "#progress", "done")
	b.open(http.StatusOK, low)
	b.see(s, "#stock tbody", sku, "low", "3")
	b.look("low")
	b.open(http.StatusOK, "/audit?who=desk")
	b.see(s, "#audit", "Receive stock", "Delivery note 12", "Count stock", "Water damage")
}

func addANoteAndMailAgain(t *testing.T, s *rig.Stack, b tab) {
	order := s.NewOrder()
	order.Customer.Email = s.ID("mailed") + "@example.com"
	s.Place(order)
	s.AwaitCount(order.OrderID, "MailSent", 2)
	b.open(http.StatusOK, orderPage(order.OrderID))
	b.follow(`a[href^="/note"]`)
	b.look("note")
	b.submit(http.StatusOK, "[name=note]", "Rang: <b>no mail</b> has come")
	b.see(s, "#notes", "Rang: <b>no mail</b> has come", "desk")
	b.see(s, "#mails", "completed", "dispatched")
	b.look("noted")

	b.follow(`#mails a[href*="kind=completed"]`)
	b.see(s, "#confirm", order.Customer.Email)
	b.look("mail")
	b.confirm(s, "It went astray", "done")
	mail, err := s.Providers().Mail(t.Context(), order.Customer.Email)
	if err != nil || len(mail) != 3 || strings.Count(mail[0].Subject+mail[1].Subject+mail[2].Subject, "is confirmed") != 2 {
		t.Errorf("the customer has %+v (%v)", mail, err)
	}
	wantRows(t, s, rig.Console, "actions WHERE verb = 'send_mail'", 1)
}

func correctADeadLetter(_ *testing.T, s *rig.Stack, b tab) {
	order := s.NewOrder()
	request := events.OrderRequested{Order: order}
	data, err := json.Marshal(request)
	b.must(err)
	envelope := s.Envelope(request)
	envelope.Data = rig.RawJSON(strings.Replace(string(data), "order_id", "orderId", 1))
	message := s.Structured(envelope)
	s.Publish(message)
	var letter string
	s.Eventually("the console to know of the dead letter", func() bool {
		for _, l := range s.DeadLetters(message.Data) {
			letter = l.ID
		}
		return s.Count(rig.Console, "problems WHERE id = '"+letter+"'") == 1
	})

	b.open(http.StatusOK, "/dead-letter?id="+letter)
	b.follow(`a[href^="/correct"]`)
	b.look("correct")
	b.submit(http.StatusBadRequest, "[name=note]", "The shop misspelt a field")
	b.see(s, ".notice", "refused again", "order_id")
	evaluate[string](b, `{ const m = document.querySelector("[name=message]"); m.value = m.value.replace("orderId", "order_id") }`)
	b.submit(http.StatusOK)
	b.see(s, "#progress", "done")
	s.Completed(order)
	b.open(http.StatusOK, "/dead-letter?id="+letter)
	b.see(s, "h1", "discarded")
	b.open(http.StatusConflict, "/correct?id="+letter)
}

func selectRows(t *testing.T, s *rig.Stack, b tab) {
	tick := func(name, id string) {
		box := fmt.Sprintf(`input[name=%s][value="%s"]`, name, url.QueryEscape(id))
		s.Eventually(box, func() bool { return evaluate[bool](b, fmt.Sprintf(`!!document.querySelector(%q)`, box)) })
		b.do(chromedp.Click(chromedp.CSS(box)))
	}
	orders := []events.Order{s.NewOrder(), s.NewOrder(), s.NewOrder()}
	for i := range orders {
		orders[i].HoldUntil = time.Now().Add(time.Hour)
		s.Place(orders[i])
	}
	b.open(http.StatusOK, "/orders?status=pending")
	tick("pick_order", orders[0].OrderID)
	tick("pick_order", orders[2].OrderID)
	if *screens != "" {
		b.photograph("selected")
	}
	b.follow(`#picked [value=cancel]`)
	b.see(s, "h1", "2 orders")
	b.look("confirm-many")
	b.confirm(s, "Ordered three times", "2 done")
	s.Finished(orders[0].OrderID, events.StatusCancelled)
	s.Finished(orders[2].OrderID, events.StatusCancelled)
	if got := s.Status(orders[1].OrderID).Status; got != events.StatusPending {
		t.Errorf("the order that was not selected is %s", got)
	}

	var letters []string
	for _, body := range []string{"one", "two"} {
		s.Publish(&nats.Msg{Subject: events.StockReceived{}.EventType(), Data: []byte(body)})
		s.Eventually("a dead letter", func() bool { return len(s.DeadLetters([]byte(body))) == 1 })
		letters = append(letters, s.DeadLetters([]byte(body))[0].ID)
	}
	s.Eventually("the console to know of them", func() bool { return s.Count(rig.Console, "problems WHERE id = '"+letters[1]+"'") == 1 })
	var cause string
	b.must(s.Database(rig.Console).QueryRow(t.Context(), `SELECT cause FROM problems WHERE id = $1`, letters[1]).Scan(&cause))
	b.open(http.StatusOK, "/dead-letters?"+url.Values{"service": {rig.Inventory}, "topic": {events.StockReceived{}.EventType()}, "cause": {cause}}.Encode())
	b.look("letter-group")
	tick("pick", letters[1])
	b.follow(`#picked [value=discard]`)
	b.confirm(s, "A test of the shop's", "done")
	wantRows(t, s, rig.Inventory, "outbox_dead_letters WHERE closed_at IS NULL AND id::text IN ('"+strings.Join(letters, "', '")+"')", 1)
}

func seeWhatMatters(t *testing.T, s *rig.Stack, b tab) {
	paid, held, declined := s.NewOrder(), s.NewOrder(), s.NewOrder()
	paid.Currency, held.HoldUntil, declined.Payment.Method = "EUR", time.Now().Add(time.Hour), sandbox.MethodDeclined
	s.Place(paid)
	s.Place(held)
	s.Completed(paid)
	s.Await(held.OrderID, "InventoryReserved")
	b.open(http.StatusOK, "/")
	b.see(s, "#takings", "€37.00")
	b.see(s, "#checkout", "median")
	b.see(s, ".plot .scale", "0")
	b.see(s, ".plot .axis", ":")
	b.see(s, "#services", "payment", "answers", "not running")

	rejected := declined
	rejected.Currency = "???"
	for range 30 {
		declined.OrderID, rejected.OrderID = s.ID("declined"), s.ID("rejected")
		s.Place(declined)
		s.Place(rejected)
	}
	_, err := s.Providers().OpenDispute(t.Context(), s.Step(rig.Payment, paid.OrderID).ProviderRef, 0)
	b.must(err)
	s.Send(events.ReconciliationRequested{})
	s.Send(events.StockCounted{SKU: held.Items[0].SKU, OnShelf: new(int64(0))})
	b.see(s, "#news", "orders have failed in the last five minutes", "requests have been rejected", "Not yet dealt with", "The shelf lacks units of 1 SKU")
	b.look("news")
	for service, gauge := range map[string]string{rig.Payment: `rondo_reconcile_open_cases_by_kind{kind="disputed",`, rig.Inventory: "rondo_inventory_missing_units{"} {
		if series := gauge + `service="` + service + `"}`; s.Metrics(service, 0)[series] == 0 {
			t.Errorf("%s is 0, so no alert says what the overview does", series)
		}
	}
	b.follow(`#news a[href^="/stock"]`)
	b.see(s, "#stock", held.Items[0].SKU, "missing")
	s.Send(events.StockReceived{SKU: held.Items[0].SKU, Quantity: 10})
	s.Eventually("the shortage to end", func() bool { return s.Count(rig.Console, "shortages") == 0 })
}
