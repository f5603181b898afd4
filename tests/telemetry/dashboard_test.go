package telemetry

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// queryDashboard has a real Prometheus scrape the stack, until each query gives a number with the labels of its legend.
func queryDashboard(t *testing.T, s *rig.Stack) {
	var dashboard struct {
		Panels []struct {
			Targets []struct {
				Expr   string `json:"expr"`
				Legend string `json:"legendFormat"`
			} `json:"targets"`
		} `json:"panels"`
	}
	must(t, json.Unmarshal([]byte(read(t, monitoring+"dashboard.json")), &dashboard))
	if len(dashboard.Panels) == 0 {
		t.Fatal("the dashboard has no panel")
	}
	p := startPrometheus(t, s, "")
	await := func(query, legend string) {
		s.Eventually("a number from "+query, func() bool {
			return slices.ContainsFunc(p.query(strings.ReplaceAll(query, "$__rate_interval", "5m")), func(found series) bool {
				lacks := func(label string) bool { return found.Labels[label] == "" }
				return found.Value[1] != "NaN" && !slices.ContainsFunc(find(`{{(\w+)}}`, legend), lacks)
			})
		})
	}
	good, declined := s.NewOrder(), s.NewOrder()
	declined.Payment.Method = sandbox.MethodDeclined
	s.Place(good)
	s.Place(declined)
	await("sum(rondo_order_requests_total) == 2", "")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			await(target.Expr, target.Legend)
		}
	}
}
