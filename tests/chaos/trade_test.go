package chaos

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
)

// A trade is all that the shop will send, and what may come of it.
type trade struct {
	opening []*input // the stock that is there before the first order
	inputs  []*input // in order of time
	orders  []*purchase
	stocked map[string]int64 // by SKU, over the whole run
	// recounted has the counts and receipts of SKUs that no order buys, so that their order alone decides the stock.
	recounted map[string][]*input

	shipmentsReported bool // by the warehouse; or else units leave the shelf at their dispatch
}

type purchase struct {
	events.Order
	checkout bool   // the shop authorises the payment itself
	scarce   bool   // it may find no stock
	doomedAt string // the step that must fail, if it is reached
	cancels  bool   // the shop asks to cancel it

	holdFor       time.Duration // from its first sending, which sets HoldUntil
	halfCaptured  bool          // during the hold, somebody tries to capture half in Stripe's dashboard
	undeliverable bool          // the carrier refuses to dispatch it
	overHTTP      bool          // all its inputs go through the gateway

	story     *story
	seed      uint64        // of its story
	payWithin time.Duration // from its first sending, which sets PayBy
	way       sandbox.Way   // of the intents that the customer pays later
	ownSKU    string        // which no other order buys

	// What has been done about it, for the auditor.
	placedAt        time.Time
	refusedEarlyAt  time.Time // when a request was last refused as too early, though it was not
	requests        []*input  // of its story
	intents         []string  // that the shop has made
	dashboardRefund string    // its id
	holdEnded       time.Time // when HoldEnded was first sent
	mayLapse        bool      // the customer did not pay before PayBy
}

type input struct {
	id    string
	at    time.Duration
	nth   int // the order that it goes with, from 0. It is not sent if the shop closes before that
	event events.Event
	order *purchase // which it requests
	about *purchase // which it requests or concerns, if any
	want  []string  // the verdicts that would be right, if it is a story's

	earlyRefusals int // that the same request has had before

	// A cancellation of a held order is sent this long before the hold ends, or after if it is negative.
	held       *purchase
	beforeHold time.Duration

	posted   bool // it is left to the gateway
	resendAt time.Time
	sentAt   []time.Time
}

func (in *input) overHTTP() bool { return in.about != nil && in.about.overHTTP }

// due reports whether the input should be sent now, for the first time or again.
func (in *input) due(now time.Time) bool {
	if in.posted {
		return false
	}
	if in.held == nil {
		return now.After(in.resendAt)
	}
	holdUntil := in.held.HoldUntil
	return !holdUntil.IsZero() && now.After(holdUntil.Add(-in.beforeHold)) && now.After(in.resendAt)
}

// One order in hugeEvery has as many lines as an order may have, each for a SKU of its own.
const hugeEvery = 200

func part(n int) string { return fmt.Sprint("part-", n) }

var (
	plentiful = []string{"tea", "cup", "pot", "tray", "whisk", "急須"}
	scarce    = []string{"first flush", "signed bowl"}
)

func newTrade(c config) *trade {
	random := rand.New(rand.NewPCG(c.seed, 2))
	t := &trade{stocked: map[string]int64{}, recounted: map[string][]*input{}, shipmentsReported: c.shipmentsReported}
	for _, sku := range plentiful {
		t.opening = append(t.opening, t.receive(0, sku, 10*int64(c.orders), "opening-"+sku))
	}
	for _, sku := range scarce {
		t.opening = append(t.opening, t.receive(0, sku, 3, "opening-"+sku))
	}
	for n := range events.MaxItems {
		t.opening = append(t.opening, t.receive(0, part(n), int64(c.orders), "opening-"+part(n)))
	}
	begun := 0
	for n := range c.orders {
		at, p := c.span()*time.Duration(n)/time.Duration(c.orders), newPurchase(random, fmt.Sprint(n+1))
		first, full := len(t.inputs), c.hasEverything(n+1)
		if !full {
			p.Customer.Email = ""
		}
		if n%(hugeEvery*max(1, c.thin)) == hugeEvery/2 {
			p.makeHuge()
		}
		p.overHTTP = full && !c.checkoutOnly && random.IntN(2) == 0
		// The last orders have none, so that a story's whole length meets faults.
		if full && !c.checkoutOnly && p.isPlain() && at < c.span()-lead/2 && random.IntN(3) == 0 {
			t.cast(p, &stories[begun%len(stories)], random)
			begun++
		}
		t.orders = append(t.orders, p)
		t.inputs = append(t.inputs, &input{id: "order-" + p.OrderID, at: at, order: p, about: p})
		if p.cancels {
			t.inputs = append(t.inputs, cancellation(random, p, at, c.span()))
		}
		if n%40 == 0 {
			t.recount(random, "shelf-"+p.OrderID, at, c.span())
		}
		if n%20 == 0 { // about half of what is asked for
			t.inputs = append(t.inputs, t.receive(at, pick(random, scarce), 1+random.Int64N(3), "stock-"+p.OrderID))
		}
		for _, in := range t.inputs[first:] {
			in.nth = n
		}
	}
	for n := 0; !c.checkoutOnly && n*importEvery < c.orders; n++ {
		first, nth := len(t.inputs), n*importEvery+random.IntN(min(importEvery, c.orders-n*importEvery)/2+1)
		t.importStock(random, n, c.timeOf(nth))
		for _, in := range t.inputs[first:] {
			in.nth = nth
		}
	}
	slices.SortStableFunc(t.inputs, func(a, b *input) int { return cmp.Compare(a.at, b.at) })
	return t
}

// shorten forgets all that goes with the orders after the first so many.
func (t *trade) shorten(orders int) {
	t.orders = t.orders[:orders]
	t.inputs = slices.DeleteFunc(t.inputs, func(in *input) bool {
		if e, is := in.event.(events.StockReceived); is && in.nth >= orders && t.recounted[e.SKU] == nil {
			t.stocked[e.SKU] -= e.Quantity
		}
		return in.nth >= orders
	})
	maps.DeleteFunc(t.recounted, func(_ string, inputs []*input) bool { return inputs[0].nth >= orders })
}

// isPlain reports whether the order must complete, and nothing else is planned for it.
func (p *purchase) isPlain() bool {
	return p.doomedAt == "" && !p.scarce && !p.cancels && !p.undeliverable && p.holdFor == 0 && len(p.Items) < events.MaxItems
}

// cast gives an order a story.
func (t *trade) cast(p *purchase, s *story, random *rand.Rand) {
	p.story, p.seed = s, random.Uint64()
	if s.prepare != nil {
		s.prepare(p, random)
	}
	if p.ownSKU != "" {
		t.opening = append(t.opening, t.receive(0, p.ownSKU, 5, "opening-"+p.ownSKU))
	}
}

// cancellation returns the request to cancel an order that is placed at a time.
func cancellation(random *rand.Rand, p *purchase, placed, end time.Duration) *input {
	in := &input{id: "cancel-" + p.OrderID, at: placed, about: p, event: events.CancellationRequested{OrderID: p.OrderID}}
	if p.holdFor > 0 { // most are just in time
		in.held, in.beforeHold = p, between(random, -100*time.Millisecond, 400*time.Millisecond)
	} else { // some overtake their order, and some come too late
		in.at = min(end, placed+between(random, -100*time.Millisecond, between(random, 0, 2*lead)))
	}
	return in
}

// recount adds a few counts and receipts of a new SKU, close enough together to be on both replicas at once.
func (t *trade) recount(random *rand.Rand, sku string, from, end time.Duration) {
	for n := range 5 {
		in := &input{id: fmt.Sprint(sku, "-", n), at: min(end, from+between(random, 0, time.Second))}
		if units := 1 + random.Int64N(1000); random.IntN(2) == 0 {
			in.event = events.StockCounted{SKU: sku, OnHand: units}
		} else {
			in.event = events.StockReceived{SKU: sku, Quantity: units}
		}
		t.inputs, t.recounted[sku] = append(t.inputs, in), append(t.recounted[sku], in)
	}
}

// An import is long enough for orders to go ahead of it, though two replicas share it.
const importEvery, importSize = 2000, 400

func importedSKU(n, line int) string { return fmt.Sprint("import-", n, "-", line) }

// importStock adds the nth burst: receipts of what the orders are buying, and counts of new SKUs.
func (t *trade) importStock(random *rand.Rand, n int, at time.Duration) {
	for line := range importSize {
		id := importedSKU(n, line)
		if line%2 == 0 {
			t.inputs = append(t.inputs, t.receive(at, pick(random, plentiful), 1+random.Int64N(9), id))
			continue
		}
		in := &input{id: id, at: at, event: events.StockCounted{SKU: id, OnHand: 1 + random.Int64N(1000)}}
		t.inputs, t.recounted[id] = append(t.inputs, in), []*input{in}
	}
}

func (t *trade) receive(at time.Duration, sku string, quantity int64, id string) *input {
	t.stocked[sku] += quantity
	return &input{id: id, at: at, event: events.StockReceived{SKU: sku, Quantity: quantity}}
}

func newPurchase(random *rand.Rand, id string) *purchase {
	p := &purchase{
		Order: events.Order{
			OrderID: id, Currency: pick(random, []string{"JPY", "USD"}),
			Customer:        events.Customer{ID: "c-" + id, Email: id + mailDomain},
			Payment:         events.Payment{Method: sandbox.MethodVisa},
			ShippingAddress: events.Address{Name: "Test Customer", Line1: "1-1", City: "大阪市", PostalCode: "530-0001", Country: "JP"},
		},
		checkout: random.IntN(4) == 0, scarce: random.IntN(10) == 0, cancels: random.IntN(8) == 0,
	}
	add := func(skus []string) {
		item := events.Item{SKU: pick(random, skus), Quantity: 1 + random.Int64N(3), UnitPrice: 100 + random.Int64N(5000)}
		p.Items, p.Total = append(p.Items, item), p.Total+item.Quantity*item.UnitPrice
	}
	for range 1 + random.IntN(3) {
		add(plentiful)
	}
	if p.scarce {
		add(scarce)
	}
	if random.IntN(8) == 0 {
		p.holdFor, p.cancels = between(random, time.Second, 3*time.Second), random.IntN(3) > 0
	}
	switch random.IntN(20) {
	case 0:
		p.doomedAt, p.checkout = events.StepAuthorize, false
		p.Payment.Method = pick(random, []string{sandbox.MethodDeclined, sandbox.MethodAuthenticationRequired, sandbox.MethodRequiresAction})
	case 1:
		p.doomedAt, p.ShippingAddress.PostalCode = events.StepBook, sandbox.PostalOutOfArea
	case 2:
		p.doomedAt, p.checkout = events.StepCapture, false
		p.Payment.Method = pick(random, []string{sandbox.MethodCaptureFails, sandbox.MethodCaptureLapsed})
	case 3:
		if random.IntN(4) == 0 {
			p.undeliverable, p.ShippingAddress.PostalCode = true, sandbox.PostalDispatchRefused
		} else {
			p.halfCaptured, p.holdFor = true, 3*time.Second
		}
	}
	return p
}

func (p *purchase) makeHuge() {
	const unitPrice = 10
	p.Items, p.Total, p.scarce = nil, events.MaxItems*unitPrice, false
	for n := range events.MaxItems {
		p.Items = append(p.Items, events.Item{SKU: part(n), Name: strings.Repeat("x", 100), Quantity: 1, UnitPrice: unitPrice})
	}
}
