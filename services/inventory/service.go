package inventory

import (
	"context"
	"embed"
	"fmt"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/query"
	"github.com/rondo-saga/rondo/outbox"
	"github.com/rondo-saga/rondo/saga"
	"github.com/rondo-saga/rondo/services/internal/reconcile"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Config holds the service's settings.
type Config struct {
	// ReconcileEvery is the time between reconciliations. The default is 6 hours.
	ReconcileEvery time.Duration
	// ShipmentsReported keeps a sale's units on the shelf until they are reported shipped or short.
	// Otherwise they are taken to leave at the order's dispatch.
	ShipmentsReported bool
}

// Run runs the service on node until ctx ends.
func Run(ctx context.Context, node *outbox.Node, cfg Config) error {
	db := node.Config().DB
	levels := query.Handle(events.QueryStock, func(ctx context.Context, q events.StockQuery) (events.Stock, error) {
		s, err := stocks.Get(ctx, db, q.SKU)
		if err == nil && !s.known() {
			err = fmt.Errorf("SKU %q: %w", q.SKU, query.ErrNotFound)
		}
		return s.report(q.SKU), err
	})
	node.Measure(missingUnits(db))
	rules := Rules()
	if cfg.ShipmentsReported {
		rules = ReportedRules()
	}
	imports := &importWatch{noted: make(chan struct{}, 1)}
	return reconcile.Serve(ctx, node, saga.Participant[Book]{
		Rules: rules, Decode: decode, Store: store{imports}, Migrations: migrations,
		Overhears: saga.Types(events.ShipmentReported{}, events.ReturnReceived{}), // the order service answers invalid ones
		Remembers: saga.Types(events.StockReceived{}, events.StockCounted{}),
	}, reconcile.Config{
		Compare: reconciliation(node), Every: cfg.ReconcileEvery, Whole: true, Workers: []outbox.Worker{lookAhead(node, imports)},
	}, levels, stockList(db), onRecord(db))
}
