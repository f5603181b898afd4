package chaos

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo-saga/rondo/internal/devstack"
	"github.com/rondo-saga/rondo/internal/pinned"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
	"github.com/rondo-saga/rondo/tests/internal/trip"
)

const (
	streamName  = "RONDO"
	callTimeout = 2 * time.Second
)

// beside are the services that run beside the saga's.
var beside = []string{rig.Gateway, rig.Notification, rig.Flows}

// quick shortens the waits after a fault. The deadline keeps its half hour, so
// that it cannot rescue an order that is stuck.
var quick = []string{
	"RONDO_CALL_TIMEOUT=" + callTimeout.String(),
	"RONDO_CALL_BACKOFF=100ms",
	"RONDO_CALL_BACKOFF_MAX=2s",
	"RONDO_REDELIVER_AFTER=5s",
}

// A system is one installation. Its services reach everything through links;
// the shop and the auditor go direct.
type system struct {
	config config

	postgres  *devstack.Postgres
	databases map[string]*pgxpool.Pool

	broker    *process
	brokerDir string
	brokerURL string
	js        jetstream.JetStream

	sandbox    *sandbox.Client
	sandboxURL string

	gateways     []string // the replicas' URLs, if there are any
	gatewayKey   string
	webhooksLost atomic.Int64
	webhooksOver atomic.Bool // from then on, all are lost

	mail  *mailServer // these two are nil if only the saga runs
	trips *trip.Shop

	replicas []*process
	links    []*link
	readyz   []string

	dir    string   // for backups
	losses []period // in which the stream lost messages. Only faults of the broker add to them, one at a time
}

type period struct{ from, to time.Time }

func (p period) overlaps(q period) bool { return p.from.Before(q.to) && q.from.Before(p.to) }

func startSystem(ctx context.Context, t *testing.T, c config) *system {
	t.Helper()
	rondo, dir := rig.Binary(t), t.TempDir()
	s := &system{config: c, databases: map[string]*pgxpool.Pool{}, dir: dir, brokerDir: filepath.Join(dir, "nats")}

	var err error
	s.postgres, err = devstack.StartPostgres(ctx, devstack.PostgresConfig{Dir: filepath.Join(dir, "postgres"), Port: lastingPort(t), Settings: []string{"shared_buffers=1GB"}})
	must(t, err)
	t.Cleanup(s.postgres.Kill)

	brokerAddr := s.startBroker(t)
	s.mail, s.trips = startMailServer(t), trip.NewShop(t, c.seed, c.runs(), callTimeout)
	s.trips.Connect(s.js.Conn())
	providers := freeAddr(t)
	launch(t, "sandbox", nil, rondo, "serve", "sandbox", "--http-addr", providers, "--sandbox-dir", filepath.Join(dir, "sandbox"))
	s.sandboxURL = "http://" + providers
	s.sandbox, s.readyz = sandbox.NewClient(s.sandboxURL), []string{s.sandboxURL + "/readyz"}

	for _, service := range slices.Concat(rig.Services, beside) {
		database, err := s.postgres.CreateDatabase(ctx, service)
		must(t, err)
		pool, err := pgxpool.New(ctx, database)
		must(t, err)
		t.Cleanup(pool.Close)
		s.databases[service] = pool

		for _, name := range []string{service + "-1", service + "-2"} {
			via := func(to, addr string) string {
				l := newLink(t, name+" to "+to, addr)
				s.links = append(s.links, l)
				return l.Listen
			}
			addr, env := freeAddr(t), slices.Clone(quick)
			args := []string{
				rondo, "serve", service, "--http-addr", addr,
				"--nats-url", "nats://" + via("broker", brokerAddr),
				"--database-url", strings.Replace(database, s.postgres.Addr(), via("database", s.postgres.Addr()), 1),
			}
			switch service {
			case rig.Gateway:
				args = append(args, "--stripe-webhook-secret", rig.StripeWebhookSecret)
				s.gateways = append(s.gateways, "http://"+addr)
			case rig.Notification:
				args = append(args, "--smtp-url", "smtp://"+s.mail.addr, "--mail-from", "shop"+mailDomain, "--mail-concurrency", "8")
			case rig.Flows:
				args = append(args, "--flows-dir", trip.Dir)
				env = append(env, "WORKER=http://"+via("workers", strings.TrimPrefix(s.trips.Workers.URL, "http://")))
			case rig.Inventory:
				if c.shipmentsReported {
					args = append(args, "--shipments", "reported")
				}
			case rig.Payment:
				args = append(args, "--stripe-url", "http://"+via("Stripe", providers), "--stripe-key", "sk_test_chaos")
			case rig.Delivery:
				args = append(args, "--carrier-url", "http://"+via("carrier", providers), "--carrier-key", "carrier_test_chaos")
			}
			s.replicas = append(s.replicas, launch(t, name, env, args...))
			s.readyz = append(s.readyz, "http://"+addr+"/readyz")
		}
	}
	must(t, retry(ctx, s.ready))
	s.openGateway(ctx, t)
	return s
}

func (s *system) consumerNames() []string {
	if len(s.gateways) == 0 {
		return rig.Consumers
	}
	return slices.Concat(rig.Consumers, beside)
}

func (s *system) startBroker(t *testing.T) (addr string) {
	t.Helper()
	addr = freeAddr(t)
	host, port, err := net.SplitHostPort(addr)
	must(t, err)
	s.broker = launch(t, "nats", []string{"GOGC=400"}, pinned.Tool(t, "nats-server"), "--jetstream", "--store_dir", s.brokerDir, "--addr", host, "--port", port)
	s.brokerURL = "nats://" + addr
	conn, err := nats.Connect(s.brokerURL, nats.RetryOnFailedConnect(true),
		nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond), nats.ReconnectBufSize(-1),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})) // the default prints each broken connection
	must(t, err)
	t.Cleanup(conn.Close)
	s.js, err = jetstream.New(conn)
	must(t, err)
	return addr
}

// ready returns an error unless every process says that it is ready.
func (s *system) ready(ctx context.Context) error {
	for _, url := range s.readyz {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		if err := do(request); err != nil {
			return err
		}
	}
	return nil
}

func do(request *http.Request) error {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		why, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%s: %s: %s", request.URL, response.Status, why)
	}
	return nil
}

func freeAddr(t *testing.T) string {
	t.Helper()
	return fmt.Sprintf("127.0.0.1:%d", lastingPort(t))
}

// These ports lie between the rig's and the ephemeral ones, so that no other test takes one while a fault keeps it closed.
const firstPort, portCount = 30_000, 2768

var portOffset = rand.IntN(portCount)

func lastingPort(t *testing.T) int {
	t.Helper()
	for range portCount {
		portOffset++
		port := firstPort + portOffset%portCount
		if listener, err := devstack.Listen(port); err == nil {
			must(t, listener.Close())
			return port
		}
	}
	t.Fatal("no port is free")
	return 0
}

// patience bounds a wait that grows with the run, such as for a service that reads the stream again.
const patience = 10 * time.Minute

// retry repeats try until it succeeds, and returns its last error if it never does.
func retry(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		if err := try(ctx); err == nil || !sleep(ctx, 100*time.Millisecond) {
			return err
		}
	}
}

// sleep reports whether ctx has lasted.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
