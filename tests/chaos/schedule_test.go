package chaos

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// A fault is one entry of the schedule. Faults on different targets overlap.
type fault struct {
	kind string
	target
	at, length time.Duration
}

// A fault lasts up to longest, which outlasts a call's lease and the broker's ack wait.
const shortest, longest = 200 * time.Millisecond, 6 * time.Second

// schedule draws the run's faults. Every kind has its turn, twice if there is room.
func schedule(c config, kinds, outages []kind) []fault {
	random := rand.New(rand.NewPCG(c.seed, 1))
	var faults []fault
	if c.outage > 0 && c.faults > 0 {
		k := outages[c.seed%uint64(len(outages))]
		faults = append(faults, fault{k.name, k.targets[0], between(random, c.span()/5, c.span()*4/5), c.outage})
	}

	deck := slices.Concat(kinds, kinds)
	var weighted []kind
	for _, k := range kinds {
		weighted = append(weighted, slices.Repeat([]kind{k}, k.weight)...)
	}
	for len(deck) < c.faults {
		deck = append(deck, pick(random, weighted))
	}
	for _, k := range deck[:c.faults-len(faults)] {
		var f fault
		// If its target is never free, the last draw stands, and waits its turn.
		for range 100 {
			length := between(random, shortest, between(random, time.Second, longest))
			t, latest := pick(random, k.targets), c.span()-lead/2
			if t.within > 0 {
				latest = min(latest, c.timeOf(t.within))
			}
			f = fault{k.name, t, between(random, 0, latest), length}
			if !slices.ContainsFunc(faults, f.collides) {
				break
			}
		}
		faults = append(faults, f)
	}
	slices.SortStableFunc(faults, func(a, b fault) int { return cmp.Compare(a.at, b.at) })
	return faults
}

func (f fault) collides(g fault) bool {
	const respite = time.Second
	return f.name == g.name && f.at < g.at+g.length+respite && g.at < f.at+f.length+respite
}

// needs returns the targets that a fault keeps to itself. They are sorted, so that two faults cannot wait for each other.
func (f fault) needs() []string {
	return slices.Sorted(slices.Values(append([]string{f.name}, f.spared...)))
}

// inflict carries out the schedule, and returns once every fault has been taken away.
func (r *run) inflict(ctx context.Context, log io.Writer) error {
	byTarget, busy := map[string][]fault{}, map[string]*sync.Mutex{}
	for _, f := range r.faults {
		byTarget[f.name] = append(byTarget[f.name], f)
		for _, name := range f.needs() {
			busy[name] = &sync.Mutex{}
		}
	}
	carryOut := func(ctx context.Context, f fault) error {
		for _, name := range f.needs() {
			busy[name].Lock()
			defer busy[name].Unlock()
		}
		fmt.Fprintf(log, "%s %s: %s, for %v\n", time.Now().Format("15:04:05.000"), f.name, f.kind, f.length.Round(time.Millisecond))
		return f.strike(ctx, func() { sleep(ctx, f.length) })
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, queue := range byTarget {
		group.Go(func() error {
			for _, f := range queue {
				for due := false; !due; due = r.progress() >= f.at {
					if !sleep(ctx, 50*time.Millisecond) {
						return ctx.Err()
					}
				}
				if f.at > r.closing() {
					break
				}
				if err := carryOut(ctx, f); err != nil {
					return fmt.Errorf("%s: %s: %w", f.name, f.kind, err)
				}
				r.mu.Lock()
				r.passed = append(r.passed, f)
				r.mu.Unlock()
			}
			return nil
		})
	}
	return group.Wait()
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}
