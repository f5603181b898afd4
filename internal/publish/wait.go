package publish

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/catalog"
	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/internal/publish/inputfile"
)

// silenceGrace is how long an answer may trail a service's acknowledgement.
const silenceGrace = 2 * time.Second

// await returns when each of the entries has a result.
func (p *publisher) await(ctx context.Context, entries []*Entry) error {
	tick := time.NewTicker(min(silenceGrace, p.Timeout))
	defer tick.Stop()
	deadline := time.NewTimer(p.Timeout)
	defer deadline.Stop()
	var ignored []*Entry // as of the last tick, which gives a late answer one tick to arrive
	finished := p.finished
	for {
		for len(entries) > 0 && !entries[0].isOpen() {
			entries = entries[1:]
		}
		if len(entries) == 0 {
			return nil
		}
		if p.finished > finished {
			finished, ignored = p.finished, nil
			deadline.Reset(p.Timeout)
		}
		select {
		case m := <-p.live:
			p.tracker.observe(m)
		case <-tick.C:
			if len(p.live) == 0 {
				p.settleIgnored(ctx, ignored)
				ignored = p.ignored(ctx, entries)
			}
		case <-deadline.C:
			return fmt.Errorf("%w for %s", ErrStillOpen, p.Timeout)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// ignored returns the entries that their service has acknowledged and not answered.
func (p *publisher) ignored(ctx context.Context, entries []*Entry) (ignored []*Entry) {
	done := map[string]uint64{} // by consumer
	for _, e := range entries {
		if !e.isOpen() || e.accepted {
			continue
		}
		consumer := cmp.Or(operator.TakenBy(e.Input), "order-intake")
		if e.IsStock() {
			consumer = catalog.Inventory.Name
		} else if e.ofRun() != nil {
			consumer = catalog.Flows.Name
		}
		if _, asked := done[consumer]; !asked {
			done[consumer] = p.client.Acknowledged(ctx, consumer)
		}
		if e.sequence <= done[consumer] {
			ignored = append(ignored, e)
		}
	}
	return ignored
}

// settleIgnored takes ignored entries for repeats of messages that the stream
// no longer holds, since a service answers every other input.
func (p *publisher) settleIgnored(ctx context.Context, entries []*Entry) {
	const forgotten = "Rondo took it without an answer, as it does a repeat"
	unchanged := p.unchangedSKUs(ctx, entries)
	for _, e := range entries {
		if !e.isOpen() || e.accepted {
			continue
		}
		if e.ofRun() != nil {
			p.settleIgnoredRun(ctx, e)
			continue
		}
		if e.IsStock() {
			if !unchanged[e.Input.Key()] {
				continue // its answer may only be late, and a user who is told to send it anew would count it twice
			}
			e.Skipped = forgotten
			r := Result{TookEffect, "nothing was added"}
			if _, isCount := e.Input.(events.StockCounted); isCount {
				r = Result{TurnedDown, "not set"}
			}
			p.tracker.settle(e, r)
			continue
		}
		if e.isRequest() {
			if answer, known := p.client.Recorded(ctx, e.Input); known {
				p.tracker.takeAnswer(e, answer)
			}
			continue
		}
		order, err := p.client.Order(ctx, e.Input.Key())
		if err != nil {
			return // the next tick asks again
		}
		if _, isOrder := e.Input.(events.OrderRequested); isOrder {
			e.Skipped, e.accepted = forgotten, true
		} else if order.Status == events.StatusCompleted {
			e.Skipped = forgotten
			p.tracker.settle(e, Result{TurnedDown, "refused: " + events.ReasonAlreadyCompleted})
		}
		p.tracker.conclude(order)
	}
}

// unchangedSKUs returns those of the entries' SKUs whose stock is known to be as it was before the run.
func (p *publisher) unchangedSKUs(ctx context.Context, entries []*Entry) map[string]bool {
	records := make([]inputfile.Record, len(entries))
	for i, e := range entries {
		records[i] = e.Record
	}
	versions, _ := versionsOf(ctx, p.client, StockedSKUs(records)) // after an error, the next tick asks again
	unchanged := map[string]bool{}
	for sku, version := range versions {
		before, known := p.versionsBefore[sku]
		unchanged[sku] = known && version == before
	}
	return unchanged
}
