// Package reconcile runs a service's comparison with the world outside, on a
// schedule and on request, and keeps a case for each difference. It stands
// beside the saga's rules, and changes no order.
package reconcile

import (
	"cmp"
	"context"
	"embed"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/catalog"
	"github.com/rondo-saga/rondo/internal/query"
	"github.com/rondo-saga/rondo/outbox"
	"github.com/rondo-saga/rondo/saga"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Config says what a service compares, and when.
type Config struct {
	// Compare reads both sides, and tells the run what differs.
	Compare func(context.Context, *Run) error
	// Every is the time between scheduled runs. The default is 6 hours.
	Every time.Duration
	// LookBack is how long an order is compared for. The default is 14 days.
	LookBack time.Duration
	// Whole says that Compare reads everything, whatever the look-back. A difference
	// that it no longer finds has gone, and is a new one if it comes back.
	Whole bool
	// Watch, if set, also runs Compare this often, on every replica and with no report.
	// Such a Compare passes over what has a case, and closes those whose cause has gone.
	Watch time.Duration
	// Calls gives the timeout and the first backoff of a request to the provider.
	Calls saga.Limits
	// Workers run beside the reconciliation.
	Workers []outbox.Worker
}

type reconciler struct {
	Config
	node      *outbox.Node
	db        *pgxpool.Pool
	service   string
	requested chan struct{}
}

// Serve is [saga.Run] for a service that also reconciles and answers queries.
func Serve[B any](ctx context.Context, node *outbox.Node, p saga.Participant[B], cfg Config, endpoints ...query.Endpoint) error {
	if err := node.Migrate(ctx, "reconcile", migrations); err != nil {
		return err
	}
	cfg.Every, cfg.LookBack = cmp.Or(cfg.Every, 6*time.Hour), cmp.Or(cfg.LookBack, 14*24*time.Hour)
	r := &reconciler{Config: cfg, node: node, db: node.Config().DB, service: node.Config().Service, requested: make(chan struct{}, 1)}
	queries, err := query.Serve(node, append(endpoints,
		query.Handle(events.QueryCases(r.service), r.listCases), query.Handle(events.QueryCase(r.service), r.readCase),
		query.Handle(catalog.QueryPending(r.service), r.listPending))...)
	if err != nil {
		return err
	}
	r.measure()
	return saga.Run(ctx, node, join(r, p), append(cfg.Workers, queries, r.work, r.watch)...)
}

func afterCommit(tx *outbox.Tx, f func()) {
	tx.After(func(committed bool) {
		if committed {
			f()
		}
	})
}

func (r *reconciler) measure() {
	gauge := func(name, help, sql string) {
		r.node.Measure(outbox.Gauge{Name: name, Help: help, Read: func(ctx context.Context, report outbox.Report) error {
			var value float64
			err := r.db.QueryRow(ctx, sql).Scan(&value)
			report(value)
			return err
		}})
	}
	gauge("reconcile_open_cases", "Differences that wait for a person.", `SELECT count(*) FROM cases WHERE closed_at IS NULL`)
	r.node.Measure(r.casesByKind())
	gauge("reconcile_age_seconds", "Time since a reconciliation last read its whole look-back.",
		`SELECT extract(epoch FROM now() - finished_at)::float8 FROM reconcile_schedule`)
	r.node.Measure(outbox.Gauge{
		Name: "reconcile_interval_seconds", Help: "The time that is set between scheduled reconciliations.",
		Read: func(_ context.Context, report outbox.Report) error {
			report(r.Every.Seconds())
			return nil
		},
	})
}
