package payment

import (
	"cmp"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/saga"
	"github.com/rondo-saga/rondo/services/internal/wire"
)

// Rules returns the service's decisions.
func Rules() saga.Rules[Book] {
	return saga.Rules[Book]{
		Hears: saga.Types(
			events.OrderCreated{}, events.InventoryReserved{}, events.DeliveryScheduled{}, events.OrderCompleted{},
			events.OrderCancelling{}, events.InventoryReservationFailed{}, events.DeliveryFailed{}, events.DeliveryCancelled{},
			events.DeliveryCompensationFailed{}, events.ReviewResolved{},
		),
		Calls: []saga.CallSpec{
			{Name: prepare},
			{Name: authorize},
			{Name: capture, Urgent: true},
			{Name: void, Urgent: true, MustSucceed: true, ByHand: true},
			{Name: refund, Urgent: true, MustSucceed: true, ByHand: true},
		},
		Decide: decide, Recall: recall,
		Announce: announce, Announced: wire.Announced,
	}
}

// A decision first records its input, then takes whatever step the record calls
// for. So the order in which things are heard cannot matter.
type decision struct {
	*payment
	saga.Effects
	orderID string
	now     time.Time
}

func decide(b *Book, in saga.Input) saga.Effects {
	d := decision{payment: b.Get(in.Key), orderID: in.Key, now: in.Now}
	switch e := in.Event.(type) {
	case events.OrderCreated:
		if !d.Ordered {
			d.Ordered, d.Amount, d.Currency, d.HoldUntil = true, e.Total, e.Currency, e.HoldUntil
			d.Method, d.Customer = e.Payment.Method, e.Payment.Customer
			d.Intent, d.ShopIntent = cmp.Or(d.Intent, e.Payment.Intent), e.Payment.Intent != ""
		}
	case events.InventoryReserved:
		d.Reserved = true
	case events.DeliveryScheduled:
		d.Scheduled = true
	case events.OrderCompleted:
		d.Completed = true
	case events.OrderCancelling, events.InventoryReservationFailed, events.DeliveryFailed, events.DeliveryCancelled, events.DeliveryCompensationFailed:
		d.Undo = true
	case saga.Result:
		d.record(e)
	case saga.Woken:
		d.HoldUntil = time.Time{}
	case saga.Restored:
		d.InDoubt = d.InDoubt || d.State == unpaid
	}
	if d.Call == nil {
		d.advance(in.Call)
	}
	return d.Effects
}

func (d *decision) advance(open saga.Progress) {
	switch {
	// Even undo waits for the order: a shop's intent must be voided though stock ran out.
	case !d.Ordered || d.ended() || open.InFlight:
	case d.undoing():
		d.StopTimer = true
		d.undo(open)
	case open.Name != "":
	case d.State == challenged:
		d.call(void)
	case d.State == unpaid && d.Reserved && d.Intent == "" && d.Amount > 0:
		d.call(prepare)
	case d.State == unpaid && d.Reserved:
		d.call(authorize)
	case d.State == authorized && d.Scheduled && d.now.Before(d.HoldUntil):
		d.WakeAt = d.HoldUntil
	case d.State == authorized && d.Scheduled:
		d.call(capture)
	}
}

// undo need not wait out an authorize or capture whose result is unknown:
// cancelling the intent stops a late request, or finds that it got through.
func (d *decision) undo(open saga.Progress) {
	switch {
	case open.Name == void || open.Name == refund:
	case d.State == captured:
		d.call(refund)
	case d.State != unpaid || d.ShopIntent || open.Name == authorize && open.Tried || d.InDoubt && d.Intent != "":
		d.call(void)
	case d.InDoubt && open.Name == prepare: // under the same key, it brings back the intent that may hold money
	default:
		d.DropCall = true
		d.skip()
	}
}

func (d *decision) call(name string) {
	if d.Amount == 0 { // the same events follow, with nothing to ask of the provider
		d.record(saga.Result{Call: name})
		d.advance(saga.Progress{})
		return
	}
	r := request{Amount: d.Amount, Currency: d.Currency, Intent: d.Intent, Unverified: d.ShopIntent && d.State == unpaid}
	if name == prepare {
		r.Method, r.Customer = d.Method, d.Customer
	}
	d.Call = &saga.Call{Name: name, Request: r}
}

func (d *decision) record(r saga.Result) {
	money := events.PaymentAuthorized{OrderID: d.orderID, ProviderRef: d.Intent, Amount: d.Amount, Currency: d.Currency}
	refusal := events.PaymentFailed{OrderID: d.orderID, Reason: r.Code, DeclineCode: r.Detail, Message: r.Message}
	switch {
	case r.Refused && r.Code == codeRequiresAction:
		d.State = challenged
	case r.Refused && r.Call == capture:
		d.become(captureFailed, events.PaymentCaptureFailed(refusal))
	case r.Refused:
		d.become(failed, refusal)

	case r.Call == prepare:
		d.Intent = r.Ref
	case r.Call == authorize:
		d.become(authorized, money)
	case r.Call == capture:
		d.become(captured, events.PaymentCaptured(money))

	case r.Code == codeMismatch:
		d.skip()
	case r.Code == codeCaptured && d.State == challenged:
		d.call(refund)
	case r.Code == codeCaptured: // unannounced, since PaymentCaptured would complete a pending order
		d.State = captured
	case d.State == challenged: // even after a refund: nothing else would make the order unwind
		d.become(failed, events.PaymentFailed{
			OrderID: d.orderID, Reason: events.ReasonAuthenticationRequired,
			Message: "The bank asks the customer to authenticate. Take the payment at checkout, and order with its intent.",
		})
	case r.Call == refund:
		d.become(refunded, events.PaymentRefunded(money))
	default:
		d.become(voided, events.PaymentVoided(money))
	}
}

// announce also lets inventory go on when the money cannot be given back.
func announce(b *Book, r saga.Review) []saga.Event {
	news := []saga.Event{wire.Payment.Announce(r, b.Get(r.Key).Intent)}
	if r.Decision == "" && (r.Call == void || r.Call == refund) {
		news = append(news, events.PaymentCompensationFailed{OrderID: r.Key, ReviewID: r.ID})
	}
	return news
}

func (d *decision) skip() { d.become(skipped, events.PaymentSkipped{OrderID: d.orderID}) }

func (d *decision) become(s state, e saga.Event) {
	d.State = s
	d.Publish(e)
}
