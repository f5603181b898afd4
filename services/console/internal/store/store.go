// Package store is what the console knows: the projection of the stream, what
// the services have answered, and the audit log.
package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/internal/retry"
	"github.com/rondo-saga/rondo/outbox"
)

// PageSize is the length of every list.
const PageSize = 50

// MaxCount is where counting stops, so that a page's cost does not grow with a backlog.
const MaxCount = 10_000

// Config is described with the console's own.
type Config struct{ StuckAfter, History, EraseAfter, Audit time.Duration }

// A Store is the [outbox.Handler] that writes the projection, and all that pages read.
type Store struct {
	Config
	node  *outbox.Node
	db    *pgxpool.Pool
	rondo *operator.Client
}

// New returns a store that does all but the node's own work through db.
func New(node *outbox.Node, db *pgxpool.Pool, cfg Config) (*Store, error) {
	rondo, err := operator.New(node.Config().NATS, answerLimit)
	rondo.Namespace = operator.Namespace(node.Config().Namespace)
	return &Store{Config: cfg, node: node, db: db, rondo: rondo}, err
}

// Workers returns what must run beside the projection. Each is safe on any number of replicas.
func (s *Store) Workers() []outbox.Worker {
	return []outbox.Worker{
		s.Every("settle actions", 500*time.Millisecond, s.settle),
		s.Every("release corrections", 500*time.Millisecond, s.releaseCorrections),
		s.Every("probe orders", time.Second, s.probe),
		s.Every("survey problems", 15*time.Second, s.survey),
		s.Every("check shortages", 5*time.Second, s.checkShortages),
		s.Every("index old orders", 5*time.Second, s.indexOld),
		s.Every("index dead letters", 2*time.Second, s.indexLetters),
		s.Every("prune", min(s.EraseAfter/10, s.History/10, time.Minute), s.prune),
	}
}

// Every makes a worker that does a chore at once, and again after each rest.
func (s *Store) Every(name string, rest time.Duration, chore func(context.Context) error) outbox.Worker {
	return func(ctx context.Context) {
		for failing := false; ctx.Err() == nil; {
			bounded, cancel := context.WithTimeout(ctx, time.Minute)
			err := chore(bounded)
			cancel()
			if err != nil && !failing && ctx.Err() == nil {
				s.node.Config().Logger.Warn("a chore failed, and will be tried again", "chore", name, "error", err)
			}
			failing = err != nil
			_ = retry.Sleep(ctx, rest)
		}
	}
}

// brisk keeps a high estimate from starting a compiler or workers, which takes longer than any of these statements.
var brisk = pgx.TxOptions{BeginQuery: `BEGIN; SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0`}

// read plans the statement for its arguments each time: the right index depends on them.
func read[Row any](ctx context.Context, s *Store, scan pgx.RowToFunc[Row], sql string, arguments ...any) (found []Row, _ error) {
	err := pgx.BeginTxFunc(ctx, s.db, brisk, func(tx pgx.Tx) (err error) {
		rows, _ := tx.Query(ctx, sql, append([]any{pgx.QueryExecModeCacheDescribe}, arguments...)...)
		found, err = pgx.CollectRows(rows, scan)
		return err
	})
	return found, err
}

// readOne is read for a statement that always gives one row.
func readOne[Row any](ctx context.Context, s *Store, scan pgx.RowToFunc[Row], sql string, arguments ...any) (row Row, _ error) {
	found, err := read(ctx, s, scan, sql, arguments...)
	if err != nil {
		return row, err
	}
	return found[0], nil
}

// answerLimit keeps a service that is frozen from holding a page up.
const answerLimit = time.Second

// Backlog returns how many events the console has yet to read.
func (s *Store) Backlog(ctx context.Context) (int64, error) {
	consumer, err := s.rondo.Consumer(ctx, s.node.Config().Service)
	if err != nil {
		return 0, err
	}
	return int64(consumer.NumPending), nil
}

// column gathers one field of each row, as an argument for unnest.
func column[Row, Value any](rows []Row, field func(*Row) Value) []Value {
	values := make([]Value, len(rows))
	for i := range rows {
		values[i] = field(&rows[i])
	}
	return values
}
