package console

import (
	"encoding/csv"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// begin follows the button for a verb on an order's page.
func (b tab) begin(s *rig.Stack, orderID, verb string) {
	b.t.Helper()
	b.open(http.StatusOK, orderPage(orderID))
	b.see(s, "#details", "Ship to") // the page may have the order service's word before the console has any event
	button := `a[href*="verb=` + verb + `"]`
	s.Eventually(button, func() bool { return evaluate[bool](b, `!!document.querySelector(`+strconv.Quote(button)+`)`) })
	b.follow(button)
}

// submit types into a page's fields, given as pairs of a selector and a text, and sends its form.
func (b tab) submit(status int64, pairs ...string) {
	b.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		evaluate[string](b, `document.querySelector(`+strconv.Quote(pairs[i])+`).value = ""`)
		b.do(chromedp.SendKeys(chromedp.CSS(pairs[i]), pairs[i+1]))
	}
	b.load(status, chromedp.Click(chromedp.CSS("main form button")))
}

// confirm gives the reason, and waits for the result.
func (b tab) confirm(s *rig.Stack, why, result string) {
	b.t.Helper()
	b.submit(http.StatusOK, "[name=note]", why)
	b.see(s, "#progress", result)
}

// exported returns an order's lines in today's export, each by its headings.
func exported(t *testing.T, s *rig.Stack, orderID string, flags ...string) (lines []map[string]string) {
	t.Helper()
	from, to := time.Now().AddDate(0, 0, -1).Format(time.DateOnly), time.Now().AddDate(0, 0, 1).Format(time.DateOnly)
	result := rig.Rondo(t, append([]string{"export", "--from", from, "--to", to, "--database-url", s.DatabaseURL(rig.Console)}, flags...)...)
	records, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(result.Out, "\uFEFF"))).ReadAll()
	if result.Code != 0 || err != nil {
		t.Fatal(result, err)
	}
	for _, record := range records[1:] {
		if record[0] == orderID {
			line := map[string]string{}
			for i, heading := range records[0] {
				line[heading] = record[i]
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// wantMovements also holds the sum of those through Stripe to what Stripe has.
func wantMovements(t *testing.T, s *rig.Stack, orderID, want string) {
	t.Helper()
	var lines []map[string]string
	s.Eventually("the console to hear of "+want, func() bool {
		lines = exported(t, s, orderID, "--movements")
		return len(lines) > strings.Count(want, ",")
	})
	var got []string
	var sum int64
	for _, line := range lines {
		got = append(got, line["kind"]+" "+line["amount"])
		if amount, _ := strconv.ParseInt(line["amount"], 10, 64); line["through"] == "stripe" {
			sum += amount
		}
	}
	money := s.Record(orderID).Money()
	if strings.Join(got, ", ") != want || sum != money.Captured-money.Refunded-money.ChargedBack {
		t.Errorf("the movements are %q, want %q, and Stripe has %+v", got, want, money)
	}
}

func refundAndTakeBack(t *testing.T, s *rig.Stack, b tab) {
	order := s.NewOrder()
	tea := order.Items[0].SKU
	s.Place(order)
	s.Completed(order)
	s.Send(events.ShipmentReported{OrderID: order.OrderID, ShipmentID: "box-1", Status: events.ShipmentDelivered, TrackingNumber: "4711-0815", Carrier: "Yamato"})

	b.begin(s, order.OrderID, "refund")
	b.see(s, "#confirm", "¥2,400", "Left to refund\n¥3,700")
	b.submit(http.StatusBadRequest, "[name=amount]", "12,00")
	b.submit(http.StatusOK, "[name=amount]", "1,200")
	b.see(s, "#confirm", "Refund: ¥1,200", "山田 花子", order.Customer.Email)
	b.look("refund-confirm")
	b.confirm(s, "one tin was dented", "done")

	b.begin(s, order.OrderID, "refund")
	b.see(s, "#confirm", "Left to refund\n¥2,500")
	b.look("refund")
	b.submit(http.StatusOK, "[name=amount]", "2501")
	b.confirm(s, "too much", "refused")
	b.see(s, "#action", "exceeds remaining")
	b.look("action-refused")

	b.begin(s, order.OrderID, "return")
	b.look("return")
	b.submit(http.StatusOK, `[name^=restock]`, "1", `[name^=scrap]`, "1")
	b.see(s, "h1", "1 × "+tea+" back on sale, 1 × "+tea+" not for sale")
	b.confirm(s, "both came back", "done")
	if got := s.Stock(tea).OnHand; got != rig.Stocked-1 {
		t.Errorf("%d are on hand, want %d", got, rig.Stocked-1)
	}

	// The bank takes a part back, and the refund fails after all.
	record := s.Record(order.OrderID)
	b.must(s.Providers().FailRefund(t.Context(), record.Refunds[0].ID))
	b.open(http.StatusOK, "/cases")
	b.follow("#reconciliation button")
	s.Await(order.OrderID, "RefundFailed")
	dispute, err := s.Providers().OpenDispute(t.Context(), record.Intents[0].ID, 800)
	b.must(err)
	b.must(s.Providers().LoseDispute(t.Context(), dispute))
	b.follow("#reconciliation button")

	b.open(http.StatusOK, orderPage(order.OrderID))
	b.see(s, "#money", "failed", "dispute lost", "¥2,900")
	b.see(s, "#goods", "delivered", "4711-0815", "Not for sale: 1 × "+tea)
	b.see(s, "#refusals", "exceeds remaining")
	b.see(s, "#decisions", "one tin was dented", "both came back", "desk")
	b.look("after")
	wantMovements(t, s, order.OrderID, "capture 3700, refund -1200, refund_failed 1200, dispute -800")
}

func withdraw(t *testing.T, s *rig.Stack, b tab) {
	stopped, gone := s.NewOrder(), s.NewOrder()
	for _, order := range []events.Order{stopped, gone} {
		s.Place(order)
		s.Completed(order)
	}
	s.Depart(gone.OrderID)

	b.begin(s, gone.OrderID, "withdraw")
	b.confirm(s, "changed her mind", "refused")
	b.see(s, "#action", "already shipped")

	b.begin(s, stopped.OrderID, "withdraw")
	b.see(s, "#confirm", "Withdraw: ¥3,700", "山田 花子")
	b.confirm(s, "changed her mind", "done")
	b.follow("#action a.row")
	b.see(s, "h1", "withdrawn", "¥3,700 refunded")
	b.look("withdrawn")
	wantMovements(t, s, stopped.OrderID, "capture 3700, refund -3700")
	wantMovements(t, s, gone.OrderID, "capture 3700")
	if got := s.Stock(stopped.Items[0].SKU).OnHand; got != rig.Stocked {
		t.Errorf("%d are on hand, want all %d", got, rig.Stocked)
	}
}

func recordPayments(t *testing.T, s *rig.Stack, b tab) {
	payBy := time.Now().Add(72 * time.Hour).UTC().Truncate(time.Second)
	transfer, cash, late := s.NewOrder(), s.NewOrder(), s.NewOrder()
	transfer.Payment, cash.Payment, late.Payment = events.Payment{PayBy: payBy}, events.Payment{OnDelivery: true}, events.Payment{PayBy: payBy}
	s.Place(transfer)
	s.Place(cash)

	b.open(http.StatusOK, "/orders")
	b.follow(`a[href*="need=unpaid"]`)
	b.see(s, "#tally", "2 orders", "¥7,400")
	b.see(s, "#orders tbody tr", transfer.OrderID, "山田 花子", "until "+payBy.Format(time.DateTime))
	b.look("unpaid")
	if line := exported(t, s, cash.OrderID)[0]; line["owed"] != "3700" || line["charged"] != "0" {
		t.Errorf("the accounts have %v", line)
	}

	b.open(http.StatusOK, orderPage(transfer.OrderID))
	b.see(s, "#details", "Pay by", "Deadline")
	b.see(s, "#steps li:nth-child(2)", "Payment", "Last event", "UTC")
	b.look("waiting")
	b.begin(s, transfer.OrderID, "transfer")
	b.look("transfer")
	b.submit(http.StatusOK, "[name=reference]", "line 16", "[name=amount]", "3000")
	b.confirm(s, "on the statement", "refused")
	b.see(s, "#action", "amount differs")
	for _, order := range []events.Order{transfer, cash} {
		b.begin(s, order.OrderID, "transfer")
		b.submit(http.StatusOK, "[name=reference]", "line 17", "[name=amount]", "3700")
		b.see(s, "#confirm", "Record a transfer: ¥3,700", "line 17", "山田 花子")
		b.confirm(s, "on the statement", "done")
	}
	b.open(http.StatusOK, orderPage(transfer.OrderID))
	b.see(s, "h1", "completed")
	b.open(http.StatusOK, "/orders?need=unpaid")
	b.see(s, "#orders", "No order matches")
	wantMovements(t, s, transfer.OrderID, "transfer 3700")
	wantMovements(t, s, cash.OrderID, "collection 3700")

	// The customer pays at the shop's counter after the order was cancelled.
	s.Place(late)
	s.Await(late.OrderID, "PaymentAwaited")
	s.Cancel(late.OrderID)
	s.Await(late.OrderID, "OrderCancelled")
	intent := s.Waiting(late, sandbox.WayRedirect)
	s.Pay(intent)
	s.Send(events.PaymentReported{OrderID: late.OrderID, Intent: intent})
	b.open(http.StatusOK, orderPage(late.OrderID))
	b.see(s, "#money", "A late payment, given back")
	wantMovements(t, s, late.OrderID, "late_payment 3700, late_refund -3700")
}
