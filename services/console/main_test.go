package console_test

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/envelope"
	"github.com/rondo-saga/rondo/outbox"
	"github.com/rondo-saga/rondo/services/console"
	"github.com/rondo-saga/rondo/services/console/internal/account"
	"github.com/rondo-saga/rondo/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const day = 24 * time.Hour

// A bed is a console with no other service: the test publishes their events.
type bed struct {
	tb      testing.TB
	db      *pgxpool.Pool
	conn    *nats.Conn
	js      jetstream.JetStream
	console *console.Console
	session string
	stop    func() // ends the replicas
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func start(tb testing.TB, replicas int, eraseAfter time.Duration) *bed {
	tb.Helper()
	b := &bed{tb: tb, db: testbed.Pool(tb)}
	conn, err := nats.Connect(testbed.NATS(tb))
	must(tb, err)
	tb.Cleanup(conn.Close)
	b.js, err = jetstream.New(conn)
	must(tb, err)

	b.conn = conn
	passwordFile := filepath.Join(tb.TempDir(), "password")
	b.serve(replicas, eraseAfter, passwordFile)
	password, err := os.ReadFile(passwordFile)
	must(tb, err)
	b.session, err = account.New(b.db).SignIn(tb.Context(), account.FirstName, strings.TrimSpace(string(password)), "here")
	must(tb, err)
	return b
}

func (b *bed) serve(replicas int, eraseAfter time.Duration, passwordFile string) {
	tb := b.tb
	tb.Helper()
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	b.stop = func() { stop(); running.Wait() }
	tb.Cleanup(b.stop)
	log := slog.New(slog.NewTextHandler(tb.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	var nodes []*outbox.Node
	for range replicas {
		node, err := outbox.Open(ctx, outbox.Config{Namespace: "rondo", Service: "console", DB: b.db, NATS: b.conn, Logger: log})
		must(tb, err)
		replica := console.New(console.Config{
			StuckAfter: 5 * time.Minute, History: 90 * day, EraseAfter: eraseAfter, Audit: 365 * day, FirstPasswordFile: passwordFile,
		})
		b.console, nodes = replica, append(nodes, node)
		running.Go(func() {
			if err := replica.Run(ctx, node); err != nil {
				tb.Error(err)
			}
		})
	}
	for _, node := range nodes {
		b.eventually("a replica to be ready", func() bool { return node.Ready(ctx) == nil })
	}
}

func (b *bed) eventually(what string, done func() bool) {
	b.tb.Helper()
	for limit := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(limit) {
			b.tb.Fatalf("waited in vain for %s", what)
		}
	}
}

func (b *bed) text(sql string) (answer string) {
	b.tb.Helper()
	must(b.tb, b.db.QueryRow(b.tb.Context(), `SELECT coalesce((`+sql+`)::text, '')`).Scan(&answer))
	return answer
}

func (b *bed) get(address string) string {
	b.tb.Helper()
	request, reply := httptest.NewRequest(http.MethodGet, address, nil), httptest.NewRecorder()
	request.AddCookie(&http.Cookie{Name: "rondo_session", Value: b.session})
	b.console.ServeHTTP(reply, request)
	body, _ := io.ReadAll(reply.Body)
	if reply.Code != http.StatusOK {
		b.tb.Fatalf("%s: %d", address, reply.Code)
	}
	return string(body)
}

// publish returns once the console has read the messages.
func (b *bed) publish(messages []*nats.Msg) {
	b.tb.Helper()
	for _, m := range messages {
		_, err := b.js.Publish(b.tb.Context(), m.Subject, m.Data)
		must(b.tb, err)
	}
	b.catchUp()
}

func (b *bed) catchUp() {
	b.tb.Helper()
	stream, err := b.js.Stream(b.tb.Context(), "RONDO")
	must(b.tb, err)
	b.eventually("the console to catch up", func() bool {
		consumer, err := stream.Consumer(b.tb.Context(), "console")
		must(b.tb, err)
		// The broker counts a message as pending only a moment after it has stored it.
		info := consumer.CachedInfo()
		return info.Delivered.Stream >= stream.CachedInfo().State.LastSeq && info.NumPending == 0 && info.NumAckPending == 0
	})
}

// story makes messages that are a second apart, each caused by the one before.
func story(tb testing.TB, at time.Time, all ...events.Event) (messages []*nats.Msg) {
	tb.Helper()
	var cause string
	for i, data := range all {
		e, err := envelope.New("/test", uuid.Must(uuid.NewV7()).String(), "", data)
		must(tb, err)
		e.SetTime(at.Add(time.Duration(i) * time.Second))
		e.SetExtension(envelope.CausationID, cause)
		body, err := envelope.Marshal(e)
		must(tb, err)
		messages, cause = append(messages, &nats.Msg{Subject: e.Type(), Data: body}), e.ID()
	}
	return messages
}

// order marks everything that is personal with the word "private" and its id.
func order(id string) events.Order {
	private := "private-" + id
	return events.Order{
		OrderID: id, Currency: "JPY", Total: 1200, Customer: events.Customer{ID: private, Email: private + "@example.com", Name: private},
		Items:   []events.Item{{SKU: "Tea", Quantity: 1, UnitPrice: 1200}},
		Payment: events.Payment{Method: "pm_card_visa"}, Metadata: map[string]string{"gift": private},
		ShippingAddress: events.Address{Name: private, Line1: private, City: private, Phone: private, Country: "JP"},
	}
}

func authorized(id string) []events.Event {
	return []events.Event{
		events.OrderRequested{Order: order(id)},
		events.OrderCreated{Order: order(id)},
		events.InventoryReserved{OrderID: id, Items: []events.Line{{SKU: "Tea", Quantity: 1}}},
		events.PaymentAuthorized{OrderID: id, ProviderRef: "pi_" + id},
	}
}

func completed(id string) []events.Event {
	return append(authorized(id),
		events.DeliveryScheduled{OrderID: id, ProviderRef: "bk_" + id, TrackingNumber: "T-" + id}, events.PaymentCaptured{OrderID: id, ProviderRef: "pi_" + id},
		events.OrderCompleted{OrderID: id, Total: 1200, Currency: "JPY"},
		events.InventoryCommitted{OrderID: id}, events.DeliveryDispatched{OrderID: id, ProviderRef: "bk_" + id})
}

func underReview(id string) []events.Event {
	return append(authorized(id),
		events.DeliveryFailed{OrderID: id, Reason: "out_of_area", Message: "not to private-" + id},
		events.ReviewOpened{Service: "payment", OrderID: id, ReviewID: "payment-" + id, Call: "void", Attempts: 8, Error: "503 for private-" + id},
		events.InventoryReleased{OrderID: id})
}

func cancelled(id string) []events.Event {
	return append(underReview(id),
		events.ReviewResolved{OrderID: id, ReviewID: "payment-" + id, Decision: "retry", Operator: "ops"},
		events.ReviewClosed{Service: "payment", OrderID: id, ReviewID: "payment-" + id, Decision: "retry", Operator: "ops"},
		events.PaymentVoided{OrderID: id, ProviderRef: "pi_" + id}, events.OrderCancelled{OrderID: id, Reason: "out_of_area", FailedStep: "book"})
}
