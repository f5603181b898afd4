package rig

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
)

// Everyone lists the services that have a database.
var Everyone = []string{Order, Inventory, Payment, Delivery, Notification, Console}

// DatabaseURL returns the address of a service's database.
func (s *Stack) DatabaseURL(service string) string { return s.Database(service).Config().ConnString() }

// Exec runs SQL in a service's database. With no arguments, it may hold several statements.
func (s *Stack) Exec(service, sql string, arguments ...any) {
	s.tb.Helper()
	_, err := s.Database(service).Exec(s.tb.Context(), sql, arguments...)
	s.must(err)
}

// Empty replaces a service's database with a new one.
func (s *Stack) Empty(service string) {
	s.tb.Helper()
	server, err := url.Parse(s.DatabaseURL(service))
	s.must(err)
	name := strings.TrimPrefix(server.Path, "/")
	server.Path = "/postgres"
	Output(s.tb, "dropdb", "--force", "--maintenance-db", server.String(), name)
	Output(s.tb, "createdb", "--maintenance-db", server.String(), name)
	s.Database(service).Reset()
}

// KillAll ends every replica of the services with SIGKILL.
func (s *Stack) KillAll(services ...string) {
	s.tb.Helper()
	for _, srv := range s.replicasOf(services) {
		s.must(srv.end(syscall.SIGKILL))
	}
}

// Launch starts every replica of the services at once, and does not wait for them.
func (s *Stack) Launch(services ...string) {
	s.tb.Helper()
	for _, srv := range s.replicasOf(services) {
		s.must(srv.start())
	}
}

// AwaitAllReady waits until every replica of the services says that it is ready.
func (s *Stack) AwaitAllReady(services ...string) {
	s.tb.Helper()
	for _, srv := range s.replicasOf(services) {
		s.must(srv.awaitReady())
	}
}

// Logs returns all that the replicas of a service have written.
func (s *Stack) Logs(service string) (all string) {
	for _, srv := range s.replicasOf([]string{service}) {
		all += srv.Output()
	}
	return all
}

func (s *Stack) replicasOf(services []string) []*server {
	return slices.DeleteFunc(slices.Clone(s.sys.servers), func(srv *server) bool { return !slices.Contains(services, srv.service) })
}

// AwaitRead waits until all six services have acknowledged every message.
func (s *Stack) AwaitRead() {
	s.tb.Helper()
	for _, name := range slices.Concat(Consumers, []string{Notification, Console}) {
		s.Eventually(name+" to read every message", func() bool {
			consumer, err := s.sys.js.Consumer(s.tb.Context(), StreamName, name)
			s.must(err)
			return consumer.CachedInfo().NumPending == 0 && consumer.CachedInfo().NumAckPending == 0
		})
	}
}

// SandboxDir returns the folder that holds the sandbox's state.
func (s *Stack) SandboxDir() string { return filepath.Join(s.sys.dir, Sandbox) }

// Finished waits until an order and all its steps have ended, which must be with
// this status, and checks the providers' records. Unlike [Stack.Ended], it does
// not need to have heard the order's events.
func (s *Stack) Finished(orderID string, want events.Status) {
	s.tb.Helper()
	var got events.OrderStatus
	s.Eventually(orderID+" to finish", func() bool {
		if s.Ask(events.QueryOrder, `{"order_id": "`+orderID+`"}`).Code != "" {
			return false
		}
		got = s.Status(orderID)
		underWay := slices.ContainsFunc(got.Steps, func(step events.Step) bool { return step.State != events.StateCompleted })
		return got.Status == events.StatusCancelled || got.Status == events.StatusCompleted && !underWay
	})
	record := s.Record(orderID)
	money, bookings := record.Money(), record.Bookings
	switch {
	case got.Status != want:
		s.tb.Errorf("%s is %s (%s), want %s", orderID, got.Status, got.Reason, want)
	case len(authorized(record)) > 1 || len(bookings) > 1:
		s.tb.Errorf("%s was paid or booked twice: %+v, %+v", orderID, record.Intents, bookings)
	case want == events.StatusCompleted && (money != sandbox.Money{Captured: got.Total} || len(bookings) == 0 || bookings[0].Status != sandbox.BookingDispatched):
		s.tb.Errorf("%s is completed for %d, but the providers have %+v and %+v", orderID, got.Total, money, bookings)
	case want == events.StatusCancelled && (money.Held != 0 || money.Captured != money.Refunded || len(bookings) == 1 && bookings[0].Status != sandbox.BookingCancelled):
		s.tb.Errorf("%s is cancelled, but the providers have %+v and %+v", orderID, money, bookings)
	}
}
