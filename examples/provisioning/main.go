// Provisioning shows Rondo's libraries on a saga that has nothing to do with
// orders. It creates an account, has a vendor enable a workspace for it, and
// disables the workspace again if it is in the wrong region.
//
// The saga is events.go, rules.go and service.go. The rest puts it on show.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/nats-io/nats.go"

	// Only for throwaway servers: a real service connects to its own.
	"github.com/rondo-saga/rondo/internal/devstack"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "provisioning:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	defer stop()
	dir, err := os.MkdirTemp("", "rondo-provisioning-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	postgres, err := devstack.StartPostgres(ctx, devstack.PostgresConfig{Dir: dir, NoFsync: true})
	if err != nil {
		return err
	}
	defer postgres.Stop()
	broker, err := devstack.StartNATS(devstack.NATSConfig{Dir: filepath.Join(dir, "nats")})
	if err != nil {
		return err
	}
	defer broker.Stop()

	db, err := pgxpool.New(ctx, postgres.URL("postgres"))
	if err != nil {
		return err
	}
	defer db.Close()
	nc, err := nats.Connect(broker.URL(), nats.MaxReconnects(-1))
	if err != nil {
		return err
	}
	defer nc.Close()
	return runTour(ctx, os.Stdout, db, nc, newVendor())
}
