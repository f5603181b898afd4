package telemetry

import (
	"regexp"
	"slices"
	"testing"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// The rules are the shipped ones without their waits, which promtool tests. Each fault stays, and must add just one alert.
func TestRealFaultsFireTheirAlerts(t *testing.T) {
	t.Parallel()
	s := rig.Start(t, rig.Config{})
	p := startPrometheus(t, s, regexp.MustCompile(`(?m)^ +for: \w+\n`).ReplaceAllString(read(t, monitoring+"alerts.yml"), ""))
	var want []string
	awaitAlso := func(alert string) {
		want = append(want, alert)
		slices.Sort(want)
		s.Eventually(alert+", and no other new alert", func() bool { return slices.Equal(p.firing(), want) })
	}

	paid := s.NewOrder()
	s.Place(paid)
	s.Completed(paid)
	s.Eventually("the sale to be scraped, and no alert", func() bool {
		return len(p.query(`rondo_order_outcomes_total{outcome="completed"} == 1`)) == 1 && len(p.firing()) == 0
	})

	for range 6 {
		declined := s.NewOrder()
		declined.Payment.Method = sandbox.MethodDeclined
		s.Place(declined)
		s.Ended(declined)
	}
	awaitAlso("RondoOrdersFailing")

	s.Send(events.ShipmentReported{OrderID: paid.OrderID, ShipmentID: "rest", Status: events.ShipmentShort})
	awaitAlso("RondoStockMissing")

	s.Fault(sandbox.Fault{OrderID: paid.OrderID, Call: sandbox.Refund, Kind: sandbox.Pending})
	s.Send(events.RefundRequested{OrderID: paid.OrderID, RefundID: "short"})
	s.Await(paid.OrderID, "RefundPending")
	s.Eventually("the refund to be two days old", func() bool {
		s.Exec(rig.Payment, `UPDATE payments SET watch_since = now() - interval '2 days' WHERE watch_since IS NOT NULL`)
		return len(p.query("rondo_payment_pending_refund_age_seconds > 86400")) == 1
	})
	awaitAlso("RondoRefundPending")

	must(t, s.Providers().LiftAll(t.Context()))
	s.Send(events.ReconciliationRequested{})
	s.Await(paid.OrderID, "RefundSucceeded")
	await(s, rig.Payment, "rondo_payment_pending_refund_age_seconds", 0)
}
