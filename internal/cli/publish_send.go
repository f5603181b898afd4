package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo-saga/rondo/events"
)

const (
	// The most that may await the broker's acknowledgement.
	windowMessages = 256
	windowBytes    = 4 << 20

	// silenceGrace is how long an answer may trail a service's acknowledgement.
	silenceGrace = 2 * time.Second
)

var errStillOpen = errors.New("no outcome came")

// A publisher sends one input's records in order, and follows what becomes of them.
type publisher struct {
	client  *client
	ledger  *ledger
	report  *publishReport
	wait    bool
	timeout time.Duration

	live <-chan message
}

func (p *publisher) run(ctx context.Context) error {
	// The feed takes over exactly where the history ends.
	feed, err := p.client.follow(ctx, fromNow)
	if err != nil {
		return err
	}
	historyEnd := feed.last
	if p.wait {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		p.live = pump(ctx, feed)
	} else {
		feed.close()
	}
	if err := p.recall(ctx, historyEnd); err != nil {
		return err
	}
	p.ledger.onResult, p.ledger.onDelay = p.report.update, p.report.delayed

	for rest := p.ledger.entries; len(rest) > 0; {
		part := nextPart(rest)
		rest = rest[len(part):]
		if err := p.send(ctx, part); err != nil {
			return err
		}
		if p.wait && len(rest) > 0 {
			stock := slices.DeleteFunc(slices.Clone(part), func(e *entry) bool { return !e.isStock() })
			if err := p.await(ctx, stock); err != nil {
				return err
			}
		}
	}
	if !p.wait {
		return nil
	}
	return p.await(ctx, p.ledger.entries)
}

func pump(ctx context.Context, f *feed) <-chan message {
	live := make(chan message, windowMessages)
	go func() {
		defer f.close()
		for {
			m, err := f.next(ctx)
			if err != nil {
				return
			}
			select {
			case live <- m:
			case <-ctx.Done():
			}
		}
	}()
	return live
}

// nextPart returns the entries up to the first order that has stock before it.
func nextPart(entries []*entry) []*entry {
	stock := false
	for i, e := range entries {
		if _, isOrder := e.Input.(events.OrderRequested); isOrder && stock {
			return entries[:i]
		}
		stock = stock || e.isStock()
	}
	return entries
}

// send returns once the broker has acknowledged every entry that is no repeat.
func (p *publisher) send(ctx context.Context, entries []*entry) error {
	for len(entries) > 0 && ctx.Err() == nil {
		n := 0
		for size := 0; n < min(len(entries), windowMessages) && size < windowBytes; n++ {
			size += len(entries[n].Body)
		}
		if err := p.sendWindow(entries[:n]); err != nil {
			return err
		}
		entries = entries[n:]
		for range len(p.live) {
			p.ledger.observe(<-p.live)
		}
	}
	return ctx.Err()
}

// sendWindow is not interrupted, so that the count of what was sent stays true.
func (p *publisher) sendWindow(window []*entry) (err error) {
	acks := make([]jetstream.PubAckFuture, len(window))
	for i, e := range window {
		if e.skipped != "" {
			continue
		}
		id := e.MessageID
		if e.deadLetter > 0 {
			id = fmt.Sprintf("%s-%d", id, e.deadLetter) // or the broker would drop the new try as a duplicate
		}
		m := &nats.Msg{Subject: e.Input.EventType(), Data: e.Body}
		if acks[i], err = p.client.js.PublishMsgAsync(m, jetstream.WithMsgID(id)); err != nil {
			return fmt.Errorf("send line %d: %w", e.Line, err)
		}
	}
	for i, e := range window {
		if acks[i] != nil {
			select {
			case ack := <-acks[i].Ok():
				if e.sequence = ack.Sequence; ack.Duplicate {
					e.skipped = "the broker has it already"
				}
			case err := <-acks[i].Err():
				return fmt.Errorf("the broker did not take line %d: %w", e.Line, err)
			case <-time.After(2 * answerLimit):
				return fmt.Errorf("the broker did not acknowledge line %d: %w", e.Line, p.client.explain(nats.ErrTimeout))
			}
		}
		p.report.handled(e)
	}
	return nil
}

// await returns when each of the entries has a result.
func (p *publisher) await(ctx context.Context, entries []*entry) error {
	tick := time.NewTicker(min(silenceGrace, p.timeout))
	defer tick.Stop()
	deadline := time.NewTimer(p.timeout)
	defer deadline.Stop()
	var passed []*entry
	for done := p.report.done; ; {
		for len(entries) > 0 && entries[0].result.ending != stillOpen {
			entries = entries[1:]
		}
		if len(entries) == 0 {
			return nil
		}
		if p.report.done > done {
			done, passed = p.report.done, nil
			deadline.Reset(p.timeout)
		}
		select {
		case m := <-p.live:
			p.ledger.observe(m)
		case <-tick.C:
			if len(p.live) == 0 {
				p.settleSilent(ctx, passed)
				passed = p.passedOver(ctx, entries)
			}
		case <-deadline.C:
			return fmt.Errorf("%w for %s", errStillOpen, p.timeout)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// passedOver returns the entries that their service has dealt with and not answered.
func (p *publisher) passedOver(ctx context.Context, entries []*entry) []*entry {
	floor := func(name string) uint64 {
		ctx, cancel := context.WithTimeout(ctx, quietLimit)
		defer cancel()
		consumer, err := p.client.js.Consumer(ctx, streamName, name)
		if err != nil {
			return 0 // nothing is known to be dealt with, so the wait goes on
		}
		return consumer.CachedInfo().AckFloor.Stream
	}
	stock, orders := floor("inventory"), floor("order-intake")
	return slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool {
		return e.result.ending != stillOpen || e.accepted || e.isStock() && e.sequence > stock || !e.isStock() && e.sequence > orders
	})
}

// settleSilent concludes from a service's silence that entries are repeats of
// what the stream no longer holds. Nothing else goes unanswered.
func (p *publisher) settleSilent(ctx context.Context, entries []*entry) {
	const forgotten = "Rondo took it without an answer, as it does a repeat"
	for _, e := range entries {
		if e.result.ending != stillOpen || e.accepted {
			continue
		}
		if e.isStock() {
			e.skipped = forgotten
			r := result{tookEffect, "nothing was added"}
			if _, isCount := e.Input.(events.StockCounted); isCount {
				r = result{turnedDown, "not set"}
			}
			p.ledger.settle(e, r)
			continue
		}
		order, err := ask[events.OrderStatus](ctx, p.client, events.QueryOrder, events.OrderQuery{OrderID: e.Input.Key()})
		if err != nil {
			return // the next tick asks again
		}
		if _, isOrder := e.Input.(events.OrderRequested); isOrder {
			e.skipped, e.accepted = forgotten, true
		} else if order.Status == events.StatusCompleted {
			e.skipped = forgotten
			p.ledger.settle(e, result{turnedDown, "refused: " + events.ReasonAlreadyCompleted})
		}
		p.ledger.conclude(order)
	}
}
