//go:build linux

package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/rondo-saga/rondo/internal/load"
	"github.com/rondo-saga/rondo/internal/sandbox"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && (os.Args[1] == "peer" || os.Args[1] == "broker" || os.Args[1] == "flows") {
		main()
		return
	}
	m.Run()
}

func placeSome(ctx context.Context, t *trial) error {
	return errors.Join(t.run.Offer(ctx, load.Pace{Orders: 20, InFlight: 8}, t.place), t.settle(ctx))
}

// checkFilling shows that the filling still fits Rondo's tables. Each count includes the real order.
func checkFilling(t *testing.T, l *lab) {
	t.Helper()
	if err := l.fill(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		service, rows string
		want          int
	}{
		{"order", `orders WHERE NOT unfinished`, 101},
		{"order", `orders JOIN saga_states ON key = order_id WHERE awaited AND wake_at > now()`, 11},
		{"inventory", `reservations WHERE state = 'reserved'`, 11},
		{"inventory", `stock WHERE reserved = 11`, 2},
		{"payment", `payments WHERE state = 'captured'`, 101},
		{"payment", `payments JOIN saga_states ON key = order_id WHERE wake_at = pay_by`, 11},
		{"delivery", `deliveries WHERE state = '' AND parcel IS NOT NULL`, 11},
	} {
		var got int
		err := l.filled.with(t.Context(), c.service, func(conn *pgx.Conn) error {
			return conn.QueryRow(t.Context(), `SELECT count(*) FROM `+c.rows).Scan(&got)
		})
		if err != nil || got != c.want {
			t.Errorf("%s: got %d rows and %v, want %d", c.rows, got, err, c.want)
		}
	}
}

func TestAudit(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "rondo")
	if output, err := exec.Command("go", "build", "-C", "..", "-ldflags=-w", "-o", binary, "./cmd/rondo").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	l, err := openLab(t.Context(), options{Rondo: binary, Stored: 100, Waiting: 10})
	if err != nil {
		t.Fatal(err)
	}
	defer l.close()

	for _, s := range subjects {
		t.Run(s.name+" passes", func(t *testing.T) {
			with := setup{skus: 5}
			if s.name == rondo {
				checkFilling(t, l)
				with.site = l.filled
			}
			if err := l.try(t.Context(), s, with, placeSome); err != nil {
				t.Fatal(err)
			}
		})
	}

	t.Run("the gateway passes", func(t *testing.T) {
		if err := l.try(t.Context(), subjects[0], setup{skus: 5, optional: []string{console, notification, gateway}, overHTTP: true}, placeSome); err != nil {
			t.Fatal(err)
		}
	})

	for _, s := range flowSubjects {
		t.Run(s.name+" runs flows", func(t *testing.T) {
			if err := l.try(t.Context(), s, setup{}, placeSome); err != nil {
				t.Fatal(err)
			}
		})
	}

	// Each fault is one that the audit looks for sooner than the last, so none hides the next.
	t.Run("faults fail", func(t *testing.T) {
		err := l.try(t.Context(), subject{start: startAlone(floor)}, setup{skus: 5}, func(ctx context.Context, tr *trial) error {
			if err := placeSome(ctx, tr); err != nil {
				return err
			}
			sql := func(service, statement string) func() error {
				return func() error { return tr.site.exec(ctx, service, statement) }
			}
			charge := func(orderID string) func() error {
				return func() error {
					_, err := tr.records.Checkout(ctx, sandbox.Checkout{OrderID: orderID, Amount: 240, Currency: "JPY"})
					return err
				}
			}
			for _, fault := range []struct {
				plant func() error
				found string
			}{
				{sql("order", `DELETE FROM orders WHERE order_id LIKE '%-7'`), "orders: there are 19 rows"},
				{sql("payment", `UPDATE payments SET intent = 'pi_other' WHERE order_id LIKE '%-7'`), "pi_other"},
				{sql("inventory", `UPDATE stock SET on_hand = on_hand + 1 WHERE sku LIKE '%-3'`), "stock: "},
				{sql("delivery", `UPDATE deliveries SET state = 'booked' WHERE order_id LIKE '%-7'`), "deliveries: "},
				{charge("stray"), "nobody placed"},
				{charge(tr.catalog.Order(7).OrderID), "has the payments"},
			} {
				if err := fault.plant(); err != nil {
					return err
				}
				books, err := tr.auditProviders(ctx)
				if err == nil {
					err = tr.auditDatabases(ctx, books)
				}
				if err == nil || !strings.Contains(err.Error(), fault.found) {
					t.Errorf("the audit says %v, want %q", err, fault.found)
				}
			}
			return nil
		})
		if err == nil || !strings.HasPrefix(err.Error(), "audit: ") {
			t.Errorf("the run ended with %v, want a failed audit", err)
		}
	})
}

func TestAWindowCountsOrders(t *testing.T) {
	from := time.Now()
	var timings []load.Timing
	for _, life := range [][2]time.Duration{{-9, -1}, {-3, 1}, {2, 4}, {3, 5}, {8, 12}, {11, 12}} {
		timings = append(timings, load.Timing{Placed: from.Add(life[0]), Ended: from.Add(life[1])})
	}
	for shares, want := range map[bool]float64{false: 3, true: 0.25 + 1 + 1 + 0.5} {
		w := window{usage: usage{time: 10}}
		if w.count(timings, from, shares); w.orders != want || len(w.placed) != 3 {
			t.Errorf("with shares %t: %v orders and %d placed, want %v and 3", shares, w.orders, len(w.placed), want)
		}
	}
}

func TestVerdicts(t *testing.T) {
	var results table
	for _, rate := range []float64{700, 900, 790} {
		results.add(rondo, []figure{{rowInstant, rate}, {rowHot, 711}, {rowP50, 9}, {rowIdle, 3.5}, {rowGatewayP50, 15}})
	}
	results.add(dbos, []figure{{rowInstant, 100}})
	results.add(watermill, []figure{{rowInstant, 200}})
	results.add(floor, []figure{{rowInstant, 5000}})
	for row, want := range map[string]string{
		rowInstant:    "3.95× watermill, at least 4: MISSED",
		rowHot:        "0.90×, at least 0.8: met",
		rowGatewayP50: "6.0 more, at most 5: MISSED",
		rowIdle:       "at most 3: MISSED",
		rowP50:        "", // DBOS's was not measured
	} {
		if got := results.verdict(row); got != want {
			t.Errorf("%s: got %q, want %q", row, got, want)
		}
	}
	if got := results.summary(cell{rowInstant, rondo}); got != "790 (700–900)" {
		t.Errorf("got %q", got)
	}
}
