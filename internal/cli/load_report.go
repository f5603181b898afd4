package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rondo-saga/rondo/internal/load"
)

type loadReport struct {
	Prefix    string         `json:"prefix"`
	Placed    int            `json:"placed"`
	Outcomes  map[string]int `json:"outcomes"`
	Seconds   float64        `json:"seconds"` // from the first request to the last outcome
	PerSecond float64        `json:"orders_per_second"`
	Latency   *loadLatency   `json:"latency_ms,omitzero"` // nil if no order completed
}

type loadLatency struct {
	P50 float64 `json:"p50"`
	P90 float64 `json:"p90"`
	P99 float64 `json:"p99"`
	Max float64 `json:"max"`
}

func newLoadReport(prefix string, timings []load.Timing) loadReport {
	r := loadReport{Prefix: prefix, Placed: len(timings), Outcomes: map[string]int{}}
	var took time.Duration
	for _, t := range timings {
		r.Outcomes[cmp.Or(t.Outcome, "open")]++
		took = max(took, t.Ended.Sub(timings[0].Placed))
	}
	if r.Seconds = took.Seconds(); took > 0 {
		r.PerSecond = float64(r.Outcomes[load.Dispatched]) / r.Seconds
	}
	if times := load.Latencies(timings); len(times) > 0 {
		r.Latency = &loadLatency{load.Percentile(times, 50), load.Percentile(times, 90), load.Percentile(times, 99), load.Percentile(times, 100)}
	}
	return r
}

func (r loadReport) text() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%.1f orders a second dispatched, over %.1f s\n", r.PerSecond, r.Seconds)
	if l := r.Latency; l != nil {
		fmt.Fprintf(&b, "Request to OrderCompleted: p50 %.1f ms, p90 %.1f ms, p99 %.1f ms, longest %.1f ms\n", l.P50, l.P90, l.P99, l.Max)
	}
	for _, outcome := range slices.Sorted(maps.Keys(r.Outcomes)) {
		fmt.Fprintf(&b, "%8d %s\n", r.Outcomes[outcome], printable(outcome))
	}
	return b.String()
}
