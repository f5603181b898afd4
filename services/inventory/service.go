package inventory

import (
	"context"
	"embed"
	"fmt"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/query"
	"github.com/rondo-saga/rondo/outbox"
	"github.com/rondo-saga/rondo/saga"
	"github.com/rondo-saga/rondo/services/internal/wire"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Run runs the service on node until ctx ends.
func Run(ctx context.Context, node *outbox.Node) error {
	db := node.Config().DB
	queries, err := query.Serve(node, query.Handle(events.QueryStock, func(ctx context.Context, q events.StockQuery) (events.Stock, error) {
		s, err := stocks.Get(ctx, db, q.SKU)
		if err == nil && !s.known() {
			err = fmt.Errorf("SKU %q: %w", q.SKU, query.ErrNotFound)
		}
		return s.report(q.SKU), err
	}))
	if err != nil {
		return err
	}
	return saga.Run(ctx, node, saga.Participant[Book]{
		Rules: Rules(), Decode: wire.Decode, Store: store{}, Migrations: migrations,
		Remembers: saga.Types(events.StockReceived{}, events.StockCounted{}),
	}, queries)
}
