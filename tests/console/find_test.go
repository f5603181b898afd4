package console

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// find uses the box in the header.
func (b tab) find(text string) {
	b.t.Helper()
	b.load(http.StatusOK, chromedp.SendKeys(chromedp.CSS("#find"), text+kb.Enter))
}

// says runs a command, and checks its status and what it prints.
func says(t *testing.T, s *rig.Stack, code int, want string, args ...string) {
	t.Helper()
	if result := s.Rondo(args[0], args[1:]...); result.Code != code || !strings.Contains(result.Out+result.Err, want) {
		t.Errorf("%q gives %+v, want the status %d and %q", args, result, code, want)
	}
}

func findACustomer(t *testing.T, s *rig.Stack, b tab) {
	order, rejected := s.NewOrder(), s.NewOrder()
	order.OrderID, order.ShippingAddress.Name, order.ShippingAddress.Phone = "#770001-winter", "林 ケイコ", "090-1234-5678"
	order.Customer.Email, order.ShippingAddress.PostalCode = "keiko.hayashi@example.com", "604-8571"
	order.Metadata = map[string]string{"gift card": "GC-5521"}
	rejected.Customer.Name, rejected.Currency = "Erika Mustermann", "???"
	s.Place(order)
	s.Place(rejected)
	s.Publish(&nats.Msg{Subject: events.OrderRequested{}.EventType(), Data: []byte(`{"customer": {"name": "Nora Lost"}, "items": [`)})
	s.Completed(order)
	for status, id := range map[string]string{"completed": order.OrderID, "rejected": rejected.OrderID} {
		b.open(http.StatusOK, "/orders?status="+status)
		b.see(s, "#orders", id)
	}

	for _, text := range []string{"林ｹｲｺ", "+81 90 1234 5678", "７７０００１", "#770001", "O.HAYASHI@", "6048571", "gc 5521"} {
		b.find(text)
		b.see(s, "h1", order.OrderID)
	}
	b.find("musterm")
	b.see(s, "h1", rejected.OrderID, "rejected")
	b.see(s, "#faults", "currency must be")
	b.see(s, "#details", "Erika Mustermann")
	b.look("rejected")
	b.find("nora")
	b.see(s, "#orders", "A request that matches became a dead letter")
	b.look("letter-found")
	b.follow("#orders .notice a")
	b.see(s, "#letter", "Nora Lost")
	b.look("letter")

	today := time.Now().UTC()
	says(t, s, 0, `"order_id":"#770001-winter"`, "orders", "09012345678", "--status", "completed", "--to", today.AddDate(0, 0, 1).Format(time.DateOnly), "--json")
	says(t, s, 0, "No order matches", "orders", "林", "--to", today.AddDate(0, 0, -2).Format(time.DateOnly))
	says(t, s, 0, "dead letter", "orders", "Nora")
	says(t, s, 0, order.OrderID, "order", "#770001-w")
	says(t, s, 3, "there is no order", "order", "#77")
	says(t, s, 0, order.Items[1].SKU, "stock")
}

func pageThroughTheOrders(_ *testing.T, s *rig.Stack, b tab) {
	// One more than a page holds, each dearer than the last. Their SKU is unknown, so they end at once.
	order := s.NewOrder()
	order.Customer.ID, order.Adjustments = "wholesaler", nil
	for n := range int64(51) {
		order.OrderID, order.Items = s.ID("bulk"), []events.Item{{SKU: "discontinued", Quantity: 1, UnitPrice: 1000 + n}}
		s.Place(order)
	}
	s.Finished(order.OrderID, events.StatusCancelled)
	b.open(http.StatusOK, "/orders?q=wholesaler&status=cancelled")
	b.see(s, "#tally", "51 orders")

	b.choose("sort", "largest")
	b.choose("from", time.Now().UTC().AddDate(0, 0, -1).Format(time.DateOnly))
	b.submit(http.StatusOK)
	b.see(s, "#orders tbody tr", "¥1,050")
	b.follow("[rel=next]")
	b.see(s, "#orders tbody tr", "¥1,000")
	b.look("second-page")
	b.follow("[rel=prev]")
	b.see(s, "#orders tbody tr", "¥1,050")
	b.follow("#orders a.row")
	b.see(s, "h1", order.OrderID, "cancelled")
	b.look("cancelled")

	b.open(http.StatusOK, "/orders?q=wholesaler")
	b.choose("to", time.Now().UTC().AddDate(0, 0, -2).Format(time.DateOnly))
	b.submit(http.StatusOK)
	b.see(s, "#orders", "No order matches")
	b.look("no-match")
}

// choose sets a menu or a date, which keys do differently in every locale.
func (b tab) choose(name, value string) {
	b.t.Helper()
	evaluate[string](b, fmt.Sprintf(`document.querySelector("main [name=%s]").value = %q`, name, value))
}

func missAnErasedCustomer(_ *testing.T, s *rig.Stack, b tab) {
	order := s.NewOrder()
	order.ShippingAddress.Name = "Olga Longgone"
	s.Place(order)
	s.AwaitCount(order.OrderID, "MailSent", 2)
	b.open(http.StatusOK, orderPage(order.OrderID))
	b.see(s, "#mails", "dispatched")
	b.find("longgone")
	b.see(s, "h1", order.OrderID)

	// The console looks for what to erase as it starts.
	s.Stop(rig.Console, 0)
	s.Exec(rig.Console, `UPDATE orders SET placed_at = placed_at - interval '60 days' WHERE order_id = $1`, order.OrderID)
	s.Restart(rig.Console, 0)
	b.open(http.StatusOK, orderPage(order.OrderID))
	b.see(s, "#details", "Personal data has been erased")
	b.look("erased")
	b.find("longgone")
	b.see(s, "#orders", "No order matches", "Personal data has been erased")
	b.look("erased-search")
}

func readTheLog(t *testing.T, s *rig.Stack, b tab) {
	// Two commands, each of which acts twice.
	file := filepath.Join(t.TempDir(), "delivery.csv")
	b.must(os.WriteFile(file, []byte("sku,quantity\nmatcha,5\nmatcha,7\n"), 0o600))
	says(t, s, 0, "", "publish", "StockReceived", file, "--wait", "--operator", "storeman", "--note", "delivery\n4711")
	retry := []string{"reviews", "retry", "--operator", "storeman", "--note", "Stripe is back"}
	for _, order := range []events.Order{s.NewOrder(), s.NewOrder()} {
		lift := failVoid(s, order)
		id := s.Opened(order.OrderID, 1).ReviewID
		retry = append(retry, id[:len(id)-4])
		lift()
	}
	says(t, s, 1, "give more of it", "reviews", "retry", "payment-")
	says(t, s, 0, "applied", retry...)

	b.open(http.StatusOK, "/audit")
	b.submit(http.StatusOK, "[name=who]", "storeman")
	b.see(s, "#audit", "2 reviews", "2 changes", "delivery 4711", "2 done")
	s.Eventually("both commands to be done", func() bool { return s.Count(rig.Console, "actions WHERE operator = 'storeman' AND waiting = 0") == 2 })
	b.look("audit-filtered")
	file = b.download(`document.querySelector("a[download]").href`)
	if strings.Count(file, "\r\n") != 5 || !strings.Contains(file, `"storeman","receive_stock",,"7 × matcha","done","delivery 4711"`) {
		t.Errorf("the log's export is %q", file)
	}
	b.follow("#audit a.row")
	b.look("action")

	for filter, want := range map[string]string{
		"action=sign_in": "desk", "action=add_user": "desk, operator", "who=storeman&action=sign_in": "No entry matches", "to=2020-01-01": "No entry matches",
	} {
		b.open(http.StatusOK, "/audit?"+filter)
		b.see(s, "#audit", want)
	}
}

func reconcileAndCloseACase(t *testing.T, s *rig.Stack, b tab) {
	order := s.NewOrder()
	s.Place(order)
	s.Completed(order)
	b.open(http.StatusOK, "/cases")
	b.follow("#reconciliation button")
	b.see(s, "#reconciliation", "payment", "inventory", "delivery")
	b.open(http.StatusOK, "/audit?action=reconcile")
	b.see(s, "#audit tbody tr", "desk", "done")

	s.Send(events.ShipmentReported{OrderID: order.OrderID, ShipmentID: "box-1", Status: events.ShipmentLost})
	id := rig.Await[events.CaseOpened](s, order.OrderID).CaseID
	says(t, s, 0, id, "cases", "show", id[:len(id)-4])
	b.begin(s, order.OrderID, "close")
	b.see(s, ".targets", "¥3,700", "山田 花子")
	b.look("close-case")
	b.confirm(s, "sent again", "done")
	b.open(http.StatusOK, "/cases")
	b.follow(`a[href="/closed-cases"]`)
	b.see(s, "#closed tbody tr", "shipment lost", order.OrderID, "desk", "sent again")
	b.look("closed")
}
