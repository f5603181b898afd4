package delivery

import (
	"context"
	"embed"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/query"
	"github.com/rondo-saga/rondo/outbox"
	"github.com/rondo-saga/rondo/saga"
	"github.com/rondo-saga/rondo/services/internal/wire"
)

//go:embed migrations/*.sql
var migrations embed.FS

var deliveries = saga.NewTable[delivery]("deliveries", "order_id")

// Config says where the carrier's API is, and how to call it.
type Config struct {
	CarrierURL, CarrierKey string
	Calls                  saga.Limits
}

// Run runs the service on node until ctx ends.
func Run(ctx context.Context, node *outbox.Node, cfg Config) error {
	db, rules := node.Config().DB, Rules()
	queries, err := query.Serve(node, query.Handle(events.QueryDelivery, status(db)), wire.Delivery.ListReviews(db, rules.Calls, status(db)))
	if err != nil {
		return err
	}
	return saga.Run(ctx, node, saga.Participant[Book]{
		Rules: rules, Decode: wire.Delivery.Decode, Overhears: wire.Decisions, Store: deliveries, Migrations: migrations,
		Provider: newCarrier(cfg), Limits: cfg.Calls, Unhurried: saga.Types(events.OrderCreated{}),
	}, queries)
}

func status(db *pgxpool.Pool) func(context.Context, events.OrderQuery) (events.StepStatus, error) {
	return func(ctx context.Context, q events.OrderQuery) (events.StepStatus, error) {
		d, err := deliveries.Get(ctx, db, q.OrderID)
		if err != nil {
			return events.StepStatus{}, err
		}
		if d == (delivery{}) {
			return events.StepStatus{}, fmt.Errorf("order %q: %w", q.OrderID, query.ErrNotFound)
		}
		open, err := saga.ReadState(ctx, db, q.OrderID)
		return wire.StepStatus(q.OrderID, d.stepState(open.Call != ""), d.Booking, open), err
	}
}
