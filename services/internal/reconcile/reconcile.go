// Package reconcile runs a service's comparison with the world outside, on a
// schedule and on request, and keeps a case for each difference. It stands
// beside the saga's rules, and changes no order.
package reconcile

import (
	"cmp"
	"context"
	"embed"
	"slices"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/query"
	"github.com/rondo-saga/rondo/internal/reconcilers"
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
	// Calls gives the timeout and the first backoff of a request to the provider.
	Calls saga.Limits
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
		query.Handle(events.QueryCases(r.service), r.listCases), query.Handle(events.QueryCase(r.service), r.readCase))...)
	if err != nil {
		return err
	}
	r.measure()
	return saga.Run(ctx, node, join(r, p), queries, r.work)
}

// An input is a message for the reconciler. It queues its statements in the batch's transaction.
type input func(*outbox.Tx, outbox.Message)

func (input) EventType() string { return "reconcile.input" }

// join lets the reconciler's inputs share the participant's consumer and inbox.
// The store applies them, and the rules never see them.
func join[B any](r *reconciler, p saga.Participant[B]) saga.Participant[B] {
	// An unreadable one is the order service's to report.
	heard := saga.Types(events.CaseResolved{}, events.ReconciliationRequested{})
	p.Rules.Hears, p.Overhears = slices.Concat(p.Rules.Hears, heard), slices.Concat(p.Overhears, heard)
	p.Store = store[B]{p.Store}

	decode, decide := p.Decode, p.Rules.Decide
	p.Decode = func(e event.Event) (string, saga.Event, error) {
		key, data, err := decode(e)
		switch data := data.(type) {
		case events.ReconciliationRequested:
			return "", r.request(data), nil
		case events.CaseResolved:
			if reconcilers.OfCase(data.CaseID) != r.service {
				return "", nil, nil
			}
			return "", r.closeCase(data), nil
		case events.CaseOpened: // its own, after a restore
			return "", recallOpened(data), nil
		case events.CaseClosed:
			return "", recallClosed(data), nil
		}
		return key, data, err
	}
	p.Rules.Decide = func(book *B, in saga.Input) saga.Effects {
		if _, own := in.Event.(input); own {
			return saga.Effects{}
		}
		return decide(book, in)
	}
	return p
}

type store[B any] struct{ saga.Store[B] }

func (s store[B]) Load(ctx context.Context, tx *outbox.Tx, messages []outbox.Message) (*B, error) {
	for _, m := range messages {
		if apply, own := m.Data.(input); own {
			apply(tx, m)
		}
	}
	return s.Store.Load(ctx, tx, messages)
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
