// Package publish sends the records of a file to Rondo, each at most once, and finds out what becomes of them.
package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/internal/publish/inputfile"
)

const (
	// The most that may await the broker's acknowledgement.
	windowMessages = 256
	windowBytes    = 4 << 20
)

// ErrStillOpen means that a run gave up waiting. What it has sent goes on.
var ErrStillOpen = errors.New("no outcome came")

// Options say whether a run waits for the results, and for how long without a new one.
type Options struct {
	Wait    bool
	Timeout time.Duration
}

// Progress hears how a run goes, on the run's own goroutine.
type Progress interface {
	// Warn tells of trouble that does not stop the run.
	Warn(text string)
	// Delayed tells that an entry has a new reason for its delay.
	Delayed(*Entry)
	// Finished tells that an entry is sent or skipped and, if the run waits, has its result.
	Finished(*Entry)
}

// Run sends the records in order, and skips those that were sent before. The summary holds even if there is an error.
func Run(ctx context.Context, client *operator.Client, records []inputfile.Record, options Options, progress Progress) (Summary, error) {
	p := publisher{Options: options, client: client, tracker: newTracker(records), progress: progress}
	skus := StockedSKUs(records)
	var err error
	if p.versionsBefore, err = versionsOf(ctx, client, skus); err != nil {
		progress.Warn("cannot tell which SKUs are new: " + err.Error())
	}
	p.summary.NewSKUs = unknownAmong(skus, p.versionsBefore)
	err = p.run(ctx)
	for _, e := range p.tracker.entries {
		p.summary.count(e)
	}
	return p.summary, err
}

type publisher struct {
	Options
	client   *operator.Client
	tracker  *tracker
	progress Progress
	summary  Summary

	versionsBefore map[string]int64 // of the stock, by SKU; nil if inventory did not answer

	live     <-chan operator.Message // what the stream has stored since the run began; nil unless it waits
	finished int                     // entries
}

func (p *publisher) run(ctx context.Context) error {
	// The feed takes over exactly where the history ends.
	feed, err := p.client.Follow(ctx, operator.FromNow)
	if err != nil {
		return err
	}
	historyEnd := feed.Position()
	if p.Wait {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		p.live = feed.Pump(ctx)
	} else {
		feed.Close()
	}
	if err := p.recall(ctx, historyEnd); err != nil {
		return err
	}
	p.tracker.onResult, p.tracker.onDelay = p.finish, p.progress.Delayed

	for rest := p.tracker.entries; len(rest) > 0; {
		part := p.nextPart(rest)
		rest = rest[len(part):]
		if err := p.send(ctx, part); err != nil {
			return err
		}
		if p.Wait && len(rest) > 0 {
			needed := slices.DeleteFunc(slices.Clone(part), func(e *Entry) bool { return !e.IsStock() })
			if order := p.tracker.openOrderOf(rest[0]); order != nil {
				needed = append(needed, order)
			}
			if err := p.await(ctx, needed); err != nil {
				return err
			}
		}
	}
	if !p.Wait {
		return nil
	}
	return p.await(ctx, p.tracker.entries)
}

// finish reports an entry. One whose result comes before its turn is reported when it is sent or skipped.
func (p *publisher) finish(e *Entry) {
	if e.handled {
		p.finished++
		p.progress.Finished(e)
	}
}

// nextPart returns the entries up to the first that needs an earlier one to have taken effect.
// An order may need the stock above it, and a refund needs its order.
func (p *publisher) nextPart(entries []*Entry) []*Entry {
	stock := false
	for i, e := range entries {
		_, isOrder := e.Input.(events.OrderRequested)
		if isOrder && stock || i > 0 && p.Wait && p.tracker.openOrderOf(e) != nil {
			return entries[:i]
		}
		stock = stock || e.IsStock()
	}
	return entries
}

// send returns once the broker has acknowledged every entry that is no repeat.
func (p *publisher) send(ctx context.Context, entries []*Entry) error {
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
			p.tracker.observe(<-p.live)
		}
	}
	return ctx.Err()
}

// sendWindow is not interrupted, so that the count of what was sent stays true.
func (p *publisher) sendWindow(window []*Entry) (err error) {
	acks := make([]jetstream.PubAckFuture, len(window))
	for i, e := range window {
		if e.Skipped != "" {
			continue
		}
		id := e.MessageID
		if e.deadLetter > 0 {
			id = fmt.Sprintf("%s-%d", id, e.deadLetter) // or the broker would drop the new try as a duplicate
		}
		m := &nats.Msg{Subject: e.Input.EventType(), Data: e.Body}
		if acks[i], err = p.client.JetStream.PublishMsgAsync(m, jetstream.WithMsgID(id)); err != nil {
			return fmt.Errorf("send line %d: %w", e.Line, err)
		}
	}
	for i, e := range window {
		if acks[i] != nil {
			select {
			case ack := <-acks[i].Ok():
				e.sequence = ack.Sequence
				if ack.Duplicate {
					e.Skipped = "the broker has it already"
				}
			case err := <-acks[i].Err():
				return fmt.Errorf("the broker did not take line %d: %w", e.Line, err)
			case <-time.After(2 * operator.CommandTimeout):
				return fmt.Errorf("the broker did not acknowledge line %d: %w", e.Line, p.client.Explain(nats.ErrTimeout))
			}
		}
		e.handled = true
		if !p.Wait || !e.isOpen() {
			p.finish(e)
		}
	}
	return nil
}
