package payment

import (
	"context"
	"embed"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/catalog"
	"github.com/rondo-saga/rondo/internal/query"
	"github.com/rondo-saga/rondo/outbox"
	"github.com/rondo-saga/rondo/saga"
	"github.com/rondo-saga/rondo/services/internal/reconcile"
	"github.com/rondo-saga/rondo/services/internal/wire"
)

//go:embed migrations/*.sql
var migrations embed.FS

var payments = saga.NewTable[payment]("payments", "order_id")

// requests are the shop's inputs that may wait for their answer, and share a call or a timer with others meanwhile.
var requests = saga.Types(events.RefundRequested{}, events.PaymentReported{}, events.HoldEnded{})

// overheard are the inputs that the order service reports if they are unreadable.
var overheard = slices.Concat(saga.Types(events.CancellationRequested{}), requests, wire.Decisions)

var reviewer = wire.Reviewer(catalog.Payment.Name)

// Config says where Stripe's API is, and how to call it.
type Config struct {
	StripeURL, StripeKey string
	// Installation marks this system's intents in a shared account. The default is "rondo".
	Installation string
	Calls        saga.Limits
	// The time between reconciliations, and how long an order is compared for. The defaults are 6 hours and 14 days.
	ReconcileEvery, ReconcileLookBack time.Duration
}

// Run runs the service on node until ctx ends.
func Run(ctx context.Context, node *outbox.Node, cfg Config) error {
	db, rules, api, hints := node.Config().DB, Rules(), newStripe(cfg), newHinter(node)
	node.Measure(pendingRefundAge(db))
	return reconcile.Serve(ctx, node, saga.Participant[Book]{
		Rules: rules, Decode: decode, Overhears: overheard, HearsAgain: requests, Store: payments, Migrations: migrations,
		Provider: api, Limits: cfg.Calls, Unhurried: saga.Types(events.OrderCreated{}, events.OrderCompleted{}, events.PaymentHinted{}),
		Intercept: hints.intercept, TraceOf: traceOf,
	}, reconcile.Config{
		Compare: lister{api, hints.notice}.books().Compare, Every: cfg.ReconcileEvery, LookBack: cfg.ReconcileLookBack,
		Calls: cfg.Calls, Workers: []outbox.Worker{hints.work},
	}, query.Handle(events.QueryPayment, status(db)), onRecord(db), reviewer.ListReviews(db, rules.Calls, reviewed(db)))
}

// traceOf keeps a cancellation in its order's trace, though no call or timer is open.
func traceOf(b *Book, orderID string) *string {
	if p := b.Get(orderID); p.Ordered {
		return &p.Trace
	}
	return nil
}

func status(db *pgxpool.Pool) func(context.Context, events.OrderQuery) (events.PaymentStatus, error) {
	return func(ctx context.Context, q events.OrderQuery) (events.PaymentStatus, error) {
		p, open, err := readOrder(ctx, db, q.OrderID)
		if err != nil {
			return events.PaymentStatus{}, err
		}
		step := wire.StepStatus(q.OrderID, p.stepState(open.Call != ""), p.subjectOf(""), open)
		if !p.TimerAt.IsZero() { // the timer is not the hold's
			step.HoldUntil = time.Time{}
			if p.readyToCapture() {
				step.HoldUntil = p.HoldUntil
			}
		}
		answer := events.PaymentStatus{StepStatus: step}
		for _, r := range p.Refunds {
			if r.Status != refundAsked {
				answer.Refunds = append(answer.Refunds, events.Refund{
					RefundID: r.ID, Status: r.Status, Amount: r.Amount, Currency: p.Currency, ProviderRef: r.Ref, Origin: r.Origin, Reason: r.Reason,
				})
			}
		}
		return answer, nil
	}
}

// reviewed gives the list of reviews the intent that each is about.
func reviewed(db *pgxpool.Pool) func(context.Context, events.OrderQuery) (events.StepStatus, error) {
	return func(ctx context.Context, q events.OrderQuery) (events.StepStatus, error) {
		p, open, err := readOrder(ctx, db, q.OrderID)
		return events.StepStatus{ProviderRef: p.subjectOf(open.Call)}, err
	}
}

func readOrder(ctx context.Context, db *pgxpool.Pool, orderID string) (payment, saga.State, error) {
	p, err := payments.Get(ctx, db, orderID)
	if err != nil {
		return p, saga.State{}, err
	}
	if !p.known() {
		return p, saga.State{}, fmt.Errorf("order %q: %w", orderID, query.ErrNotFound)
	}
	open, err := saga.ReadState(ctx, db, orderID)
	return p, open, err
}
