// Package console shows every order in a browser, and lets operators act on it.
// It learns only from events and queries, and acts only by publishing events,
// so the saga runs without it.
package console

import (
	"context"
	"embed"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/internal/query"
	"github.com/rondo-saga/rondo/outbox"
	"github.com/rondo-saga/rondo/services/console/internal/account"
	"github.com/rondo-saga/rondo/services/console/internal/pages"
	"github.com/rondo-saga/rondo/services/console/internal/store"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Config holds the console's settings. Every duration must be set.
type Config struct {
	// StuckAfter is how long an order may make no progress outside a hold.
	StuckAfter time.Duration
	// History is how long a finished order is kept, and EraseAfter how long its
	// personal data is. Both count from when it was placed.
	History, EraseAfter time.Duration
	// Audit is how long a decision is kept.
	Audit time.Duration
	// FirstPasswordFile, if set, makes a console that has no user add an admin,
	// whose random password it writes there.
	FirstPasswordFile string
}

// A Console is one replica. It serves its pages while it runs.
type Console struct {
	cfg   Config
	door  *doorFlags
	pages atomic.Pointer[pages.Site]
}

// New returns a console that has not connected to anything yet.
func New(cfg Config) *Console { return &Console{cfg: cfg, door: new(doorFlags)} }

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if site := c.pages.Load(); site != nil {
		site.ServeHTTP(w, r)
		return
	}
	w.Header().Set("Refresh", "2")
	http.Error(w, "The console is waiting for its database and the broker.", http.StatusServiceUnavailable)
}

// Run runs the console on node until ctx ends. In a namespace other than Rondo's, it serves that system's flows.
func (c *Console) Run(ctx context.Context, node *outbox.Node) error {
	door, err := c.door.door()
	if err != nil {
		return err
	}
	if err := node.Migrate(ctx, "console", migrations); err != nil {
		return err
	}
	// A pool apart from the node's, so that no number of visitors can hold up the projection.
	db, err := pgxpool.NewWithConfig(ctx, node.Config().DB.Config())
	if err != nil {
		return err
	}
	defer func() { go db.Close() }() // it would wait for connections that have gone silent

	log, accounts := node.Config().Logger, account.New(db)
	if file := c.cfg.FirstPasswordFile; file != "" {
		if err := accounts.AddFirst(ctx, file); err != nil {
			return fmt.Errorf("add the first operator: %w", err)
		}
		log.Info("the first operator's password is in a file; `rondo users first-password` prints it", "user", account.FirstName, "file", file)
	}
	s, err := store.New(node, db, store.Config{StuckAfter: c.cfg.StuckAfter, History: c.cfg.History, EraseAfter: c.cfg.EraseAfter, Audit: c.cfg.Audit})
	if err != nil {
		return err
	}
	var endpoints []query.Endpoint
	if s.HasOrders() {
		endpoints = append(endpoints, query.Handle(operator.QueryOrders, s.List), query.Handle(operator.QueryClosedCases, s.ListClosedCases))
	}
	queries, err := query.Serve(node, endpoints...)
	if err != nil {
		return err
	}
	c.pages.Store(pages.New(s, accounts, door, log))
	return node.Run(ctx, s, append(s.Workers(), queries, s.Every("prune sessions", time.Minute, accounts.Prune))...)
}
