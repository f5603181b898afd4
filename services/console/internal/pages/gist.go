package pages

import (
	"regexp"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/catalog"
	"github.com/rondo-saga/rondo/internal/phrase"
	"github.com/rondo-saga/rondo/internal/words"
)

// reviewID would fill a row, and push the error or the decision out of sight. The raw event has it.
var reviewID = regexp.MustCompile(`^[a-z]+-[0-9a-f-]{36}, |; review [a-z]+-[0-9a-f-]{36}$`)

// gist says what matters most in an event. Where that holds money, a time or
// a sentence, it is put in the reader's way. The catalogue words the rest.
func (r reader) gist(event events.Event, currency string) string {
	if gist := r.gistAfterCheckout(event, currency); gist != "" {
		return gist
	}
	switch e := event.(type) {
	case events.OrderCreated:
		if !e.HoldUntil.IsZero() {
			return r.t("%s, capture held until %s", money(e.Total, e.Currency), r.stamp(e.HoldUntil))
		}
		return money(e.Total, e.Currency)
	case events.OrderCompleted:
		return money(e.Total, e.Currency)
	case events.PaymentAuthorized:
		return r.moved(r.t("%s held", money(e.Amount, e.Currency)), e.OnDelivery)
	case events.PaymentCaptured:
		return r.moved(r.t("%s taken", money(e.Amount, e.Currency)), e.OnDelivery)
	case events.PaymentVoided:
		return r.moved(r.t("%s released", money(e.Amount, e.Currency)), e.OnDelivery)
	case events.PaymentRefunded:
		return r.moved(r.t("%s paid back", money(e.Amount, e.Currency)), e.OnDelivery)
	case events.DeliveryScheduled:
		return r.t("booking %s", e.ProviderRef)
	case events.DeliveryCancelled:
		return r.t("booking %s", e.ProviderRef)
	case events.DeliveryDispatched:
		if e.TrackingNumber == "" {
			return r.t("booking %s", e.ProviderRef)
		}
		return r.t("tracking number %s", e.TrackingNumber)
	case events.MailSent:
		return r.t("%s mail", r.code(e.Kind))
	case events.MailFailed:
		return phrase.Because(r.t("%s mail", r.code(e.Kind))+", "+r.code(e.Reason), e.Message)
	case events.MailRequested:
		return r.t("%s mail again, by %s", r.code(e.Kind), e.Operator)
	case events.CancellationRequested:
		if e.Withdraw {
			return phrase.Because(r.t("withdraw"), e.Note)
		}
		return e.Note
	case events.OrderCancelling:
		return r.code(e.Reason)
	case events.OrderCancelled:
		if e.FailedStep != "" {
			return r.code(e.Reason) + " " + r.t("at %s", r.translate(e.FailedStep))
		}
		return r.code(e.Reason)
	case events.RequestRefused:
		return phrase.Because(r.code(e.Reason), e.Message)
	case events.ReviewOpened:
		return phrase.Because(r.t("%s after %s", r.translate(e.Call), r.counted(int64(e.Attempts), "attempt")), e.Error)
	case events.ReviewResolved:
		return phrase.Because(r.t("%s decides %s", e.Operator, r.translate(e.Decision)), e.Note)
	}
	gist := reviewID.ReplaceAllString(words.Gist(event), "")
	if words.ToneOf(event) == catalog.ToneRefusal {
		return r.explain(gist)
	}
	return r.translate(gist)
}

// moved takes back what a payment's event says if the carrier collects.
func (r reader) moved(gist string, onDelivery bool) string {
	if onDelivery {
		return r.t("on delivery, so no money has moved")
	}
	return gist
}

// gistAfterCheckout also has paying later. A shop's inputs do not name the order's currency.
func (r reader) gistAfterCheckout(event events.Event, currency string) string {
	switch e := event.(type) {
	case events.PaymentAwaited:
		return r.t("%s by %s", money(e.Amount, e.Currency), r.stamp(e.PayBy))
	case events.PaymentReported:
		if e.Reference != "" && currency != "" {
			return money(e.Amount, currency) + ", " + e.Reference
		}
	case events.PaymentCollected:
		return r.t("%s collected", money(e.Amount, e.Currency))
	case events.LatePaymentReturned:
		return r.t("%s given back", money(e.Amount, e.Currency))
	case events.RefundRequested:
		if e.Amount == 0 {
			return phrase.Because(r.t("all that is left"), e.Note)
		}
		if currency != "" {
			return phrase.Because(money(e.Amount, currency), e.Note)
		}
	case events.RefundPending:
		return phrase.Because(r.t("%s on its way back", money(e.Amount, e.Currency)), e.Reason)
	case events.RefundSucceeded:
		return r.t("%s paid back", money(e.Amount, e.Currency))
	case events.RefundFailed:
		return phrase.Because(r.t("%s not paid back", money(e.Amount, e.Currency)), e.Reason)
	case events.DisputeOpened:
		return phrase.Because(r.t("%s disputed", money(e.Amount, e.Currency)), r.code(e.Reason))
	case events.DisputeClosed:
		return money(e.Amount, e.Currency) + ", " + r.code("dispute_"+e.Outcome)
	case events.PaymentWithdrawn:
		return r.t("%s refunded in all", money(e.Refunded, e.Currency))
	case events.OrderWithdrawn:
		return r.t("%s refunded in all", money(e.Refunded, e.Currency))
	case events.DeliveryStopped:
		return r.t("booking %s", e.ProviderRef)
	case events.ShipmentReported:
		return phrase.Because(e.ShipmentID+" "+r.translate(string(e.Status)), lines(e.Items))
	case events.ShipmentUpdated:
		return phrase.Because(r.translate(string(e.Status)), lines(e.Items))
	case events.ReturnReceived:
		return phrase.List(e.Items, ", ", r.returnedItem)
	case events.InventoryReturned:
		if len(e.Items) > 0 {
			return r.t("%s back in stock", lines(e.Items))
		}
	}
	return ""
}

func (r reader) returnedItem(item events.ReturnedItem) string {
	if item.Restock {
		return r.t("%d × %s back on sale", item.Quantity, item.SKU)
	}
	return r.t("%d × %s not for sale", item.Quantity, item.SKU)
}
