package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/load"
	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/internal/settings"
	"github.com/rondo-saga/rondo/internal/terminal"
)

const (
	defaultInFlight = 256
	mostLoadOrders  = 1_000_000
	mostLoadLines   = 10_000_000 // in all its orders
	mostLoadRate    = 100_000
)

type loadCommand struct {
	Orders   int            `env:"-" default:"1000" help:"How many orders to place."`
	Rate     *int           `env:"-" xor:"pace" placeholder:"N" help:"Place this many a second, however many are open."`
	InFlight *int           `env:"-" xor:"pace" placeholder:"N" help:"Keep this many open at once; 256 unless --rate is given."`
	Lines    int            `env:"-" default:"2" help:"Lines in each order."`
	SKUs     settings.Count `env:"-" name:"skus" default:"1000" help:"How many SKUs the lines are drawn from."`
	Timeout  time.Duration  `env:"-" default:"30s" help:"Give up when no order has ended for this long."`
	operator.Signature
	outputFlags
	clientSettings
}

func (loadCommand) Help() string {
	return `It is for a stack whose providers are the sandbox. Its orders have test cards only, and it places none until a probe has shown that both Stripe and the carrier are the sandbox. It stops unless the first order is dispatched. Its orders and SKUs, all named load-…, stay in the databases.

It exits with 0 if every order is dispatched, 3 if one is not or a provider is real, and 4 if it stopped with orders still to come.

Examples:

  rondo load --orders 20000
  rondo load --orders 1200 --rate 20 --json`
}

func (c loadCommand) Check() error {
	within := func(flag string, value *int, most int) error {
		if value != nil && (*value < 1 || *value > most) {
			return fmt.Errorf("--%s must be from 1 to %d", flag, most)
		}
		return nil
	}
	err := errors.Join(
		within("orders", &c.Orders, mostLoadOrders), within("lines", &c.Lines, events.MaxItems),
		within("rate", c.Rate, mostLoadRate), within("in-flight", c.InFlight, mostLoadRate),
	)
	if err == nil && c.Orders*c.Lines > mostLoadLines {
		return fmt.Errorf("--orders times --lines must be at most %d", mostLoadLines)
	}
	return err
}

func (c *loadCommand) pace() load.Pace {
	if c.Rate != nil {
		return load.Pace{Orders: c.Orders, Rate: *c.Rate}
	}
	return load.Pace{Orders: c.Orders, InFlight: *cmp.Or(c.InFlight, new(defaultInFlight))}
}

func (c *loadCommand) Run(ctx context.Context, term terminal.Streams) error {
	rondo, err := c.connectAs(ctx, c.Signature)
	if err != nil {
		return err
	}
	defer rondo.Close()
	catalog := load.NewCatalog(int(c.SKUs), c.Lines)
	shop, err := load.OpenShop(ctx, rondo, catalog, c.Timeout)
	if errors.Is(err, load.ErrNotSandbox) {
		return refuse(term, "no load was placed, because %v", err)
	}
	if err != nil {
		return fmt.Errorf("no load was placed: %w", err)
	}

	run := load.NewRun(catalog, c.Timeout)
	if err := errors.Join(shop.TellCompletions(run), shop.TellDispatches(run)); err != nil {
		return err
	}
	fmt.Fprintf(term.Err, "Placing %d orders as %s…\n", c.Orders, catalog.Prefix)
	stopped := run.OfferAfterTrial(ctx, c.pace(), shop.Place)

	report := load.NewReport(catalog.Prefix, run.Timings())
	if c.JSON {
		err = terminal.WriteJSON(term.Out, report)
	} else {
		_, err = io.WriteString(term.Out, loadText(report))
	}
	switch {
	case err != nil || report.Outcomes[load.Dispatched] == c.Orders:
		return err
	case shop.Err() != nil:
		return shop.Err()
	case stopped == nil:
		return refuse(term, "not every order was dispatched")
	case ctx.Err() != nil || errors.Is(stopped, load.ErrStalled):
		fmt.Fprintf(term.Err, "rondo: stopped after placing %d of %d orders: %v; those that are open go on\n", report.Placed, c.Orders, stopped)
		return exitStatus(exitUndecided)
	}
	return stopped
}

func loadText(r load.Report) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%.1f orders a second dispatched, over %.1f s\n", r.PerSecond, r.Seconds)
	if l := r.Latency; l != nil {
		fmt.Fprintf(&b, "Request to OrderCompleted: p50 %.1f ms, p90 %.1f ms, p99 %.1f ms, longest %.1f ms\n", l.P50, l.P90, l.P99, l.Max)
	}
	for _, outcome := range slices.Sorted(maps.Keys(r.Outcomes)) {
		fmt.Fprintf(&b, "%8d %s\n", r.Outcomes[outcome], terminal.Printable(outcome))
	}
	return b.String()
}
