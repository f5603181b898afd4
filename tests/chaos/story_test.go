package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/rondo-saga/rondo/events"
)

// A story is what the shop, the customer, the warehouse and the bank do about one order, besides placing it.
// It waits only for what Rondo owes it. News that a lost webhook would have brought is left to the auditor.
type story struct {
	name    string
	prepare func(*purchase, *rand.Rand) // changes a plain order to suit it
	play    func(*actor)
}

var stories = slices.Concat(refundStories, goodsStories, payLaterStories)

// An actor plays one story. Once the run has ended, its methods return at once.
type actor struct {
	*purchase
	ctx    context.Context
	shop   *shop
	random *rand.Rand

	reports int        // of shipments, so far
	mu      sync.Mutex // for the purchase's requests
}

// begin starts the story of an order that has just been sent.
func (s *shop) begin(ctx context.Context, p *purchase) {
	s.storiesLeft.Add(1)
	s.group.Go(func() error {
		p.story.play(&actor{purchase: p, ctx: ctx, shop: s, random: rand.New(rand.NewPCG(p.seed, 3))})
		if ctx.Err() == nil {
			s.storiesLeft.Add(-1)
		}
		return nil
	})
}

// afterCheckout makes a story of what follows an order's completion.
func afterCheckout(play func(*actor)) func(*actor) {
	return func(a *actor) {
		if a.completes() {
			play(a)
		}
	}
}

// granted is the verdict on a request that has been met. Any other is the reason for a refusal.
const granted = "granted"

// request notes an input of the story, with the verdicts that would be right.
func (a *actor) request(e events.Event, want ...string) *input {
	a.mu.Lock()
	defer a.mu.Unlock()
	in := &input{id: fmt.Sprint("story-", a.OrderID, "-", len(a.requests)), event: e, about: a.purchase, want: want}
	a.requests = append(a.requests, in)
	return in
}

// ask sends a request until it has a verdict.
func (a *actor) ask(e events.Event, want ...string) { a.send(a.request(e, want...)) }

// send sends requests at once, until each has a verdict. One that is refused as
// too early is made anew: the broker may have lost the event that it was sent on.
func (a *actor) send(inputs ...*input) {
	for len(inputs) > 0 && a.ctx.Err() == nil {
		a.check(a.shop.send(a.ctx, inputs, func() time.Duration { return 0 }))
		var anew []*input
		a.shop.mu.Lock()
		for _, in := range inputs {
			if said, early := a.shop.sortVerdicts(in); len(said) == 0 && early > in.earlyRefusals {
				a.refusedEarlyAt = time.Now()
				anew = append(anew, &input{id: in.id + "+", event: in.event, about: in.about, want: in.want, earlyRefusals: early})
			}
		}
		a.shop.mu.Unlock()
		inputs = anew
	}
}

// repeat sends a request once more, as a new event. Nothing may come of it.
func (a *actor) repeat(e events.Event) {
	a.check(a.shop.publish(a.ctx, &input{id: uuid.NewString(), event: e, about: a.purchase}))
}

// await waits until the shop has heard something.
func (a *actor) await(heard func(*hearing) bool) bool {
	for {
		a.shop.mu.Lock()
		done := heard(&a.shop.hearing)
		a.shop.mu.Unlock()
		if done || !sleep(a.ctx, 50*time.Millisecond) {
			return done
		}
	}
}

// completes waits for the order's outcome.
func (a *actor) completes() (completed bool) {
	a.await(func(h *hearing) bool {
		seen := h.outcomes[a.OrderID]
		completed = len(seen) > 0 && seen[0].status == events.StatusCompleted
		return len(seen) > 0
	})
	return completed
}

// race starts two things within a moment of each other, and waits for both. They must not draw random numbers.
func (a *actor) race(first, second func()) {
	var both sync.WaitGroup
	for _, runner := range []func(){first, second} {
		delay := between(a.random, 0, 300*time.Millisecond)
		both.Go(func() {
			sleep(a.ctx, delay)
			runner()
		})
	}
	both.Wait()
}

func (a *actor) oneIn(n int) bool { return a.random.IntN(n) == 0 }

func (a *actor) pause() { sleep(a.ctx, between(a.random, 0, 500*time.Millisecond)) }

// byHand does something at a provider, and reports false if it is too late for that.
func (a *actor) byHand(do func() error) bool {
	err := do()
	for err != nil && strings.Contains(err.Error(), "rate_limit") && sleep(a.ctx, time.Second) {
		err = do()
	}
	tooLate := err != nil && (strings.Contains(err.Error(), "wrong_status") || strings.Contains(err.Error(), "amount_too_large"))
	if !tooLate {
		a.check(err)
	}
	return err == nil
}

// check ends the run on an error that no fault explains.
func (a *actor) check(err error) {
	if err != nil && a.ctx.Err() == nil {
		a.shop.group.Go(func() error { return fmt.Errorf("order %s, %s: %w", a.OrderID, a.story.name, err) })
	}
}

// told returns the events of one type that the shop has heard about an order.
func told[E events.Event](h *hearing, orderID string) (found []E) {
	for _, e := range h.news[orderID] {
		if e, is := e.(E); is {
			found = append(found, e)
		}
	}
	return found
}

var tooEarlyReasons = []string{events.ReasonNotCompleted, events.ReasonUnknownOrder}

// sortVerdicts returns what Rondo has said to a story's request. Refusals as too early are only counted, unless it was meant to be.
func (h *hearing) sortVerdicts(in *input) (said []string, early int) {
	// Two requests under one id can only be told apart by the answer that each must get.
	reused := slices.Contains(in.want, events.ReasonIDInUse)
	for _, e := range h.news[in.about.OrderID] {
		switch v := verdict(in.event, e); {
		case v == "" || reused != (v == events.ReasonIDInUse):
		case slices.Contains(tooEarlyReasons, v) && !slices.Contains(in.want, v):
			early++
		default:
			said = append(said, v)
		}
	}
	return said, early
}

func (h *hearing) verdicts(in *input) []string {
	said, _ := h.sortVerdicts(in)
	return said
}

func (h *hearing) grants(in *input) bool { return slices.Contains(h.verdicts(in), granted) }

// verdict returns what an event says to a request, or "". An answer that has had to wait has another cause, so it goes by ids.
func verdict(request, e events.Event) string {
	var id string
	var met bool
	switch request := request.(type) {
	case events.RefundRequested:
		change, _ := refundChange(e)
		id, met = request.RefundID, change.RefundID == request.RefundID
	case events.ShipmentReported:
		update, _ := e.(events.ShipmentUpdated)
		id, met = request.ShipmentID, update.At.Equal(request.At)
	case events.ReturnReceived:
		back, _ := e.(events.InventoryReturned)
		id, met = request.ReturnID, back.ReturnID == request.ReturnID
	case events.PaymentReported:
		id = request.Intent + request.Reference
		met = paymentRef(e) == id
	case events.HoldEnded:
		met = isOutcome(e)
	case events.CancellationRequested:
		if refusal, is := e.(events.CancellationRefused); is {
			return refusal.Reason
		}
		_, withdrawn := e.(events.OrderWithdrawn)
		_, cancelled := e.(events.OrderCancelled)
		met = withdrawn || cancelled
	}
	if refusal, is := e.(events.RequestRefused); is && refusal.ID == id {
		return refusal.Reason
	}
	if met {
		return granted
	}
	return ""
}

func isOutcome(e events.Event) bool {
	_, completed := e.(events.OrderCompleted)
	_, cancelled := e.(events.OrderCancelled)
	return completed || cancelled
}

// paymentRef returns the intent or the reference that an event takes for the order, or gives back.
func paymentRef(e events.Event) string {
	switch e := e.(type) {
	case events.PaymentAuthorized:
		return e.ProviderRef
	case events.PaymentCollected:
		return e.ProviderRef
	case events.LatePaymentReturned:
		return e.ProviderRef
	}
	return ""
}

// refundChange returns the status that an event gives a refund, or "" if it is about none.
func refundChange(e events.Event) (_ events.RefundChange, status string) {
	switch e := e.(type) {
	case events.RefundPending:
		return events.RefundChange(e), events.RefundStatusPending
	case events.RefundSucceeded:
		return events.RefundChange(e), events.RefundStatusSucceeded
	case events.RefundFailed:
		return events.RefundChange(e), events.RefundStatusFailed
	}
	return events.RefundChange{}, ""
}
