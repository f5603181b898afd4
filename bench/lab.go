//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5"

	"github.com/rondo-saga/rondo/internal/devstack"
)

var services = []string{"order", "inventory", "payment", "delivery"}

// A lab is what all the runs share: one PostgreSQL server, with fsync on and
// its default settings but for max_connections.
type lab struct {
	options
	dir        string
	postgres   *devstack.Postgres
	postmaster int // its process id
	admin      *pgx.Conn
	sites      int
	filled     *site // see fill
	table      table
}

func openLab(ctx context.Context, o options) (_ *lab, err error) {
	l := &lab{options: o}
	if l.dir, err = os.MkdirTemp("", "rondo-bench-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			l.close()
		}
	}()
	if l.postgres, err = devstack.StartPostgres(ctx, devstack.PostgresConfig{Dir: filepath.Join(l.dir, "postgres")}); err != nil {
		return nil, err
	}
	if l.admin, err = pgx.Connect(ctx, l.postgres.URL("postgres")); err != nil {
		return nil, err
	}
	var durable bool
	err = l.admin.QueryRow(ctx, `
		SELECT split_part(pg_read_file('postmaster.pid'), E'\n', 1)::int,
			current_setting('fsync') = 'on' AND current_setting('synchronous_commit') = 'on'`).Scan(&l.postmaster, &durable)
	if err == nil && !durable {
		err = errors.New("PostgreSQL does not sync its commits")
	}
	return l, err
}

func (l *lab) close() {
	if l.postgres != nil {
		l.postgres.Kill()
	}
	_ = os.RemoveAll(l.dir) // a leftover temporary folder spoils no figure
}

// A site is a subject's data: four databases, and a folder for its broker.
type site struct {
	name string
	dir  string
	urls map[string]string // by service
}

func (l *lab) newSite(ctx context.Context) (_ *site, err error) {
	l.sites++
	name := fmt.Sprint("site", l.sites)
	s := &site{name: name, dir: filepath.Join(l.dir, name), urls: map[string]string{}}
	for _, service := range services {
		if s.urls[service], err = l.postgres.CreateDatabase(ctx, name+"_"+service); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// drop also forces a checkpoint, so that no run pays for the writes of the last.
func (l *lab) drop(ctx context.Context, s *site) error {
	for service := range s.urls {
		if err := l.postgres.DropDatabase(ctx, s.name+"_"+service); err != nil {
			return err
		}
	}
	return os.RemoveAll(s.dir)
}

// with runs use on a connection to one service's database.
func (s *site) with(ctx context.Context, service string, use func(*pgx.Conn) error) error {
	conn, err := pgx.Connect(ctx, s.urls[service])
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return use(conn)
}

func (s *site) exec(ctx context.Context, service, sql string, arguments ...any) error {
	return s.with(ctx, service, func(conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sql, arguments...)
		return err
	})
}
