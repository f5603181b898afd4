package load

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rondo-saga/rondo/events"
)

// The clock is synctest's, so these times are exact and take none.
func TestPace(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		pace   Pace
		placed []time.Duration
	}{
		"a rate ignores open orders": {Pace{Orders: 4, Rate: 100}, []time.Duration{0, 10 * ms, 20 * ms, 30 * ms}},
		"a window waits for room":    {Pace{Orders: 5, InFlight: 2}, []time.Duration{0, 0, 100 * ms, 100 * ms, 200 * ms}},
		"a ramp spreads the window":  {Pace{Orders: 4, InFlight: 2, Ramp: 40 * ms}, []time.Duration{0, 20 * ms, 100 * ms, 120 * ms}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				run, start := NewRun(NewCatalog(10, 2), time.Second), time.Now()
				err := run.Offer(t.Context(), c.pace, func(order events.Order) error {
					time.AfterFunc(70*ms, func() { run.Complete(order.OrderID) })
					time.AfterFunc(100*ms, func() {
						run.Complete(order.OrderID)
						run.End(order.OrderID, Dispatched)
						run.End(order.OrderID, "a repeat")
						run.End("0", "somebody else's")
					})
					return nil
				})
				if err := errors.Join(err, run.Drain(t.Context())); err != nil {
					t.Fatal(err)
				}
				var placed []time.Duration
				for _, timing := range run.Timings() {
					placed = append(placed, timing.Placed.Sub(start))
					if timing.Outcome != Dispatched || timing.Completed.Sub(timing.Placed) != 70*ms {
						t.Errorf("got %+v", timing)
					}
				}
				if !slices.Equal(placed, c.placed) {
					t.Errorf("placed at %v, want %v", placed, c.placed)
				}
			})
		})
	}
}

func TestAnOpenLoopStopsWhenNothingEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := NewRun(NewCatalog(1, 1), time.Second)
		err := run.Offer(t.Context(), Pace{Rate: 10}, func(events.Order) error { return nil })
		if placed := len(run.Timings()); !errors.Is(err, ErrStalled) || placed != 10 {
			t.Errorf("got %v after %d orders", err, placed)
		}
	})
}

func TestPercentile(t *testing.T) {
	var times []time.Duration
	for n := 200; n > 0; n-- {
		times = append(times, time.Duration(n)*time.Millisecond)
	}
	got := []float64{Percentile(times, 50), Percentile(times, 99), Percentile(times, 100), Percentile(times[:1], 50)}
	if want := []float64{100, 198, 200, 200}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
