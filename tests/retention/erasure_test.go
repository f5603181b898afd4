package retention

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// personal is in every field that tells who a customer is.
const personal = "zzpersonal"

// The stream's retention is long, so that a slow machine loses no order. The test shortens it later.
var brief = rig.Config{Env: []string{"RONDO_STREAM_RETENTION=1h", "RONDO_OUTBOX_RETENTION=1s", "RONDO_INBOX_RETENTION=61m"}}

func personalOrder(s *rig.Stack) events.Order {
	order := s.NewOrder()
	order.Customer.ID, order.Customer.Email = personal, personal+"@example.com"
	order.Metadata = map[string]string{"gift_card": personal}
	order.ShippingAddress = events.Address{
		Name: personal, Line1: personal, Line2: personal, City: personal, Region: personal,
		PostalCode: personal, Phone: personal, Country: "JP",
	}
	return order
}

// finishEveryWay returns orders that have ended in each way that there is.
func finishEveryWay(s *rig.Stack) (orders []events.Order) {
	next := func() events.Order {
		orders = append(orders, personalOrder(s))
		return orders[len(orders)-1]
	}
	completed := next()
	s.Place(completed)
	s.Completed(completed)

	outOfStock := next()
	outOfStock.Items[0].Quantity = rig.Stocked + 1
	s.Place(outOfStock)
	s.Cancelled(outOfStock, "out_of_stock", events.StepReserve)

	for _, call := range []sandbox.Call{sandbox.Authorize, sandbox.Book, sandbox.Capture} {
		refused := next()
		s.Fault(sandbox.Fault{OrderID: refused.OrderID, Call: call, Kind: sandbox.Refuse})
		s.Place(refused)
		s.Await(refused.OrderID, "OrderCancelled")
		s.Ended(refused)
	}
	for _, call := range []sandbox.Call{sandbox.Prepare, sandbox.Authorize, sandbox.Book, sandbox.Capture} {
		cancelled := next()
		release := s.Hold(cancelled.OrderID, call)
		s.Place(cancelled)
		s.AwaitCall(cancelled.OrderID, call)
		s.Cancel(cancelled.OrderID)
		s.Await(cancelled.OrderID, "OrderCancelling")
		s.Settle()
		release()
		s.Cancelled(cancelled, "requested", "")
	}
	return orders
}

func TestAFinishedOrderLosesItsPersonalData(t *testing.T) {
	s := rig.Start(t, brief)
	js, err := jetstream.New(s.NATS())
	must(t, err)
	stream, err := js.Stream(t.Context(), "RONDO")
	must(t, err)
	if maxAge := stream.CachedInfo().Config.MaxAge; maxAge != time.Hour {
		t.Errorf("the stream keeps messages for %v", maxAge)
	}

	// The search must be able to find: an open order has its address in a call.
	open := personalOrder(s)
	release := s.Hold(open.OrderID, sandbox.Book)
	s.Place(open)
	s.AwaitCall(open.OrderID, sandbox.Book)
	if found := inDatabases(t, s); !slices.Contains(found, "delivery.saga_states.request") || !inStream(t, stream) {
		t.Fatalf("the address of an open order was found only in %q", found)
	}
	release()
	s.Completed(open)

	orders := finishEveryWay(s)
	rejected := personalOrder(s)
	s.Cancel(rejected.OrderID)
	s.Place(rejected)
	s.Await(rejected.OrderID, "OrderRejected")
	s.Settle()

	config := stream.CachedInfo().Config
	config.MaxAge, config.Duplicates = time.Second, time.Second
	_, err = js.UpdateStream(t.Context(), config)
	must(t, err)
	var found []string
	defer func() { t.Log("last found in:", found) }()
	s.Eventually("the databases to let go", func() bool { found = inDatabases(t, s); return len(found) == 0 })
	s.Eventually("the stream to let go", func() bool { return !inStream(t, stream) })

	config.MaxAge = time.Hour
	_, err = js.UpdateStream(t.Context(), config)
	must(t, err)
	expireInboxes(t, s)
	checkRemembered(t, s, orders)
}

// expireInboxes lets the inbox's retention pass, so that nothing but an order's own row tells a repeat.
func expireInboxes(t *testing.T, s *rig.Stack) {
	t.Helper()
	for _, service := range rig.Services {
		_, err := s.Database(service).Exec(t.Context(), `UPDATE outbox_inbox SET received_at = received_at - interval '1 year'`)
		must(t, err)
		s.Eventually("the inbox of "+service+" to be pruned", func() bool {
			return count(t, s, service, `outbox_inbox WHERE received_at < now() - interval '1 day'`) == 0
		})
	}
}

func checkRemembered(t *testing.T, s *rig.Stack, orders []events.Order) {
	t.Helper()
	for _, order := range orders {
		for service, table := range map[string]string{
			rig.Order: "orders", rig.Inventory: "reservations", rig.Payment: "payments", rig.Delivery: "deliveries",
		} {
			if count(t, s, service, table+` WHERE order_id = $1`, order.OrderID) != 1 {
				t.Errorf("%s has no row for %s", table, order.OrderID)
			}
		}
		before := s.Events(order.OrderID).Names()
		s.Place(order)
		s.Settle()
		if after := s.Events(order.OrderID).Names(); !slices.Equal(after, before) {
			t.Errorf("sending an order again turned %v into %v", before, after)
		}
		s.Ended(order)
	}

	moved := orders[0]
	moved.ShippingAddress.City = "Osaka"
	s.Place(moved)
	if reason := rig.Await[events.OrderRejected](s, moved.OrderID).Reason; reason != "order_id_in_use" {
		t.Errorf("the same id with another address was rejected as %s", reason)
	}
}

func TestAStockInputIsARepeatForGood(t *testing.T) {
	s := rig.Start(t, brief)
	sku := s.ID("tea")
	counted := s.Structured(s.Envelope(events.StockCounted{SKU: sku, OnHand: 3}))
	received := s.Structured(s.Envelope(events.StockReceived{SKU: sku, Quantity: 10}))
	s.Publish(counted)
	s.Publish(received)
	order := s.NewOrder() // its rows do expire, which shows that pruning has run
	s.Place(order)
	s.Completed(order)
	expireInboxes(t, s)

	s.Publish(received)
	s.Publish(counted)
	s.Settle()
	if onHand := s.Stock(sku).OnHand; onHand != 13 {
		t.Errorf("%d are on hand, want 13", onHand)
	}
}

func count(t *testing.T, s *rig.Stack, service, from string, args ...any) (n int) {
	t.Helper()
	must(t, s.Database(service).QueryRow(t.Context(), `SELECT count(*) FROM `+from, args...).Scan(&n))
	return n
}

// inDatabases searches every column of every table, and names those that hold personal data.
func inDatabases(t *testing.T, s *rig.Stack) (found []string) {
	t.Helper()
	for _, service := range rig.Services {
		rows, _ := s.Database(service).Query(t.Context(), `
			SELECT table_schema, table_name, column_name FROM information_schema.columns
			WHERE table_schema NOT IN ('pg_catalog', 'information_schema')`)
		columns, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct{ Schema, Table, Name string }])
		must(t, err)
		for _, c := range columns {
			// As text, a bytea is in hexadecimal.
			from := fmt.Sprintf(`%s WHERE %s::text ~ $1`, pgx.Identifier{c.Schema, c.Table}.Sanitize(), pgx.Identifier{c.Name}.Sanitize())
			if count(t, s, service, from, fmt.Sprintf("%s|%[1]x", personal)) > 0 {
				found = append(found, strings.Join([]string{service, c.Table, c.Name}, "."))
			}
		}
	}
	return found
}

func inStream(t *testing.T, stream jetstream.Stream) bool {
	t.Helper()
	info, err := stream.Info(t.Context())
	must(t, err)
	for seq := max(info.State.FirstSeq, 1); seq <= info.State.LastSeq; seq++ {
		m, err := stream.GetMsg(t.Context(), seq)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			continue // it has just expired
		}
		must(t, err)
		if bytes.Contains(m.Data, []byte(personal)) {
			return true
		}
	}
	return false
}
