package chaos

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// restores takes each service back to a backup, within the terms of docs/backup.md:
// its replicas are stopped first, and the stream reaches back to the backup.
func (s *system) restores() (targets []target) {
	for _, service := range rig.Services {
		replicas := slices.DeleteFunc(slices.Clone(s.replicas), func(p *process) bool { return p.service() != service })
		spared := []string{"broker", "database"}
		for _, p := range replicas {
			spared = append(spared, p.name)
		}
		targets = append(targets, target{name: "backup of " + service, spared: spared, strike: func(ctx context.Context, last func()) error {
			return s.restore(ctx, service, replicas, last)
		}})
	}
	return targets
}

// restore backs a database up, lets its service go on for a while, and puts the backup in its place.
func (s *system) restore(ctx context.Context, service string, replicas []*process, last func()) error {
	database, dump := s.databases[service].Config().ConnString(), filepath.Join(s.dir, service+".dump")
	server, err := url.Parse(database)
	if err != nil {
		return err
	}
	server.Path = "/postgres"

	if err := retry(ctx, func(ctx context.Context) error { return s.inStep(ctx, service) }); err != nil {
		return err
	}
	if err := execute(ctx, "pg_dump", "--format=custom", "--compress=0", "--file", dump, "--dbname", database); err != nil {
		return err
	}
	last()
	if err := retry(ctx, func(ctx context.Context) error { return s.stopWithAllSent(ctx, service, replicas) }); err != nil {
		return err
	}
	err = errors.Join(
		execute(ctx, "dropdb", "--force", "--maintenance-db", server.String(), service),
		execute(ctx, "createdb", "--maintenance-db", server.String(), service),
		execute(ctx, "pg_restore", "--single-transaction", "--no-owner", "--dbname", database, dump),
	)
	s.databases[service].Reset()
	if err := errors.Join(err, startAll(replicas)); err != nil {
		return err
	}
	// The stream is spared until the service has caught up.
	return retry(ctx, func(ctx context.Context) error { return s.inStep(ctx, service) })
}

// inStep returns an error until a service is not catching up, and has noted its place in the stream as that now is.
func (s *system) inStep(ctx context.Context, service string) error {
	stream, err := s.js.Stream(ctx, streamName)
	if err != nil {
		return err
	}
	var catchingUp bool
	var created int64
	var readTo uint64
	err = s.databases[service].QueryRow(ctx, `SELECT phase <> '' OR home <> tableoid, stream_created, read_to FROM outbox_restore`).
		Scan(&catchingUp, &created, &readTo)
	switch info := stream.CachedInfo(); {
	case err != nil:
		return err
	case catchingUp:
		return fmt.Errorf("%s is catching up", service)
	case created != info.Created.UnixNano():
		return fmt.Errorf("%s has noted its place in another stream", service)
	case readTo+1 < info.State.FirstSeq || readTo > info.State.LastSeq:
		return fmt.Errorf("%s has read to %d, and the stream holds %d to %d", service, readTo, info.State.FirstSeq, info.State.LastSeq)
	}
	return nil
}

// stopWithAllSent stops the replicas. If a cut link has kept an event in the outbox, it starts them again and
// returns an error: no restore can bring back what only the lost database knew.
func (s *system) stopWithAllSent(ctx context.Context, service string, replicas []*process) error {
	for _, p := range replicas {
		p.end(syscall.SIGTERM)
	}
	unsent := func(ctx context.Context) (n int, err error) {
		err = s.databases[service].QueryRow(ctx, `SELECT count(*) FROM outbox_events WHERE epoch = 0`).Scan(&n)
		return n, err
	}
	n, err := unsent(ctx)
	if err == nil && n == 0 {
		return nil
	}
	err = errors.Join(err, fmt.Errorf("%s has %d unsent events", service, n), startAll(replicas))
	sleep(ctx, longest)
	return err
}

func startAll(replicas []*process) (err error) {
	for _, p := range replicas {
		err = errors.Join(err, p.start())
	}
	return err
}

func execute(ctx context.Context, program string, args ...string) error {
	if output, err := exec.CommandContext(ctx, program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}
