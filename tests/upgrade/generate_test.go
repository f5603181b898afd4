package upgrade

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

var generate = flag.String("generate", "", "write a fixture to this new folder of testdata")

// unportable matches what only psql or a newer server reads, and comments, which name the build of PostgreSQL.
var unportable = regexp.MustCompile(`(?m)^(\\(un)?restrict .*|SET transaction_timeout .*|--.*|)\n`)

// A fixture must end the same way on any later date. So its stream never expires, its deadlines
// are a century away or past, and its hold, leases and backoffs are over within seconds.
func TestGenerate(t *testing.T) {
	if *generate == "" {
		t.Skip("needs -generate")
	}
	dir := filepath.Join("testdata", *generate)
	must(t, os.Mkdir(dir, 0o750))
	s := rig.Start(t, rig.Config{Mail: true, Console: true, Env: []string{"RONDO_ORDER_DEADLINE=876000h"}})
	stream := s.Stream().Config
	stream.MaxAge = 0
	_, err := s.JetStream().UpdateStream(t.Context(), stream)
	must(t, err)

	m := manifest{User: "fixture", Migrations: map[string]string{}}
	m.Password = strings.TrimSpace(rig.Rondo(t, "users", "add", m.User, "--role", "operator", "--database-url", s.DatabaseURL(rig.Console)).Out)
	brokerDir := m.stage(s)

	must(t, os.CopyFS(filepath.Join(dir, "nats"), os.DirFS(brokerDir)))
	must(t, os.CopyFS(filepath.Join(dir, "sandbox"), os.DirFS(s.SandboxDir())))
	for _, service := range rig.Everyone {
		dump := rig.Output(t, "pg_dump", "--inserts", "--no-owner", "--no-privileges", "--dbname", s.DatabaseURL(service))
		must(t, os.WriteFile(filepath.Join(dir, service+".sql"), []byte(unportable.ReplaceAllString(dump, "")), 0o600))
	}
	for _, pattern := range []string{"outbox", "saga", "services/*", "services/internal/*"} {
		files, err := filepath.Glob(filepath.Join(repository, pattern, "migrations", "*.sql"))
		must(t, err)
		for _, file := range files {
			file = strings.TrimPrefix(file, repository+"/")
			m.Migrations[file] = hash(t, file)
		}
	}
	content, err := json.Marshal(m, json.Deterministic(true), jsontext.WithIndent("  "))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "manifest.json"), append(content, '\n'), 0o600))
}

func (m *manifest) order(s *rig.Stack, stage string, ends events.Status) events.Order {
	order, onHand := s.NewOrder(), map[string]int64{}
	for _, item := range order.Items {
		if onHand[item.SKU] = rig.Stocked; ends == events.StatusCompleted {
			onHand[item.SKU] -= item.Quantity
		}
	}
	m.Orders = append(m.Orders, savedOrder{stage, order.OrderID, ends, onHand})
	return order
}

// stage brings an order to each stage, and stops everything there.
func (m *manifest) stage(s *rig.Stack) (brokerDir string) {
	const completed, cancelled = events.StatusCompleted, events.StatusCancelled
	stall := func(order events.Order, call sandbox.Call, kind sandbox.Kind) (release func()) {
		release = s.Fault(sandbox.Fault{OrderID: order.OrderID, Call: call, Kind: kind})
		s.Place(order)
		s.AwaitCall(order.OrderID, call)
		return release
	}

	done := m.order(s, "finished", completed)
	s.Place(done)
	s.Finished(done.OrderID, completed)
	for _, call := range []sandbox.Call{sandbox.Prepare, sandbox.Authorize, sandbox.Book, sandbox.Dispatch} {
		stall(m.order(s, "waiting to try "+string(call)+" again", completed), call, sandbox.Unavailable)
	}
	stall(m.order(s, "captured, with the result unknown", completed), sandbox.Capture, sandbox.HoldReply)
	unwinding := m.order(s, "unwinding", cancelled)
	unwinding.ShippingAddress.PostalCode = sandbox.PostalOutOfArea
	stall(unwinding, sandbox.Void, sandbox.Unavailable)
	reviewed := m.order(s, "under review", completed)
	stall(reviewed, sandbox.Dispatch, sandbox.Refuse)
	m.Review = s.Opened(reviewed.OrderID, 1)

	unreadable := s.Structured(s.Envelope(events.StockReceived{}))
	s.Publish(unreadable)
	s.Eventually("a dead letter", func() bool { return len(s.DeadLetters(unreadable.Data)) == 1 })
	m.DeadLetter = s.DeadLetters(unreadable.Data)[0].ID

	unsent, unread := m.order(s, "booked, with the event unsent", completed), m.order(s, "not yet read", completed)
	late, held := m.order(s, "past its deadline", cancelled), m.order(s, "on hold", completed)
	release := stall(unsent, sandbox.Book, sandbox.Hold)
	late.HoldUntil, held.HoldUntil = time.Now().Add(events.MaxHold/2), time.Now().Add(10*time.Second)
	s.Place(late)
	s.Place(held)
	s.Await(late.OrderID, "DeliveryScheduled")
	s.Await(held.OrderID, "DeliveryScheduled")
	s.AwaitRead()
	s.AwaitSent()

	s.KillAll(rig.Order)
	s.Place(unread)
	brokerDir = s.StopBroker()
	release()
	s.Eventually("an unsent event", func() bool { return s.Count(rig.Delivery, `outbox_events WHERE epoch = 0`) > 0 })
	s.KillAll(rig.Inventory, rig.Payment, rig.Delivery, rig.Notification, rig.Console, rig.Sandbox)
	s.Exec(rig.Order, `UPDATE saga_states SET wake_at = now() WHERE key = $1`, late.OrderID)
	// Or the capture would race the deadline on a later date.
	s.Exec(rig.Payment, `UPDATE saga_states SET wake_at = 'now'::timestamptz + '100 years' WHERE key = $1`, late.OrderID)
	s.Exec(rig.Payment, `UPDATE payments SET hold_until = 'now'::timestamptz + '100 years' WHERE order_id = $1`, late.OrderID)
	return brokerDir
}
