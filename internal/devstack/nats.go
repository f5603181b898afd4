package devstack

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// NATSConfig describes an embedded broker.
type NATSConfig struct {
	Dir  string // holds the streams; created if missing
	Port int    // 0 picks a free one
}

// NATS is an embedded broker with JetStream. Start and Stop must not be called
// concurrently.
type NATS struct {
	config NATSConfig
	server *server.Server
}

// StartNATS starts a broker and returns once it accepts clients.
func StartNATS(config NATSConfig) (*NATS, error) {
	n := &NATS{config: config}
	if err := n.Start(); err != nil {
		return nil, err
	}
	return n, nil
}

// URL is where clients connect. It stays the same across restarts.
func (n *NATS) URL() string {
	return "nats://" + address(n.config.Port)
}

// Start starts a stopped broker again, on the same port and data.
func (n *NATS) Start() error {
	if err := patiently(n.start); err != nil {
		return fmt.Errorf("start NATS: %w", err)
	}
	return nil
}

func (n *NATS) start() error {
	s, err := server.NewServer(&server.Options{
		Host:      loopback,
		Port:      cmp.Or(n.config.Port, server.RANDOM_PORT),
		JetStream: true,
		StoreDir:  n.config.Dir,
		NoSigs:    true,
	})
	if err != nil {
		return err
	}
	fatal := make(fatalLog, 1)
	s.SetLogger(fatal, false, false)
	s.Start()
	if err := awaitNATS(s, fatal); err != nil {
		s.Shutdown()
		if strings.Contains(err.Error(), syscall.EADDRINUSE.Error()) {
			return portTaken(n.config.Port)
		}
		return err
	}
	n.server, n.config.Port = s, portOf(s.Addr())
	return nil
}

// Stop shuts the broker down and keeps its data.
func (n *NATS) Stop() {
	n.server.Shutdown()
	n.server.WaitForShutdown()
}

func awaitNATS(s *server.Server, fatal fatalLog) error {
	limit := time.After(startLimit)
	for !s.ReadyForConnections(30 * time.Millisecond) {
		select {
		case err := <-fatal:
			return err
		case <-limit:
			return errors.New("it does not accept clients")
		default:
		}
	}
	return nil
}

// fatalLog keeps the broker's first fatal message, which is the only place
// where it says why it could not start.
type fatalLog chan error

func (l fatalLog) Fatalf(format string, args ...any) {
	select {
	case l <- fmt.Errorf(format, args...):
	default:
	}
}

func (fatalLog) Errorf(string, ...any)  {}
func (fatalLog) Warnf(string, ...any)   {}
func (fatalLog) Noticef(string, ...any) {}
func (fatalLog) Debugf(string, ...any)  {}
func (fatalLog) Tracef(string, ...any)  {}
