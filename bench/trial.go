//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/load"
	"github.com/rondo-saga/rondo/internal/retry"
	"github.com/rondo-saga/rondo/internal/sandbox"
)

// patience is how long a subject may take to start, or go without ending an order.
const patience = time.Minute

// A setup is how a run differs from the usual one.
type setup struct {
	skus, lines int           // 1,000 and 2 if zero
	delay       time.Duration // before a provider answers
	light       bool          // the load is, so a subject is tuned for latency
	optional    []string      // services that Rondo runs beside the four
	overHTTP    bool          // it is sent its orders through the last of them, the gateway
	site        *site         // an empty one if nil
}

// A trial is one subject, running, with providers of its own.
type trial struct {
	setup
	lab          *lab
	catalog      load.Catalog
	run          *load.Run
	providersURL string
	mailAddress  string
	records      *sandbox.Client

	// The subject sets these as it starts.
	services []*process
	broker   *process   // nil if it needs none
	conn     *nats.Conn // to the broker
	place    func(events.Order) error
	// auditRuns is set by a subject that runs flows and not orders. It counts those whose record is whole.
	auditRuns string

	fail     context.CancelCauseFunc
	cleanups []func()
}

// try starts a subject, lets use drive it, waits for its last order, audits it and stops it.
func (l *lab) try(ctx context.Context, s subject, with setup, use func(context.Context, *trial) error) (err error) {
	if with.site == nil {
		if with.site, err = l.newSite(ctx); err != nil {
			return err
		}
		defer func(ctx context.Context) { err = cmp.Or(err, l.drop(ctx, with.site)) }(ctx)
	}
	t := &trial{setup: with, lab: l, catalog: load.NewCatalog(cmp.Or(with.skus, 1000), cmp.Or(with.lines, 2))}
	t.run = load.NewRun(t.catalog, patience)
	ctx, t.fail = context.WithCancelCause(ctx)
	defer func() {
		err = cmp.Or(context.Cause(ctx), err) // such as a process that has died
		t.fail(nil)
		for _, cleanup := range slices.Backward(t.cleanups) {
			cleanup()
		}
	}()

	if err := t.startProviders(ctx); err != nil {
		return err
	}
	if err := s.start(ctx, t); err != nil {
		return fmt.Errorf("start: %w", err)
	}
	if err := use(ctx, t); err != nil {
		return err
	}
	if err := t.settle(ctx); err != nil {
		return fmt.Errorf("audit: %w", err)
	}
	return nil
}

// settle allows for the records that a subject writes after the dispatch.
func (t *trial) settle(ctx context.Context) error {
	if err := t.run.Drain(ctx); err != nil {
		return err
	}
	if t.auditRuns != "" {
		return t.countRuns(ctx)
	}
	books, err := t.auditProviders(ctx)
	if err != nil {
		return err
	}
	return eventually(ctx, func() error { return t.auditDatabases(ctx, books) })
}

// A window is what happened while a run was measured.
type window struct {
	usage
	placed []load.Timing
	orders float64 // that were dispatched
}

func (w window) rate() float64 { return w.orders / w.time.Seconds() }

// measure offers orders for the warm-up and then for length, and waits for them all.
func (t *trial) measure(ctx context.Context, pace load.Pace, length time.Duration) (w window, err error) {
	// Slow providers need longer to fill the pipeline: an order waits for five answers.
	warmup := t.lab.Warmup + 5*t.delay
	pace.Ramp = warmup / 2

	offering, stop := context.WithCancel(ctx)
	defer stop()
	offered := make(chan error, 1)
	go func() { offered <- t.run.Offer(offering, pace, t.place) }()

	_ = retry.Sleep(ctx, warmup)
	from := time.Now()
	w.usage, err = t.use(ctx, length)
	to := from.Add(w.time)
	if err == nil && pace.InFlight > 0 {
		// The load stays on, or the window's last orders would have the machine to themselves.
		err = eventually(ctx, func() error {
			if slices.ContainsFunc(t.run.Timings(), func(o load.Timing) bool { return o.Placed.Before(to) && o.Ended.IsZero() }) {
				return load.ErrStalled
			}
			return nil
		})
	}
	stop()
	if stopped := <-offered; !errors.Is(stopped, context.Canceled) {
		err = cmp.Or(stopped, err)
	}
	if err = cmp.Or(err, t.run.Drain(ctx)); err != nil {
		return w, err
	}
	w.count(t.run.Timings(), from, pace.InFlight > 0)
	return w, nil
}

// count adds up the orders that were dispatched within the window. With a fixed
// number in flight they travel in waves, and a short window would catch one
// more or one less. So there, an order counts for the share of its time, from
// request to dispatch, that fell within the window.
func (w *window) count(timings []load.Timing, from time.Time, shares bool) {
	for _, o := range timings {
		placed, ended := o.Placed.Sub(from), o.Ended.Sub(from)
		if placed >= 0 && placed < w.time {
			w.placed = append(w.placed, o)
		}
		if shares {
			w.orders += float64(max(0, min(ended, w.time)-max(placed, 0))) / float64(ended-placed)
		} else if ended >= 0 && ended < w.time {
			w.orders++
		}
	}
}

// eventually returns check's last error if it has not passed within patience.
func eventually(ctx context.Context, check func() error) error {
	for limit := time.Now().Add(patience); ; _ = retry.Sleep(ctx, 20*time.Millisecond) {
		if err := check(); err == nil || ctx.Err() != nil || time.Now().After(limit) {
			return err
		}
	}
}
