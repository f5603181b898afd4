package outbox

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/jackc/pgx/v5"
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
		// The lock belongs to a transaction rather than a session, as goose's own
		// would, so that it also works through a pooler.
		err = pgx.BeginFunc(ctx, n.cfg.DB, func(tx pgx.Tx) error {
			if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtext('outbox'), hashtext('migrate'))`); err != nil {
				return err
			}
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
	}
}

// isBadMigration reports whether trying again is in vain.
func isBadMigration(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return isDataError(refusal) || strings.HasPrefix(refusal.Code, "42") // bad SQL, or no right to run it
	}
	return strings.Contains(err.Error(), "failed to parse") // goose has no type for a malformed file
}
