package chaos

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
)

// A breach is one way to break a promise.
type breach string

const (
	unanswered   breach = "unanswered input"
	stuck        breach = "stuck order"
	stranger     breach = "order that nobody placed"
	openCall     breach = "open call or timer"
	unsentEvent  breach = "unsent event"
	deadLetter   breach = "dead letter"
	twoOutcomes  breach = "two outcomes"
	wrongOutcome breach = "wrong outcome"
	secondCharge breach = "second charge"
	secondParcel breach = "second parcel"
	notPaid      breach = "completed but not paid"
	notSent      breach = "completed but not dispatched"
	stillHeld    breach = "held for a cancelled order"
	tooEarly     breach = "cancelled before it was undone"
	wrongStep    breach = "step at odds with the outcome"
	wrongStock   breach = "stock unaccounted for"
)

type finding struct {
	breach  breach
	subject string // an order, input, SKU or service
	detail  string
}

type auditor struct {
	*books
	findings []finding
}

// audit holds the books against what the shop really sent. It shares no code with the services.
func audit(t *trade, b *books) []finding {
	a := &auditor{books: b, findings: slices.Clone(b.leftovers)}
	for _, in := range t.inputs {
		a.require(b.answered[in.id], unanswered, in.id, "sent, and nothing came back")
	}
	left, placed := maps.Clone(t.stocked), map[string]bool{}
	for _, p := range t.orders {
		a.order(p)
		placed[p.OrderID] = true
		if b.orders[p.OrderID].Status == events.StatusCompleted {
			for _, item := range p.Items {
				left[item.SKU] -= item.Quantity
			}
		}
	}
	for _, id := range slices.AppendSeq(slices.Collect(maps.Keys(b.orders)), maps.Keys(b.records)) {
		a.require(placed[id], stranger, id, "it is in the order service's or a provider's records")
	}
	for sku, want := range left {
		got := b.stock[sku]
		a.require(got.OnHand == want && got.Reserved == 0, wrongStock, sku, "%+v, want %d on hand and none reserved", got, want)
	}
	return a.findings
}

func (a *auditor) require(ok bool, b breach, subject, format string, args ...any) {
	if !ok {
		a.findings = append(a.findings, finding{b, subject, fmt.Sprintf(format, args...)})
	}
}

func (a *auditor) order(p *purchase) {
	id := p.OrderID
	row, record, seen := a.orders[id], a.records[id], a.outcomes[id]
	steps := [3]string{a.reservations[id].State, a.payments[id].State, a.deliveries[id].State}

	authorizations := 0
	for _, in := range record.Intents {
		authorizations += in.Authorizations
	}
	a.require(authorizations <= 1, secondCharge, id, "%+v", record.Intents)
	a.require(len(record.Bookings) <= 1, secondParcel, id, "%+v", record.Bookings)

	if row.Status != events.StatusCompleted && row.Status != events.StatusCancelled {
		a.require(false, stuck, id, "it is %q, and its steps are %q", row.Status, steps)
		return
	}
	a.require(len(seen) > 0, stuck, id, "it is %s, but the shop has not been told", row.Status)
	for i, o := range seen {
		a.require(i == 0 && o.status == row.Status, twoOutcomes, id, "it is %s, and the shop saw %+v", row.Status, seen)
		a.require(o.held == "", tooEarly, id, "%s", o.held)
	}
	if row.Status == events.StatusCompleted {
		a.completed(p, steps)
	} else {
		a.cancelled(p, steps)
	}
}

func (a *auditor) completed(p *purchase, steps [3]string) {
	id, record := p.OrderID, a.records[p.OrderID]
	a.require(p.doomedAt == "", wrongOutcome, id, "completed, though %s must fail", p.doomedAt)
	a.require(steps == [3]string{"committed", "captured", "dispatched"}, wrongStep, id, "completed with %q", steps)

	paid := record.Money() == sandbox.Money{Captured: p.Total} && slices.ContainsFunc(record.Intents, func(in sandbox.Intent) bool {
		return in.ID == a.payments[id].ProviderRef && in.Captured == p.Total && in.Currency == p.Currency
	})
	a.require(paid, notPaid, id, "want %d %s on %s; Stripe has %+v", p.Total, p.Currency, a.payments[id].ProviderRef, record.Intents)
	sent := slices.ContainsFunc(record.Bookings, func(b sandbox.Booking) bool {
		return b.ID == a.deliveries[id].ProviderRef && b.Status == sandbox.BookingDispatched
	})
	a.require(sent, notSent, id, "want %s; the carrier has %+v", a.deliveries[id].ProviderRef, record.Bookings)
}

func (a *auditor) cancelled(p *purchase, steps [3]string) {
	id, row, record := p.OrderID, a.orders[p.OrderID], a.records[p.OrderID]

	// A fault may delay an order, but is never a reason to cancel it.
	asked := row.Reason == events.ReasonRequested || row.Reason == events.ReasonUnknownOrder
	mayFail := row.FailedStep == p.doomedAt || row.FailedStep == events.StepReserve && p.scarce
	explained := asked && p.withdrawn && (row.FailedStep == "" || mayFail) || !asked && row.FailedStep != "" && mayFail
	a.require(explained, wrongOutcome, id, "cancelled for %q at step %q", row.Reason, row.FailedStep)

	if row.Reason == events.ReasonUnknownOrder {
		// The order was rejected, so the shop's own intent is still the shop's.
		a.require(steps == [3]string{} && len(record.Requests) == 0, wrongStep, id, "rejected with %q and %+v", steps, record.Requests)
		return
	}
	undone := slices.Contains([]string{"failed", "released", "skipped"}, steps[0]) &&
		slices.Contains([]string{"failed", "voided", "refunded", "skipped"}, steps[1]) &&
		slices.Contains([]string{"failed", "cancelled", "skipped"}, steps[2])
	a.require(undone, wrongStep, id, "cancelled with %q", steps)
	a.require(held(record) == "", stillHeld, id, "%s", held(record))
}

// held describes money that is held, kept or under way, or a booking that stands. It is empty if there is none.
func held(record sandbox.Record) string {
	for _, in := range record.Intents {
		if in.Held != 0 || in.Captured != in.Refunded || in.Status == sandbox.IntentRequiresAction || in.Status == sandbox.IntentProcessing {
			return fmt.Sprintf("Stripe has %+v", in)
		}
	}
	for _, b := range record.Bookings {
		if b.Status != sandbox.BookingCancelled {
			return fmt.Sprintf("the carrier has %s %s", b.ID, b.Status)
		}
	}
	return ""
}
