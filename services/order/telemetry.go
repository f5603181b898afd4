package order

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/catalog"
	"github.com/rondo-saga/rondo/outbox"
)

// stuckAfter is how long an unfinished order may make no progress, unless it is held or awaits payment.
const stuckAfter = 5 * time.Minute

const (
	completed = string(events.StatusCompleted)
	cancelled = string(events.StatusCancelled)
	rejected  = "rejected"
	noReason  = "none"
)

// reasons lists every series of the outcomes. A provider's code can be any
// text, so one that is not here is counted under the step that failed.
var reasons = map[string][]string{
	completed: {noReason},
	rejected:  {events.ReasonInvalid, events.ReasonOrderIDInUse, events.ReasonAlreadyCancelled},
	cancelled: cancellationReasons(),
}

func cancellationReasons() []string {
	list := []string{events.ReasonRequested, events.ReasonDeadline, events.ReasonUnknownOrder}
	for _, step := range catalog.Steps() {
		if !step.AfterOutcome {
			list = append(list, step.Reasons...)
			list = append(list, failed(step.Name))
		}
	}
	return list
}

func failed(step string) string { return step + "_failed" }

// A reporter tells the metrics and the log how orders end.
type reporter struct {
	node     *outbox.Node
	requests prometheus.Counter
	outcomes *prometheus.CounterVec
	duration *prometheus.HistogramVec
}

func newReporter(node *outbox.Node) *reporter {
	with := promauto.With(node.Config().Metrics)
	r := &reporter{
		node: node,
		requests: with.NewCounter(prometheus.CounterOpts{
			Name: "order_requests_total", Help: "Orders that were created, and requests that were rejected.",
		}),
		outcomes: with.NewCounterVec(prometheus.CounterOpts{
			Name: "order_outcomes_total", Help: "Orders that were completed or cancelled, and requests that were rejected.",
		}, []string{"outcome", "reason"}),
		duration: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "order_duration_seconds", Help: "Time from an order's creation to its outcome, any hold or wait for payment included.",
			Buckets: []float64{.025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 1800, 3600, 86400},
		}, []string{"outcome", "held"}),
	}
	// A series that is born at 1 shows no increase.
	for outcome, list := range reasons {
		for _, reason := range list {
			r.outcomes.WithLabelValues(outcome, reason)
		}
	}
	for _, held := range []string{"true", "false"} {
		r.duration.WithLabelValues(completed, held)
		r.duration.WithLabelValues(cancelled, held)
	}
	node.Measure(outbox.Gauge{
		Name: "order_stuck_orders", Help: "Unfinished orders and withdrawals with no progress for five minutes, unless held or awaiting payment.",
		Labels: []string{"status"}, Read: r.readStuck,
	})
	return r
}

func (r *reporter) published(b *Book, m outbox.Message) {
	switch e := m.Data.(type) {
	case events.OrderCreated:
		r.requests.Inc()
	case events.OrderCompleted:
		r.ended(b.Get(m.Key), noReason)
		if r.node.Config().Logger.Enabled(context.Background(), slog.LevelDebug) {
			r.node.Log(m.Key, m.Cause).Debug("order completed")
		}
	case events.OrderCancelled:
		reason := e.Reason
		if !slices.Contains(reasons[cancelled], reason) {
			reason = failed(e.FailedStep)
		}
		r.ended(b.Get(m.Key), reason)
		r.node.Log(m.Key, m.Cause).Info("order cancelled", "reason", reason)
	case events.OrderRejected:
		r.requests.Inc()
		r.outcomes.WithLabelValues(rejected, e.Reason).Inc()
		r.node.Log(m.Key, m.Cause).Info("order rejected", "reason", e.Reason)
	case events.OrderCancelling:
		if e.Reason == events.ReasonDeadline {
			r.node.Log(m.Key, m.Cause).Warn("order missed its deadline")
		}
	}
}

func (r *reporter) ended(o *order, reason string) {
	r.outcomes.WithLabelValues(string(o.Status), reason).Inc()
	if !o.CreatedAt.IsZero() { // an unknown id can be cancelled too
		held := strconv.FormatBool(!o.HoldUntil.IsZero() || !o.PayBy.IsZero()) // neither wait says how fast Rondo is
		last := slices.MaxFunc([]time.Time{o.StatusAt, o.InventoryAt, o.PaymentAt, o.DeliveryAt}, time.Time.Compare)
		r.duration.WithLabelValues(string(o.Status), held).Observe(last.Sub(o.CreatedAt).Seconds())
	}
}

// An undoing or a withdrawal that waits for nothing but a pending refund is not stuck.
// Nor is an order that a person has settled by hand, and whose stall they have accepted.
const countStuck = `
	SELECT status, coalesce(count, 0) FROM unnest('{pending,cancelling,completed}'::text[]) AS status
	LEFT JOIN (
		SELECT status, count(*) FROM orders o
		WHERE ` + shouldMove + ` AND ` + stillSince + ` < now() - $1::interval
		AND NOT (refund_pending AND (units_back OR ARRAY[inventory, delivery] <@ '{compensated,failed,skipped}'))
		AND NOT EXISTS (SELECT FROM cases c WHERE c.order_id = o.order_id AND kind = $2 AND accepted AND opened_at > ` + lastProgress + `)
		GROUP BY status) AS stuck USING (status)`

func (r *reporter) readStuck(ctx context.Context, report outbox.Report) error {
	rows, _ := r.node.Config().DB.Query(ctx, countStuck, stuckAfter, events.CaseOrderStalled)
	var status string
	var stuck float64
	_, err := pgx.ForEachRow(rows, []any{&status, &stuck}, func() error {
		report(stuck, status)
		return nil
	})
	return err
}
