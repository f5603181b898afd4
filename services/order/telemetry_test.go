package order

import (
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/services/internal/storetest"
	"github.com/rondo-saga/rondo/testbed"
)

// withOrders returns a database whose table holds what a SELECT gives: an id, a status, the states of the
// three steps, whether payment is awaited, and the time of its last progress.
func withOrders(tb testing.TB, rows string) *pgxpool.Pool {
	tb.Helper()
	db := testbed.Pool(tb)
	storetest.Open(tb, db, migrations)
	exec(tb, db, `CREATE TABLE cases (order_id text, kind text, opened_at timestamptz, closed_at timestamptz, accepted boolean)`)
	exec(tb, db, `
		INSERT INTO orders (order_id, status, inventory, payment, delivery, awaited, created_at,
			total, currency, trace, reason, failed_step, tracking_number)
		SELECT *, 1, 'JPY', '', '', '', '' FROM (`+rows+`) AS given;
		ANALYZE orders`)
	return db
}

func exec(tb testing.TB, db *pgxpool.Pool, sql string) {
	tb.Helper()
	if _, err := db.Exec(tb.Context(), sql); err != nil {
		tb.Fatal(err)
	}
}

func stuckOrders(tb testing.TB, db *pgxpool.Pool) (stuck int) {
	tb.Helper()
	if err := db.QueryRow(tb.Context(), `SELECT sum(stuck) FROM (`+countStuck+`) AS gauge (status, stuck)`, stuckAfter, events.CaseOrderStalled).Scan(&stuck); err != nil {
		tb.Fatal(err)
	}
	return stuck
}

func TestWhatCountsAsStuck(t *testing.T) {
	db := withOrders(t, `SELECT '1', 'completed', 'completed', 'completed', 'completed', false, now() - interval '1 day'`)
	for _, c := range []struct {
		what, change string
		stuck        int
	}{
		{"a finished order", `awaited = false`, 0},
		{"a withdrawal that has just begun", `withdrawal = 'withdrawing', withdrawal_at = now()`, 0},
		{"one that hangs", `withdrawal_at = now() - interval '1 hour'`, 1},
		{"one whose units are not back, though its refund is pending", `refund_pending = true`, 1},
		{"one that waits only for that refund", `units_back = true`, 0},
		{"one that has ended", `withdrawal = 'withdrawn', refund_pending = false`, 0},
		{"an order whose payment says nothing", `withdrawal = '', status = 'pending', payment = '', delivery = ''`, 1},
		{"one that waits for its customer", `awaited = true`, 0},
		{"one whose stall a person has accepted", `awaited = false; INSERT INTO cases VALUES ('1', 'order_stalled', now() - interval '30 minutes', now(), true)`, 0},
		{"one that has moved since, and hangs again", `payment_at = now() - interval '10 minutes'`, 1},
	} {
		exec(t, db, `UPDATE orders SET `+c.change)
		if stuck := stuckOrders(t, db); stuck != c.stuck {
			t.Errorf("%s: %d stuck, want %d", c.what, stuck, c.stuck)
		}
	}
}

// BenchmarkCountStuck reads the gauge among a million orders, of which one in a thousand is stuck.
func BenchmarkCountStuck(b *testing.B) {
	db := withOrders(b, `
		SELECT n, 'completed', 'completed', 'completed', CASE n % 1000 WHEN 0 THEN 'in_progress' ELSE 'completed' END, false,
			now() - '1 hour'::interval - n * '1 second'::interval
		FROM generate_series(1, 1000000) AS n`)
	for b.Loop() {
		if stuck := stuckOrders(b, db); stuck != 1000 {
			b.Fatal(stuck)
		}
	}
}
