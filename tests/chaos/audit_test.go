package chaos

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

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
	notCancelled breach = "charged despite a cancellation in time"
	outOfOrder   breach = "counts and receipts out of order"
	wrongAmount  breach = "amount that the provider did not move"
	owedUnseen   breach = "parcel owed, with no review open"
	tooLarge     breach = "too much memory"

	wrongVerdict    breach = "request wrongly granted or refused"
	secondRefund    breach = "refund paid twice"
	overpaid        breach = "more refunded than was taken"
	keptTwice       breach = "second payment kept"
	toldTwice       breach = "one matter told in two events"
	backTwice       breach = "unit shipped or returned twice"
	wrongFulfilment breach = "fulfilment at odds with the reports"
	notStopped      breach = "withdrawn but not stopped"
	silentDebt      breach = "debt with no case open"
	falseAlarm      breach = "case with no cause"
	wrongFeed       breach = "event not once in the feed"

	mailMissing breach = "mail not sent"
	mailNotDue  breach = "mail that was not due"
	mailedTwice breach = "mail sent too often"
	brokenRun   breach = "run of a flow neither whole nor wholly undone"
	growing     breach = "memory that grows"
)

const maxMemory = 256 << 20

type finding struct {
	breach  breach
	subject string // an order, input, SKU or service
	detail  string
}

type auditor struct {
	*books
	shipmentsReported bool

	shelves   map[string]*shelf // by SKU
	explained map[matter]bool   // the cases that may be open
	findings  []finding
}

// audit holds the books against what the shop really sent. It shares no code with the services.
func audit(t *trade, b *books) []finding {
	a := &auditor{
		books: b, shipmentsReported: t.shipmentsReported,
		shelves: map[string]*shelf{}, explained: map[matter]bool{}, findings: slices.Clone(b.leftovers),
	}
	for sku, units := range t.stocked {
		a.shelves[sku] = &shelf{net: units}
	}
	for _, in := range t.inputs {
		a.require(b.answered[in.id], unanswered, in.id, "sent, and nothing came back")
	}
	placed := map[string]bool{}
	for _, p := range t.orders {
		a.order(p)
		placed[p.OrderID] = true
	}
	for _, id := range slices.AppendSeq(slices.Collect(maps.Keys(b.orders)), maps.Keys(b.records)) {
		a.require(placed[id], stranger, id, "it is in the order service's or a provider's records")
	}
	a.stocks()
	for sku, inputs := range t.recounted {
		got := b.stock[sku].OnHand
		a.require(canComeTo(got, inputs, nil), outOfOrder, sku, "%d on hand", got)
	}
	for replica, peak := range b.peakMemory {
		a.require(peak <= maxMemory, tooLarge, replica, "%d MB", peak>>20)
	}
	for service, f := range b.footprints {
		growth := f.growth(len(t.orders))
		a.require(growth == "", growing, service, "%s", growth)
	}
	for _, d := range b.dossiers {
		for _, wrong := range d.Audit() {
			a.require(false, brokenRun, d.ID(), "%s\n%v", wrong, d)
		}
	}
	a.mail(t.orders)
	for id, open := range b.cases {
		a.require(a.explained[open.matter], falseAlarm, open.OrderID, "%s: %s: %s", id, open.Kind, open.Detail)
	}
	a.feeds()
	return a.findings
}

// feeds wants each event that the shop has heard from the stream to be in the gateway's feed, and none to be there twice.
func (a *auditor) feeds() {
	if a.feed == nil {
		return
	}
	for id, eventType := range a.eventTypes {
		a.require(a.feed[id] > 0, wrongFeed, id, "%s is missing", eventType)
	}
	for id, copies := range a.feed {
		a.require(copies == 1, wrongFeed, id, "%s is there %d times", a.eventTypes[id], copies)
	}
}

// owed checks promise 11: something is owed that Rondo cannot put right, so a case must be open.
func (a *auditor) owed(p *purchase, kind string) {
	debt := matter{p.OrderID, kind}
	a.explained[debt] = true
	a.require(a.matters[debt], silentDebt, p.OrderID, "want a case of the kind %s", kind)
}

// requests wants a right verdict on each request of the order's story.
func (a *auditor) requests(p *purchase) {
	if !p.refusedEarlyAt.IsZero() {
		lost := slices.ContainsFunc(a.losses, period{p.placedAt, p.refusedEarlyAt}.overlaps)
		a.require(lost, wrongVerdict, p.OrderID, "%s: a request is refused as too early, and the stream has lost nothing", p.story.name)
	}
	for _, in := range p.requests {
		said := slices.Compact(a.verdicts(in))
		a.require(len(said) > 0 || a.answered[in.id], unanswered, in.id, "%s: nothing came back for %T%+[2]v", p.story.name, in.event)
		if len(said) == 0 {
			continue
		}
		// Each try through the gateway is a request of its own, as is one that is made anew,
		// and one that was refused is judged afresh.
		judgedAgain := p.overHTTP && len(in.sentAt) > 1 || !p.refusedEarlyAt.IsZero()
		right := slices.ContainsFunc(said, func(v string) bool { return slices.Contains(in.want, v) })
		a.require(right && (len(said) == 1 || judgedAgain), wrongVerdict, p.OrderID, "%s: %T%+[2]v got %q, want one of %q", p.story.name, in.event, said, in.want)

		if e, is := in.event.(events.PaymentReported); is && e.Reference != "" && !a.grants(in) {
			a.owed(p, events.CaseUnmatchedPayment)
		}
	}
}

// A sending is one copy of an input.
type sending struct {
	at    time.Time
	event events.Event
}

// canComeTo reports whether a SKU's counts and receipts can leave so many units, given the copies that are chosen already. The shop has one connection,
// so the stream stores them in the order of their sending. Of an input that was sent again, any copy may be the one that was kept and read.
func canComeTo(units int64, inputs []*input, chosen []sending) bool {
	if len(inputs) > 0 {
		return slices.ContainsFunc(inputs[0].sentAt, func(at time.Time) bool {
			return canComeTo(units, inputs[1:], append(slices.Clone(chosen), sending{at, inputs[0].event}))
		})
	}
	slices.SortFunc(chosen, func(a, b sending) int { return a.at.Compare(b.at) })
	var onHand int64
	for _, s := range chosen {
		switch e := s.event.(type) {
		case events.StockCounted:
			onHand = e.OnHand
		case events.StockReceived:
			onHand += e.Quantity
		}
	}
	return onHand == units
}

// cancelledInTime reports whether the stream stored a cancellation before the hold ended, and kept it until the order had.
func (b *books) cancelledInTime(p *purchase) bool {
	seen := b.outcomes[p.OrderID]
	return len(seen) > 0 && slices.ContainsFunc(b.cancellations[p.OrderID], func(stored time.Time) bool {
		needed := period{stored, seen[0].at}
		return stored.Before(cmp.Or(p.holdEnded, p.HoldUntil)) && !slices.ContainsFunc(b.losses, needed.overlaps)
	})
}

// capturedByHand reports whether the capture of half the total got through.
func (b *books) capturedByHand(p *purchase) bool {
	return p.halfCaptured && b.records[p.OrderID].Money().Captured == p.Total/2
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

	a.requests(p)
	a.charges(p)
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
	money := record.Money()
	if a.cancelledInTime(p) {
		spared := row.Status == events.StatusCancelled && (money.Captured == 0 || a.capturedByHand(p))
		a.require(spared, notCancelled, id, "it is %s, with %+v; the hold ended at %v, and the stream stored %v", row.Status, money, p.HoldUntil, a.cancellations[id])
	}
	a.amounts(p)
	a.disputes(p)

	if row.Status == events.StatusCompleted {
		a.completed(p, steps)
	} else {
		a.cancelled(p, steps)
	}
}

func (a *auditor) completed(p *purchase, steps [3]string) {
	id, record := p.OrderID, a.records[p.OrderID]
	a.require(p.doomedAt == "", wrongOutcome, id, "completed, though %s must fail", p.doomedAt)
	wantSteps := [3]string{"committed", "captured", "dispatched"}
	switch {
	case p.undeliverable:
		wantSteps[2] = "booked"
	case a.withdrawn(p):
		wantSteps[2] = "stopped"
	}
	a.require(steps == wantSteps, wrongStep, id, "completed with %q", steps)

	wantWithdrawal := ""
	if a.withdrawn(p) {
		wantWithdrawal = "withdrawn"
	}
	a.require(a.orders[id].Withdrawal == wantWithdrawal, wrongStep, id, "its withdrawal is %q, want %q", a.orders[id].Withdrawal, wantWithdrawal)
	a.require(len(told[events.OrderWithdrawn](&a.hearing, id)) <= 1, toldTwice, id, "it is withdrawn twice")

	a.paid(p)
	a.refunds(p)
	a.units(p)
	if p.undeliverable {
		a.require(a.reviews[id].State == "dispatch", owedUnseen, id, "the carrier has %+v", record.Bookings)
		return
	}
	if a.withdrawn(p) {
		stands := held(sandbox.Record{Bookings: record.Bookings})
		a.require(stands == "", notStopped, id, "%s", stands)
		return
	}
	sent := slices.ContainsFunc(record.Bookings, func(b sandbox.Booking) bool {
		return b.ID == a.deliveries[id].ProviderRef && b.Status == sandbox.BookingDispatched
	})
	a.require(sent, notSent, id, "want %s; the carrier has %+v", a.deliveries[id].ProviderRef, record.Bookings)
}

func (a *auditor) cancelled(p *purchase, steps [3]string) {
	id, row, record := p.OrderID, a.orders[p.OrderID], a.records[p.OrderID]

	// A fault may delay an order, but is never a reason to cancel it.
	asked := row.Reason == events.ReasonRequested || row.Reason == events.ReasonUnknownOrder
	mayFail := row.FailedStep == p.doomedAt || row.FailedStep == events.StepReserve && p.scarce ||
		row.FailedStep == events.StepCapture && a.capturedByHand(p) || row.Reason == events.ReasonNotPaid && p.mayLapse
	explained := asked && p.cancels && (row.FailedStep == "" || mayFail) || !asked && row.FailedStep != "" && mayFail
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

func hasLeft(b sandbox.Booking) bool { return b.Left }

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
