package reconcile

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

func underLoad(t *testing.T, s *rig.Stack) {
	const rounds, each = 6, 50
	model := s.NewOrder()
	s.Receive(10_000, model.Items[0].SKU, model.Items[1].SKU)
	methods := []string{sandbox.MethodVisa, sandbox.MethodDeclined, sandbox.MethodLostReply, sandbox.MethodCaptureFails, sandbox.MethodRequiresAction, sandbox.MethodVisa, sandbox.MethodVisa}
	codes := []string{"100-0001", sandbox.PostalLostReply, "100-0001", sandbox.PostalOutOfArea, "100-0001"}
	var orders []events.Order
	for round := range rounds {
		wait := s.Begin("reconcile")
		for i := round * each; i < (round+1)*each; i++ {
			o := model
			o.OrderID, o.Payment.Method, o.ShippingAddress.PostalCode = s.ID("load"), methods[i%len(methods)], codes[i%len(codes)]
			s.Place(o)
			if orders = append(orders, o); i%9 == 8 {
				s.Await(orders[i-8].OrderID, "OrderCreated") // or the other replica may take the cancellation first
				s.Cancel(orders[i-8].OrderID)
			}
		}
		wantExit(t, wait(), 0)
		reconcile(t, s, 0)
	}
	s.Ended(orders...)

	lookups := func() (n int) {
		for _, o := range orders {
			n += len(s.Record(o.OrderID).Calls(sandbox.Lookup))
		}
		return n
	}
	before := lookups()
	for _, r := range reconcile(t, s, 0)[:2] {
		if r.Ours <= 100 || r.Theirs < r.Ours || r.Differences != 0 {
			t.Errorf("got %+v, want more than a page and no difference", r)
		}
	}
	if n := lookups() - before; n != 0 {
		t.Errorf("%d orders that agree were looked up one by one", n)
	}
}

func completed(s *rig.Stack) (orderID, intent, booking string) {
	o := s.NewOrder()
	s.Place(o)
	s.Completed(o)
	return o.OrderID, s.Step(rig.Payment, o.OrderID).ProviderRef, s.Step(rig.Delivery, o.OrderID).ProviderRef
}

// refunded cancels an order during its capture.
func refunded(s *rig.Stack, method string) string {
	o := s.NewOrder()
	o.Payment.Method = method
	release := s.Hold(o.OrderID, sandbox.Capture)
	s.Place(o)
	s.AwaitCall(o.OrderID, sandbox.Capture)
	s.Cancel(o.OrderID)
	s.Await(o.OrderID, "DeliveryCancelled")
	release()
	s.Await(o.OrderID, "PaymentRefunded")
	return o.OrderID
}

// reviewed brings an order to a review of the call, which keeps failing.
func reviewed(s *rig.Stack, call sandbox.Call) events.ReviewOpened {
	o := s.NewOrder()
	s.Fault(sandbox.Fault{OrderID: o.OrderID, Call: call, Kind: sandbox.Unavailable})
	if call == sandbox.Void {
		o.ShippingAddress.PostalCode = sandbox.PostalOutOfArea
	}
	if call == sandbox.Cancel {
		o.Payment.Method = sandbox.MethodCaptureFails
	}
	s.Place(o)
	return s.Opened(o.OrderID, 1)
}

func checkout(t *testing.T, s *rig.Stack, orderID, installation string) string {
	t.Helper()
	id, err := s.Providers().Checkout(t.Context(), sandbox.Checkout{OrderID: orderID, Amount: 3700, Currency: "JPY", Installation: installation})
	must(t, err)
	return id
}

func book(t *testing.T, s *rig.Stack, orderID string) string {
	t.Helper()
	id, err := s.Providers().Book(t.Context(), orderID)
	must(t, err)
	return id
}

func nonDifferences(t *testing.T, s *rig.Stack) {
	ctx, providers := t.Context(), s.Providers()
	id, intent, _ := completed(s)
	must(t, providers.RefundIntent(ctx, intent))
	checkout(t, s, id, "another shop")
	checkout(t, s, id, "")
	must(t, providers.CancelBooking(ctx, book(t, s, id)))
	_, intent, _ = completed(s)
	must(t, providers.RefundPart(ctx, intent, 500))
	must(t, providers.CancelIntent(ctx, checkout(t, s, s.ID("gone"), "rondo")))
	paidBack := refunded(s, sandbox.MethodVisa)
	reviewed(s, sandbox.Void)
	reviewed(s, sandbox.Cancel)

	held, mismatched, krona := s.NewOrder(), s.NewOrder(), s.NewOrder()
	held.HoldUntil, krona.Currency = time.Now().Add(time.Hour), "ISK"
	mismatched.Payment = s.Checkout(mismatched)
	mismatched.Adjustments = nil
	for _, o := range []events.Order{held, mismatched, krona} {
		s.Place(o)
	}
	s.Await(held.OrderID, "DeliveryScheduled")
	s.Cancelled(mismatched, events.ReasonIntentMismatch, events.StepAuthorize)
	s.Await(krona.OrderID, "DeliveryDispatched")

	before := len(s.Record(paidBack).Requests)
	if stock := reconcile(t, s, 0)[2]; stock.Theirs != len(held.Items) {
		t.Errorf("inventory reports %+v, want the held order's lines", stock)
	}
	if after := len(s.Record(paidBack).Requests); after != before {
		t.Error("a refunded order was looked up, though the list of refunds explains it")
	}
}

func differences(t *testing.T, s *rig.Stack) {
	ctx, providers := t.Context(), s.Providers()
	want := map[string]string{} // each kind's order or SKU
	decided := func(call sandbox.Call, decision string) events.ReviewOpened {
		review := reviewed(s, call)
		s.Decide(review, decision)
		return review
	}
	byHand := func(kind string, call sandbox.Call) (ref string) {
		review := decided(call, events.DecisionSucceeded)
		want[kind] = review.OrderID
		return review.ProviderRef
	}
	byHand(events.CaseStillHeld, sandbox.Void)
	must(t, providers.CaptureIntent(ctx, byHand(events.CaseStillCaptured, sandbox.Void)))
	byHand(events.CaseStillBooked, sandbox.Cancel)
	must(t, providers.DispatchBooking(ctx, byHand(events.CaseWronglyDispatched, sandbox.Cancel)))
	byHand(events.CaseNotDispatched, sandbox.Dispatch)
	must(t, providers.CancelBooking(ctx, byHand(events.CaseBookingCancelled, sandbox.Dispatch)))
	want[events.CaseRefundFailed] = refunded(s, sandbox.MethodRefundFail)
	want[events.CaseLateBooking] = decided(sandbox.Book, events.DecisionFailed).OrderID
	book(t, s, want[events.CaseLateBooking])

	id, _, _ := completed(s)
	want[events.CaseSecondIntent], want[events.CaseSecondBooking] = id, id
	checkout(t, s, id, "rondo")
	book(t, s, id)
	// The oldest is on Stripe's last page.
	var oldest string
	must(t, s.Database(rig.Payment).QueryRow(ctx, `
		UPDATE payments SET amount = amount + 1 WHERE order_id = (SELECT order_id FROM payments WHERE completed ORDER BY created_at LIMIT 1)
		RETURNING order_id`).Scan(&oldest))
	want[events.CaseAmountDiffers] = oldest

	for _, kind := range []string{events.CaseMoneyWithoutOrder, events.CaseBookingWithoutOrder, events.CasePaymentMissing, events.CaseNotCaptured, events.CaseBookingMissing} {
		want[kind] = s.ID("注文")
	}
	checkout(t, s, want[events.CaseMoneyWithoutOrder], "rondo")
	book(t, s, want[events.CaseBookingWithoutOrder])
	const paid = `
		INSERT INTO payments (order_id, state, ordered, reserved, scheduled, completed, undo, amount, currency, method, customer, intent, shop_intent, created_at)
		VALUES ($1, 'captured', true, true, true, true, false, 3700, 'JPY', '', '', $2, true, now() - $3::interval)`
	exec(t, s, rig.Payment, paid, want[events.CasePaymentMissing], "pi_gone", time.Hour)
	exec(t, s, rig.Payment, paid, want[events.CaseNotCaptured], checkout(t, s, want[events.CaseNotCaptured], ""), time.Hour)
	exec(t, s, rig.Payment, paid, "long-ago", "pi_old", 400*time.Hour)
	exec(t, s, rig.Delivery, `INSERT INTO deliveries VALUES ($1, 'dispatched', true, true, true, false, NULL, 'bk_gone', '')`, want[events.CaseBookingMissing])
	want[events.CaseReservedDiffers] = s.ID("drifted")
	s.Receive(5, want[events.CaseReservedDiffers])
	exec(t, s, rig.Inventory, `UPDATE stock SET reserved = 2 WHERE sku = $1`, want[events.CaseReservedDiffers])

	other := s.Begin("reconcile")
	reconcile(t, s, 3)
	wantExit(t, other(), 3)
	got := map[string]string{}
	open := openCases(t, s)
	for _, c := range open {
		got[c.Kind] = cmp.Or(c.OrderID, c.SKU)
		s.Eventually(c.CaseID+" to be announced", func() bool { // the rig's audit allows it only once
			return slices.ContainsFunc(s.Events(c.OrderID), func(e rig.Event) bool {
				opened, _ := e.Data.(events.CaseOpened)
				return opened.CaseID == c.CaseID
			})
		})
	}
	if !maps.Equal(got, want) || len(open) != len(want) {
		t.Fatalf("the cases are %+v\nwant %v", open, want)
	}

	// Only a longer look-back reaches the old order.
	if r := reconcile(t, s, 3, "--since", "all"); r[0].NewCases != 1 || r[1].NewCases+r[2].NewCases != 0 || len(openCases(t, s, "--order", "long-ago")) != 1 {
		t.Errorf("since the beginning: %+v", r)
	}
}

func providerTrouble(t *testing.T, s *rig.Stack) {
	exec(t, s, rig.Delivery, `INSERT INTO deliveries VALUES ('unseen', 'dispatched', true, true, true, false, NULL, 'bk_unseen', '')`)
	lift := s.Fault(sandbox.Fault{Call: sandbox.Lookup, Kind: sandbox.Unavailable})
	if r := reconcile(t, s, 1); !strings.Contains(r[0].Error, "503") || !strings.Contains(r[1].Error, "503") || r[1].NewCases != 0 || r[2].Error != "" {
		t.Errorf("with the providers down: %+v", r)
	}
	lift()

	// The lists belong to no order.
	before := len(s.Record("").Requests)
	must(t, s.Providers().LiftAll(t.Context()))
	s.Eventually("the reviews to close", func() bool { return s.Rondo("reviews").Out == "" })
	s.Fault(sandbox.Fault{Call: sandbox.Lookup, Kind: sandbox.RateLimit, Times: 1, RetryAfter: time.Second})
	if r := reconcile(t, s, 3); r[1].NewCases != 1 {
		t.Errorf("with the providers back: %+v", r)
	}
	requests := s.Record("").Requests[before:]
	again := slices.IndexFunc(requests[1:], func(r sandbox.Request) bool { return r.Digest == requests[0].Digest })
	if requests[0].Status != 429 || again < 0 || requests[again+1].Time.Sub(requests[0].Time) < time.Second {
		t.Errorf("Retry-After was not heeded: %+v", requests)
	}
}

func schedule(t *testing.T, s *rig.Stack) {
	const overdue = `reconcile_schedule WHERE finished_at < now() - interval '6 hours'`
	id := s.ID("stray")
	checkout(t, s, id, "rondo")
	s.Stop(rig.Payment, 1)
	release := s.Hold(id, sandbox.Lookup)
	exec(t, s, rig.Payment, `UPDATE reconcile_schedule SET finished_at = now() - interval '7 hours', failed_at = NULL`)
	s.AwaitCall(id, sandbox.Lookup)
	s.Kill(rig.Payment, 0)
	release()
	if out := wantExit(t, s.Rondo("cases"), 1); s.Count(rig.Payment, overdue) != 1 || strings.Contains(out, "payment-") {
		t.Fatalf("the run that was killed counts as finished, or its service answers: %s", out)
	}
	s.Restart(rig.Payment, 1)
	s.Await(id, "CaseOpened")
	s.Eventually("the run to finish", func() bool { return s.Count(rig.Payment, overdue) == 0 })
}
