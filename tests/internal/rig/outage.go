package rig

import (
	"bytes"
	"net/http"
	"strings"
	"syscall"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo-saga/rondo/internal/devstack"
)

// StreamName is that of Rondo's one stream.
const StreamName = "RONDO"

// Postgres returns the server of a stack that has [Config.OwnPostgres].
func (s *Stack) Postgres() *devstack.Postgres { return s.sys.postgres }

// StopBroker stops NATS, and returns the folder that holds its data.
func (s *Stack) StopBroker() (dir string) {
	s.tb.Helper()
	s.must(s.sys.conn.Flush())
	s.sys.broker.Stop()
	s.Eventually("the broker to be gone", s.sys.conn.IsReconnecting)
	return s.sys.brokerDir()
}

// StartBroker starts NATS again. The test hears nothing that is published
// before it returns, so keep the services away until then with [Network.Cut].
func (s *Stack) StartBroker() {
	s.tb.Helper()
	s.must(s.sys.broker.Start())
	s.Eventually("the broker to be back", s.sys.conn.IsConnected)
	s.must(s.sys.conn.Flush())
}

// JetStream returns the test's own access to the stream and its consumers.
func (s *Stack) JetStream() jetstream.JetStream { return s.sys.js }

// Stream returns the stream as it is now.
func (s *Stack) Stream() *jetstream.StreamInfo {
	s.tb.Helper()
	stream, err := s.sys.js.Stream(s.tb.Context(), StreamName)
	s.must(err)
	return stream.CachedInfo()
}

// Freeze halts one replica with SIGSTOP until wake is called. Its connections
// stay open, so a query may go to it and get no answer.
func (s *Stack) Freeze(service string, replica int) (wake func()) {
	s.tb.Helper()
	process := s.server(service, replica).cmd.Process
	s.must(process.Signal(syscall.SIGSTOP))
	return func() {
		s.tb.Helper()
		s.must(process.Signal(syscall.SIGCONT))
	}
}

// Terminate sends SIGTERM to one replica. Calling exited waits for a clean exit.
func (s *Stack) Terminate(service string, replica int) (exited func()) {
	s.tb.Helper()
	srv := s.server(service, replica)
	srv.tell(syscall.SIGTERM)
	return func() {
		s.tb.Helper()
		s.must(srv.awaitExit())
	}
}

// AwaitReady waits until one replica of each of the services says that it is ready.
func (s *Stack) AwaitReady(replica int, services ...string) {
	s.tb.Helper()
	for _, service := range services {
		s.must(s.server(service, replica).awaitReady())
	}
}

// AwaitUnready waits until one replica of each of the services says that it is
// not ready, though alive.
func (s *Stack) AwaitUnready(replica int, services ...string) {
	s.tb.Helper()
	for _, service := range services {
		srv := s.server(service, replica)
		s.must(srv.awaitPage("/readyz", http.StatusServiceUnavailable))
		s.must(srv.awaitPage("/healthz", http.StatusOK))
	}
}

// AwaitSent waits until every outbox counts all its events as safe with the broker.
func (s *Stack) AwaitSent() {
	s.tb.Helper()
	for _, service := range Services {
		s.Eventually("the outbox of "+service+" to be sent", func() bool {
			return s.Count(service, `outbox_events WHERE epoch < (SELECT epoch FROM outbox_marker)`) == 0
		})
	}
}

// Count returns the result of `SELECT count(*) FROM rows` in a service's database.
func (s *Stack) Count(service, rows string) (n int) {
	s.tb.Helper()
	s.must(s.Database(service).QueryRow(s.tb.Context(), `SELECT count(*) FROM `+rows).Scan(&n))
	return n
}

// Unharmed checks that there is no dead letter, and waits until the stream holds
// every event that was ever published, under its first id and with the same bytes.
func (s *Stack) Unharmed() {
	s.tb.Helper()
	missing, next := s.sys.recorder.all(), uint64(1)
	stream, err := s.sys.js.Stream(s.tb.Context(), StreamName)
	s.must(err)
	byMsgID := map[string]Event{}
	for _, e := range missing {
		msgID, _, _ := strings.Cut(e.Message.Header.Get(nats.MsgIdHdr), ".")
		byMsgID[msgID] = e
	}
	s.Eventually("the stream to hold every event", func() bool {
		for last := s.Stream().State.LastSeq; next <= last; next++ {
			m, err := stream.GetMsg(s.tb.Context(), next)
			s.must(err)
			if e, ours := byMsgID[m.Header.Get(nats.MsgIdHdr)]; ours && bytes.Equal(e.Message.Data, m.Data) {
				delete(missing, e.ID)
			}
		}
		return len(missing) == 0
	})
	for _, service := range Services {
		if n := s.Count(service, `outbox_dead_letters`); n > 0 {
			s.tb.Errorf("%s has %d dead letters", service, n)
		}
	}
}
