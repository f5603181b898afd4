//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rondo-saga/rondo/internal/load"
	"github.com/rondo-saga/rondo/internal/retry"
)

// The rows that targets refer to.
const (
	rowInstant        = "Orders/s, providers at once"
	rowSlow           = "Orders/s, providers after 100 ms"
	rowP50            = "p50 at 20 orders/s, ms"
	rowP99            = "p99 at 20 orders/s, ms"
	rowIdle           = "Idle CPU, % of a core"
	rowHot            = "Orders/s, all on one SKU"
	rowStored         = "Orders/s, finished and waiting orders stored"
	rowOverload       = "Orders/s, offered 3 times its best"
	rowLines100       = "A 100-line order, ms"
	rowLines1000      = "A 1,000-line order, ms"
	rowMemory         = "Peak memory of the largest service, MB"
	rowMemorySlow     = rowMemory + ", after 100 ms"
	rowMemoryOverload = rowMemory + ", overloaded"
	rowRuns           = "Runs/s of five steps that do nothing"
	rowRunP50         = "p50 at 20 runs/s, ms"
	rowRunP99         = "p99 at 20 runs/s, ms"
	rowWaitingCPU     = "Idle CPU with runs waiting, % of a core"
	rowWaitingMemory  = "Peak memory with runs waiting, MB"
)

// The floor is no rival, since it cannot recover.
var targets = map[string]target{
	rowInstant:        {atLeast: 4, of: rowInstant, by: []string{dbos, watermill}},
	rowSlow:           {atLeast: 4, of: rowSlow, by: []string{dbos, watermill}},
	rowP50:            {atMost: 1.5, of: rowP50, by: []string{dbos}},
	rowP99:            {atMost: 1.5, of: rowP99, by: []string{dbos}},
	rowImport:         {atMost: 1000},
	rowHot:            {atLeast: 0.8, of: rowInstant, by: []string{rondo}},
	rowStored:         {atLeast: 0.8, of: rowInstant, by: []string{rondo}},
	rowOverload:       {atLeast: 0.9, of: rowInstant, by: []string{rondo}},
	rowLines1000:      {atMost: 10, of: rowLines100, by: []string{rondo}},
	rowMemory:         {atMost: 256},
	rowMemorySlow:     {atMost: 256},
	rowMemoryOverload: {atMost: 256},
	rowIdle:           {atMost: 3},
	rowGateway:        {atLeast: 0.8, of: rowInstant, by: []string{rondo}},
	rowGatewayP50:     {atMost: 5, of: rowP50, by: []string{rondo}, added: true},
	rowRuns:           {atLeast: 8, of: rowRuns, by: []string{dbos}},
	rowRunP50:         {atMost: 1, of: rowRunP50, by: []string{dbos}},
	rowRunP99:         {atMost: 1, of: rowRunP99, by: []string{dbos}},
	rowWaitingCPU:     {atMost: 3},
	rowWaitingMemory:  {atMost: 256},
}

// Each run of a scenario starts its subject afresh, on empty databases unless it says otherwise.
// Those that are compared with instant come soon after it.
var scenarios = []scenario{
	{name: "instant", run: instant, peers: []string{dbos, watermill, floor}},
	{name: "stored", run: stored},
	{name: "hot", run: hot, once: true},
	{name: "everything", run: everything},
	{name: "gateway", run: throughGateway},
	{name: "overload", run: overload, once: true},
	{name: "slow", run: slow, peers: []string{dbos, watermill}, otherPeers: []string{floor}},
	{name: "latency", run: latency, peers: []string{dbos}, otherPeers: []string{watermill, floor}},
	{name: "idle", run: idle, otherPeers: []string{dbos, watermill, floor}, once: true},
	{name: "import", run: duringImport},
	{name: "lines", run: lines, once: true},
	{name: "flows", run: flows, peers: []string{dbos}},
	{name: "waiting", run: waiting, once: true},
}

type scenario struct {
	name string
	run  func(context.Context, *lab, subject) ([]figure, error)
	// Rondo runs every scenario, and the peers with it. The others do with --all-peers.
	peers, otherPeers []string
	once              bool // only the last round has it, to save time
}

// A result is a window, and the peak memory of each service by its end.
type result struct {
	window
	names  []string
	memory []float64
}

func (l *lab) measure(ctx context.Context, s subject, with setup, pace load.Pace, length time.Duration) (r result, _ error) {
	err := l.try(ctx, s, with, func(ctx context.Context, t *trial) (err error) {
		r.window, err = t.measure(ctx, pace, length)
		for _, p := range t.services {
			peak, failed := p.peakMB()
			r.names, r.memory, err = append(r.names, p.name), append(r.memory, peak), cmp.Or(err, failed)
		}
		return err
	})
	return r, err
}

func (l *lab) fullLoad(ctx context.Context, s subject, with setup) (result, error) {
	inFlight := s.inFlight
	if with.delay > 0 {
		inFlight = s.inFlightSlow
	}
	return l.measure(ctx, s, with, load.Pace{InFlight: cmp.Or(l.InFlight, inFlight)}, l.Window)
}

func instant(ctx context.Context, l *lab, s subject) ([]figure, error) {
	r, err := l.fullLoad(ctx, s, setup{})
	if err != nil {
		return nil, err
	}
	each := func(cpu time.Duration) float64 { return cpu.Seconds() * 1000 / r.orders }
	var cpu, memory []figure
	for i, name := range r.names {
		if len(r.names) > 1 {
			cpu = append(cpu, figure{"· · " + name + ", ms", each(r.services[i])})
			memory = append(memory, figure{"· " + name + ", MB", r.memory[i]})
		}
	}
	return slices.Concat([]figure{
		{rowInstant, r.rate()},
		{"Cores busy", float64(r.stack()+r.harness) / float64(r.time)},
		{"CPU per order, all processes, ms", each(r.stack() + r.harness)},
		{"· services, ms", each(r.allServices())},
	}, cpu, []figure{
		{"· PostgreSQL, ms", each(r.postgres)},
		{"· NATS, ms", each(r.broker)},
		{"· harness and providers, ms", each(r.harness)},
		{"Commits per order", float64(r.commits) / r.orders},
		{rowMemory, slices.Max(r.memory)},
	}, memory), nil
}

func slow(ctx context.Context, l *lab, s subject) ([]figure, error) {
	r, err := l.fullLoad(ctx, s, setup{delay: 100 * time.Millisecond})
	if err != nil {
		return nil, err
	}
	return []figure{{rowSlow, r.rate()}, {rowMemorySlow, slices.Max(r.memory)}}, nil
}

func hot(ctx context.Context, l *lab, s subject) ([]figure, error) {
	r, err := l.fullLoad(ctx, s, setup{skus: 1})
	return []figure{{rowHot, r.rate()}}, err
}

func stored(ctx context.Context, l *lab, s subject) ([]figure, error) {
	if l.filled == nil {
		return nil, errors.New("the databases were not filled")
	}
	r, err := l.fullLoad(ctx, s, setup{site: l.filled})
	if err != nil {
		return nil, err
	}
	figures := []figure{{rowStored, r.rate()}, {"· finished", float64(l.Stored)}, {"· awaiting payment", float64(l.Waiting)}}
	// Its databases stay, so their writes are flushed here and not in the next run.
	return figures, l.filled.exec(ctx, services[0], `CHECKPOINT`)
}

// overload counts what ends while the orders keep coming, and not in the drain after.
func overload(ctx context.Context, l *lab, s subject) ([]figure, error) {
	rates := l.table.values[cell{rowInstant, s.name}]
	if len(rates) == 0 {
		return nil, errors.New("instant has given no rate")
	}
	r, err := l.measure(ctx, s, setup{}, load.Pace{Rate: int(3 * slices.Max(rates))}, l.Window)
	if err != nil {
		return nil, err
	}
	return []figure{
		{rowOverload, r.rate()},
		{"· offered, orders/s", float64(len(r.placed)) / r.time.Seconds()},
		{rowMemoryOverload, slices.Max(r.memory)},
	}, nil
}

// timeOrders returns how long each order takes to complete, at 20 a second.
func (t *trial) timeOrders(ctx context.Context) ([]time.Duration, error) {
	w, err := t.measure(ctx, load.Pace{Rate: 20}, t.lab.Window)
	if err != nil {
		return nil, err
	}
	times := load.Latencies(w.placed)
	if len(times) < max(1, len(w.placed)-1) { // the last one's news may trail its dispatch
		return nil, fmt.Errorf("only %d of %d orders were heard to complete", len(times), len(w.placed))
	}
	return times, nil
}

func (l *lab) timeOrders(ctx context.Context, s subject, with setup) (times []time.Duration, _ error) {
	with.light = true
	err := l.try(ctx, s, with, func(ctx context.Context, t *trial) (err error) {
		times, err = t.timeOrders(ctx)
		return err
	})
	return times, err
}

func latency(ctx context.Context, l *lab, s subject) ([]figure, error) {
	times, err := l.timeOrders(ctx, s, setup{})
	if err != nil {
		return nil, err
	}
	return []figure{{rowP50, load.Percentile(times, 50)}, {rowP99, load.Percentile(times, 99)}}, nil
}

// idle watches a stack that has done a few orders.
func idle(ctx context.Context, l *lab, s subject) (figures []figure, _ error) {
	err := l.try(ctx, s, setup{light: true}, func(ctx context.Context, t *trial) error {
		if err := cmp.Or(t.run.Offer(ctx, load.Pace{Orders: 20, InFlight: 1}, t.place), t.run.Drain(ctx)); err != nil {
			return err
		}
		share, err := t.idle(ctx)
		figures = []figure{{rowIdle, share}}
		return err
	})
	return figures, err
}

// idle returns the percentage of a core that the stack uses with nothing to do.
func (t *trial) idle(ctx context.Context) (float64, error) {
	_ = retry.Sleep(ctx, t.lab.Window/10) // for the last order's records
	u, err := t.use(ctx, t.lab.Window)
	return 100 * float64(u.stack()) / float64(u.time), err
}

// lines gives the median time from request to dispatch, of one order at a time.
func lines(ctx context.Context, l *lab, s subject) (figures []figure, _ error) {
	for _, size := range []struct {
		row   string
		lines int
	}{{rowLines100, 100}, {rowLines1000, 1000}} {
		r, err := l.measure(ctx, s, setup{lines: size.lines}, load.Pace{InFlight: 1}, l.Window)
		if err != nil {
			return nil, err
		}
		var times []time.Duration
		for _, timing := range r.placed {
			times = append(times, timing.Ended.Sub(timing.Placed))
		}
		if len(times) == 0 {
			return nil, fmt.Errorf("no order of %d lines began within the window", size.lines)
		}
		figures = append(figures, figure{size.row, load.Percentile(times, 50)})
	}
	return figures, nil
}
