package chaos

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

// A sample is the resident size of a replica at one moment.
type sample struct {
	life  *life
	at    time.Time
	ended int // orders, by then
	bytes int64
}

// A footprint is the samples of a service's replicas, oldest first.
type footprint []sample

// warmOrders is the least over which growth can be told from warming up.
const warmOrders = 10_000

// sampleMemory fills in the footprints until the last order has ended.
func (r *run) sampleMemory(ctx context.Context) error {
	for sleep(ctx, time.Second) && r.shop.left() > 0 {
		for _, p := range r.sys.replicas {
			l := p.life.Load()
			if bytes := l.memory("VmRSS"); bytes > 0 {
				r.footprints[p.service()] = append(r.footprints[p.service()], sample{l, time.Now(), r.shop.ended(), bytes})
			}
		}
	}
	return nil
}

// median is 0 if there is no sample.
func (f footprint) median() int64 {
	if len(f) == 0 {
		return 0
	}
	sizes := make([]int64, len(f))
	for i, s := range f {
		sizes[i] = s.bytes
	}
	slices.Sort(sizes)
	return sizes[len(sizes)/2]
}

// tenths returns the median of each tenth of the orders.
func (f footprint) tenths(orders int) (medians [10]int64) {
	var parts [10]footprint
	for _, s := range f {
		tenth := min(9, 10*s.ended/orders)
		parts[tenth] = append(parts[tenth], s)
	}
	for i, part := range parts {
		medians[i] = part.median()
	}
	return medians
}

// longestLife returns the samples of the process that saw most orders end. One that is killed often cannot show a leak.
func (f footprint) longestLife() (longest footprint) {
	lives := map[*life]footprint{}
	for _, s := range f {
		lives[s.life] = append(lives[s.life], s)
	}
	for _, samples := range lives {
		if longest == nil || samples.orders() > longest.orders() {
			longest = samples
		}
	}
	return longest
}

func (f footprint) orders() int {
	if len(f) == 0 {
		return 0
	}
	return f[len(f)-1].ended - f[0].ended
}

// ends returns the medians of the first and the last fifth.
func (f footprint) ends() (start, end int64) {
	fifth := (len(f) + 4) / 5
	return f[:fifth].median(), f[len(f)-fifth:].median()
}

// hasGrown leaves room for the collector, which lets the heap swing to three times what is live.
func hasGrown(from, to int64) bool { return to > from+from/4+16<<20 }

// growth describes how the service's memory has grown. It is empty if that is flat, or the run too short to tell.
func (f footprint) growth(orders int) string {
	tenths := f.tenths(orders)
	early, late := slices.Max(tenths[:5]), min(tenths[8], tenths[9])
	if orders >= 2*warmOrders && hasGrown(early, late) {
		return fmt.Sprintf("at most %d MB in the first half of the run, and at least %d MB in its last two tenths", early>>20, late>>20)
	}
	longest := f.longestLife()
	if start, end := longest.ends(); longest.orders() >= warmOrders && hasGrown(start, end) {
		return fmt.Sprintf("from %d MB to %d MB in one process, over %d orders", start>>20, end>>20, longest.orders())
	}
	return ""
}

func memoryTable(footprints map[string]footprint, orders int) string {
	var table strings.Builder
	for _, service := range slices.Sorted(maps.Keys(footprints)) {
		f := footprints[service]
		fmt.Fprintf(&table, "%14s", service)
		for _, median := range f.tenths(orders) {
			fmt.Fprintf(&table, "%4d", median>>20)
		}
		longest := f.longestLife()
		start, end := longest.ends()
		fmt.Fprintf(&table, "   longest life: %v and %d orders, from %d to %d\n",
			longest[len(longest)-1].at.Sub(longest[0].at).Round(time.Second), longest.orders(), start>>20, end>>20)
	}
	return table.String()
}

// drawFootprint makes up that of a process which is replaced after each lifespan of orders.
func drawFootprint(orders, lifespan int, megabytes func(ended int) int) (f footprint) {
	var l *life
	for ended := 0; ended < orders; ended += 100 {
		if ended%lifespan == 0 {
			l = &life{}
		}
		f = append(f, sample{life: l, ended: ended, bytes: int64(megabytes(ended)) << 20})
	}
	return f
}

func TestGrowthIsToldFromSwings(t *testing.T) {
	const orders = 200_000
	for name, c := range map[string]struct {
		lifespan  int
		megabytes func(ended int) int
		grows     bool
	}{
		"the collector's swings":      {orders, func(ended int) int { return 40 + ended%700/10 }, false},
		"warming up":                  {orders, func(ended int) int { return min(80, 20+ended/50) }, false},
		"a late backlog":              {orders, func(ended int) int { return 60 + 100*(ended/190_000) }, false},
		"a leak":                      {orders, func(ended int) int { return 60 + ended/4000 }, true},
		"a leak that kills hide":      {20_000, func(ended int) int { return 60 + ended%20_000/400 }, true},
		"loading more at every start": {1000, func(ended int) int { return 60 + ended/1000 }, true},
	} {
		if got := drawFootprint(orders, c.lifespan, c.megabytes).growth(orders); (got != "") != c.grows {
			t.Errorf("%s: the growth is %q", name, got)
		}
	}
}
