package outbox

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Migrate applies the goose files in the folder "migrations" of fsys, and
// records them in the table <name>_migrations. Replicas may call it at the same
// time. It waits out an outage of the database until ctx ends.
func (n *Node) Migrate(ctx context.Context, name string, fsys fs.FS) error {
	files, err := fs.Sub(fsys, "migrations")
	if err != nil {
		return fmt.Errorf("migrate %s: %w", name, err)
	}
	db := stdlib.OpenDBFromPool(n.cfg.DB)
	defer db.Close()

	for pause := n.newPause("waiting for the database"); ; {
		provider, err := goose.NewProvider(goose.DialectPostgres, db, files,
			goose.WithTableName(name+"_migrations"), goose.WithDisableGlobalRegistry(true))
		if err != nil {
			return fmt.Errorf("migrate %s: %w", name, err)
		}
		err = n.whileLocked(ctx, func(ctx context.Context) error {
			_, err := provider.Up(ctx)
			return err
		})
		switch {
		case err == nil:
			return nil
		case isBadMigration(err):
			return fmt.Errorf("migrate %s: %w", name, err)
		case !pause.wait(ctx, err):
			return ctx.Err()
		}
		n.reconnectAfter(err)
	}
}

// whileLocked runs migrate under a lock that belongs to a transaction rather than
// a session, as goose's own would, so that it also works through a pooler. A
// migration may take any time, so it is the lock's connection that must keep
// answering. That also makes a frozen replica let go.
func (n *Node) whileLocked(ctx context.Context, migrate func(context.Context) error) error {
	locking, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	tx, err := n.cfg.DB.Begin(locking)
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(ctx, databaseTimeout)
		defer cancel()
		_ = tx.Rollback(ctx) // a failure closes the connection, which also frees the lock
	}()
	if _, err := tx.Exec(locking, `
		SELECT set_config('idle_in_transaction_session_timeout', '30s', true),
		       pg_advisory_xact_lock(hashtext('outbox'), hashtext('migrate'))`); err != nil {
		return err
	}

	migrating, stop := context.WithCancel(ctx)
	defer stop()
	done := make(chan error, 1)
	go func() { done <- migrate(migrating) }()
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(time.Second):
			if err := ping(ctx, tx.Conn()); err != nil {
				stop()
				return cmp.Or(err, <-done)
			}
		}
	}
}

// isBadMigration reports whether trying again is in vain.
func isBadMigration(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return isDataError(refusal) || strings.HasPrefix(refusal.Code, "42") // bad SQL, or no right to run it
	}
	return strings.Contains(err.Error(), "failed to parse") // goose has no type for a malformed file
}
