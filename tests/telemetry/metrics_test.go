package telemetry

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// await waits until the series of one replica has a value. It is written without its service label.
func await(s *rig.Stack, service, series string, want float64) {
	s.Eventually(fmt.Sprintf("%s of %s to be %v", series, service, want), func() bool {
		got, ok := value(s, service, series)
		return ok && got == want
	})
}

func value(s *rig.Stack, service, series string) (float64, bool) {
	own := strings.NewReplacer(`,service="`+service+`"`, "", `service="`+service+`",`, "", `{service="`+service+`"}`, "")
	for name, got := range s.Metrics(service, 0) {
		if own.Replace(name) == series {
			return got, true
		}
	}
	return 0, false
}

// Each step leaves the stack to the next.
func TestMetrics(t *testing.T) {
	t.Parallel()
	s := rig.Start(t, rig.Config{OwnPostgres: true})
	for _, step := range []struct {
		name string
		test func(*testing.T, *rig.Stack)
	}{
		{"outcomes and calls", testOutcomes},
		{"reviews and dead letters", testProblems},
		{"consumer lag", testLag},
		{"stuck orders", testStuckOrders},
		{"outages", testOutages},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.test(t, s.For(t)) }) {
			return
		}
	}
}

func testOutcomes(t *testing.T, s *rig.Stack) {
	good, declined, odd, invalid := s.NewOrder(), s.NewOrder(), s.NewOrder(), s.NewOrder()
	declined.Payment.Method, odd.Payment.Method, invalid.Currency = sandbox.MethodDeclined, "pm_nobody_knows", "yen"
	s.Fault(sandbox.Fault{OrderID: good.OrderID, Call: sandbox.Book, Kind: sandbox.Unavailable, Times: 2})

	// The first commit of an outcome fails, after the decision has been made.
	_, err := s.Database(rig.Order).Exec(t.Context(), `
		CREATE SEQUENCE commits;
		CREATE FUNCTION fail_once() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF nextval('commits') = 1 THEN RAISE serialization_failure; END IF;
			RETURN NEW;
		END $$;
		CREATE TRIGGER fail_once BEFORE UPDATE ON orders FOR EACH ROW WHEN (NEW.status = 'completed') EXECUTE FUNCTION fail_once()`)
	must(t, err)
	for _, order := range []events.Order{good, good, declined, odd, invalid} {
		s.Place(order)
	}
	s.Ended(good, declined, odd)
	s.Settle()

	for series, want := range map[string]float64{
		`rondo_order_outcomes_total{outcome="completed",reason="none"}`:                    1,
		`rondo_order_outcomes_total{outcome="cancelled",reason="card_declined"}`:           1,
		`rondo_order_outcomes_total{outcome="cancelled",reason="authorize_failed"}`:        1,
		`rondo_order_outcomes_total{outcome="cancelled",reason="unknown_order"}`:           1, // from Settle
		`rondo_order_outcomes_total{outcome="cancelled",reason="deadline"}`:                0,
		`rondo_order_outcomes_total{outcome="rejected",reason="invalid"}`:                  1,
		`rondo_order_duration_seconds_count{held="false",outcome="cancelled"}`:             2,
		`rondo_order_duration_seconds_bucket{held="false",outcome="completed",le="0.025"}`: 0, // two waits between tries are longer
		`rondo_order_duration_seconds_bucket{held="false",outcome="completed",le="300"}`:   1,
	} {
		await(s, rig.Order, series, want)
	}
	await(s, rig.Payment, `rondo_saga_calls_total{call="authorize",result="refused"}`, 1)
	await(s, rig.Delivery, `rondo_saga_calls_total{call="book",result="done"}`, 1)
	await(s, rig.Delivery, `rondo_saga_calls_total{call="book",result="unknown"}`, 2)
	await(s, rig.Delivery, `rondo_saga_call_duration_seconds_count{call="book"}`, 3)
}

func testProblems(_ *testing.T, s *rig.Stack) {
	const reviews, letters = `rondo_saga_open_reviews{call="void"}`, "rondo_outbox_open_dead_letters"
	order, lift := doomed(s)
	s.Place(order)
	review := s.Opened(order.OrderID, 1)
	s.Restart(rig.Payment, 0) // the figure is the database's, not the replica's
	await(s, rig.Payment, reviews, 1)
	await(s, rig.Payment, `rondo_saga_open_reviews{call="refund"}`, 0)
	lift()
	s.Decide(review, events.DecisionRetry)
	await(s, rig.Payment, reviews, 0)
	s.Ended(order)

	body := []byte("not JSON")
	s.Publish(&nats.Msg{Subject: events.OrderRequested{}.EventType(), Data: body})
	await(s, rig.Order, letters, 1)
	s.Send(events.DiscardRequested{Service: rig.Order, DeadLetterID: s.DeadLetters(body)[0].ID, Operator: rig.Operator})
	await(s, rig.Order, letters, 0)
	await(s, rig.Order, "rondo_outbox_dead_letters_total", 1)
}

func testStuckOrders(t *testing.T, s *rig.Stack) {
	stalled, onHold, stalledOnHold, undispatched := s.NewOrder(), s.NewOrder(), s.NewOrder(), s.NewOrder()
	onHold.HoldUntil, stalledOnHold.HoldUntil = time.Now().Add(time.Hour), time.Now().Add(time.Hour)
	undoing, _ := doomed(s)
	defer s.Hold(stalled.OrderID, sandbox.Authorize)()
	defer s.Hold(stalledOnHold.OrderID, sandbox.Authorize)()
	defer s.Hold(undispatched.OrderID, sandbox.Dispatch)()
	for _, order := range []events.Order{stalled, onHold, stalledOnHold, undispatched, undoing} {
		s.Place(order)
	}
	s.Await(stalled.OrderID, "InventoryReserved")
	s.Await(stalledOnHold.OrderID, "InventoryReserved")
	s.Await(onHold.OrderID, "DeliveryScheduled")
	s.Await(undispatched.OrderID, "InventoryCommitted")
	s.Await(undoing.OrderID, "InventoryReleased")
	s.Settle()

	after := func(more time.Duration, pending, cancelling, completed float64) {
		_, err := s.Database(rig.Order).Exec(t.Context(), `
			UPDATE orders SET created_at = created_at - $1::interval, status_at = status_at - $1, hold_until = hold_until - $1,
				inventory_at = inventory_at - $1, payment_at = payment_at - $1, delivery_at = delivery_at - $1`, more)
		must(t, err)
		await(s, rig.Order, `rondo_order_stuck_orders{status="pending"}`, pending)
		await(s, rig.Order, `rondo_order_stuck_orders{status="cancelling"}`, cancelling)
		await(s, rig.Order, `rondo_order_stuck_orders{status="completed"}`, completed)
	}
	after(2*time.Minute, 0, 0, 0)
	after(4*time.Minute, 2, 1, 1)
	after(56*time.Minute, 2, 1, 1) // the hold ended two minutes ago
	after(4*time.Minute, 3, 1, 1)
}

func testLag(t *testing.T, s *rig.Stack) {
	const intake, main = `rondo_outbox_consumer_lag_messages{consumer="order-intake"}`, `rondo_outbox_consumer_lag_messages{consumer="order"}`
	s.Settle()
	tx, err := s.Database(rig.Order).Begin(t.Context())
	must(t, err)
	defer tx.Rollback(t.Context())
	_, err = tx.Exec(t.Context(), `LOCK outbox_inbox`)
	must(t, err)
	for range 3 {
		s.Cancel(s.ID("unknown"))
	}
	await(s, rig.Order, intake, 3)
	await(s, rig.Order, main, 0)
	must(t, tx.Rollback(t.Context()))
	await(s, rig.Order, intake, 0)
}

func testOutages(t *testing.T, s *rig.Stack) {
	const age, lag = "rondo_outbox_unsent_age_seconds", `rondo_outbox_consumer_lag_messages{consumer="inventory"}`
	absent := func(series string) {
		t.Helper()
		if got, ok := value(s, rig.Inventory, series); ok {
			t.Errorf("%s is %v, though it cannot be read", series, got)
		}
	}
	await(s, rig.Inventory, age, 0)
	await(s, rig.Inventory, "rondo_service_ready", 1)

	s.StopBroker()
	await(s, rig.Inventory, "rondo_service_ready", 0)
	absent(lag)
	_, err := s.Database(rig.Inventory).Exec(t.Context(), `INSERT INTO outbox_events VALUES ($1, 'rondo.event.test.Old', 'old', '', 0, now())`,
		fmt.Sprintf("%012x70008%015d", time.Now().Add(-time.Hour).UnixMilli(), 0))
	must(t, err)
	if got, _ := value(s, rig.Inventory, age); got < 3600 || got > 3700 {
		t.Errorf("an event of an hour ago is %v seconds old", got)
	}

	s.Postgres().Kill()
	absent(age)
	absent("rondo_outbox_open_dead_letters")
	if failures, _ := value(s, rig.Inventory, `rondo_outbox_gauge_failures_total{gauge="outbox_open_dead_letters"}`); failures == 0 {
		t.Error("no failure was counted")
	}
}
