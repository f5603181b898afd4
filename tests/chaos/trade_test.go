package chaos

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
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
}

type purchase struct {
	events.Order
	checkout  bool   // the shop authorises the payment itself
	scarce    bool   // it may find no stock
	doomedAt  string // the step that must fail, if it is reached
	withdrawn bool   // the shop asks to cancel it
}

type input struct {
	id    string
	at    time.Duration
	event events.Event
	order *purchase // which it requests

	resendAt time.Time
	sends    int
}

var (
	plentiful = []string{"tea", "cup", "pot", "tray", "whisk", "急須"}
	scarce    = []string{"first flush", "signed bowl"}
)

func newTrade(c config) *trade {
	random := rand.New(rand.NewPCG(c.seed, 2))
	t := &trade{stocked: map[string]int64{}}
	for _, sku := range plentiful {
		t.opening = append(t.opening, t.receive(0, sku, 10*int64(c.orders), "opening-"+sku))
	}
	for _, sku := range scarce {
		t.opening = append(t.opening, t.receive(0, sku, 3, "opening-"+sku))
	}
	for n := range c.orders {
		at, p := c.span()*time.Duration(n)/time.Duration(c.orders), newPurchase(random, fmt.Sprint(n+1))
		t.orders = append(t.orders, p)
		t.inputs = append(t.inputs, &input{id: "order-" + p.OrderID, at: at, order: p})
		if p.withdrawn {
			// Some overtake their order, and some come too late.
			at := min(c.span(), at+between(random, -100*time.Millisecond, between(random, 0, 2*lead)))
			t.inputs = append(t.inputs, &input{id: "cancel-" + p.OrderID, at: at, event: events.CancellationRequested{OrderID: p.OrderID}})
		}
		if n%20 == 0 { // about half of what is asked for
			t.inputs = append(t.inputs, t.receive(at, pick(random, scarce), 1+random.Int64N(3), "stock-"+p.OrderID))
		}
	}
	slices.SortStableFunc(t.inputs, func(a, b *input) int { return cmp.Compare(a.at, b.at) })
	return t
}

func (t *trade) receive(at time.Duration, sku string, quantity int64, id string) *input {
	t.stocked[sku] += quantity
	return &input{id: id, at: at, event: events.StockReceived{SKU: sku, Quantity: quantity}}
}

func newPurchase(random *rand.Rand, id string) *purchase {
	p := &purchase{
		Order: events.Order{
			OrderID: id, Currency: pick(random, []string{"JPY", "USD"}),
			Customer:        events.Customer{ID: "c-" + id, Email: "customer@example.com"},
			Payment:         events.Payment{Method: sandbox.MethodVisa},
			ShippingAddress: events.Address{Name: "Test Customer", Line1: "1-1", City: "大阪市", PostalCode: "530-0001", Country: "JP"},
		},
		checkout: random.IntN(4) == 0, scarce: random.IntN(10) == 0, withdrawn: random.IntN(8) == 0,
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
	switch random.IntN(20) {
	case 0:
		p.doomedAt, p.checkout = events.StepAuthorize, false
		p.Payment.Method = pick(random, []string{sandbox.MethodDeclined, sandbox.MethodAuthenticationRequired, sandbox.MethodRequiresAction})
	case 1:
		p.doomedAt, p.ShippingAddress.PostalCode = events.StepBook, sandbox.PostalOutOfArea
	case 2:
		p.doomedAt, p.checkout = events.StepCapture, false
		p.Payment.Method = pick(random, []string{sandbox.MethodCaptureFails, sandbox.MethodCaptureLapsed})
	}
	return p
}
