package memory

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/testserver"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

var orders = flag.Int("orders", 12, "how many orders of 1,000 SKUs to place; the documented figures are for 256")

const limit = 256e6

func TestMain(m *testing.M) { rig.Main(m) }

// largest returns a held order of nearly the greatest size, with as many SKUs as are allowed. They are its own, and in stock.
func largest(s *rig.Stack) events.Order {
	order := s.NewOrder()
	order.HoldUntil, order.Items = time.Now().Add(time.Hour), nil
	skus := make([]string, events.MaxItems)
	for i := range skus {
		skus[i] = s.ID(strings.Repeat("s", 100))
		order.Items = append(order.Items, events.Item{SKU: skus[i], Name: strings.Repeat("n", 70), Quantity: 1, UnitPrice: 1})
	}
	s.Exec(rig.Inventory, `INSERT INTO stock (sku, on_hand, reserved, version) SELECT unnest($1::text[]), 1, 0, 1`, skus)
	return order
}

type system struct {
	*rig.Stack
	t *testing.T
}

// await waits for a table to have so many rows, for as long as their number keeps changing.
func (s system) await(service, rows string, want int) {
	s.t.Helper()
	for last := s.Count(service, rows); last != want; last = s.Count(service, rows) {
		s.Eventually(fmt.Sprintf("%s to go from %d to %d %s", service, last, want, rows), func() bool {
			time.Sleep(100 * time.Millisecond) // counting takes CPU from the services
			return s.Count(service, rows) != last
		})
	}
}

// awaitRest waits until all is sent and read, for as long as the consumers move.
func (s system) awaitRest() {
	s.t.Helper()
	for _, service := range rig.Everyone {
		s.await(service, `outbox_events WHERE epoch < (SELECT epoch FROM outbox_marker)`, 0)
	}
	for _, service := range rig.Everyone {
		series := fmt.Sprintf(`rondo_outbox_consumer_lag_messages{consumer=%q,service=%[1]q}`, service)
		for last := -1.0; last != 0; {
			s.Eventually(service+" to read on", func() bool {
				time.Sleep(100 * time.Millisecond)
				lag, known := s.Metrics(service, 0)[series]
				if !known || lag == last {
					return false
				}
				last = lag
				return true
			})
		}
	}
}

func (s system) checkMemory(after string) {
	s.t.Helper()
	s.awaitRest()
	var peaks []string
	for _, service := range rig.Everyone {
		peak := s.PeakMemory(service, 0)
		peaks = append(peaks, fmt.Sprintf("%s %d", service, peak/1e6))
		if peak > limit && !testserver.RaceDetector() {
			s.t.Errorf("%s has needed %d MB", service, peak/1e6)
		}
		if n := s.Count(service, `outbox_dead_letters`); n > 0 {
			s.t.Errorf("%s has %d dead letters", service, n)
		}
	}
	s.t.Logf("peak MB after %s: %s", after, strings.Join(peaks, ", "))
}

func TestTheLargestOrdersFitInMemory(t *testing.T) {
	s := system{rig.Start(t, rig.Config{Console: true, Mail: true, Env: []string{"RONDO_ORDER_DEADLINE=1h"}}), t}
	var placed []events.Order
	for range *orders {
		placed = append(placed, largest(s.Stack))
	}

	s.KillAll(rig.Everyone...)
	for _, order := range placed {
		s.Place(order)
	}
	s.Launch(rig.Everyone...)
	s.AwaitAllReady(rig.Everyone...)
	s.await(rig.Delivery, `deliveries WHERE state = 'booked'`, *orders)
	s.checkMemory("a backlog of orders")

	if result := s.Rondo("reconcile"); result.Code != 0 {
		t.Errorf("reconcile: %+v", result)
	}
	s.checkMemory("a reconciliation")

	// Inventory gets every cancellation at once: each is small, and frees a thousand rows.
	s.KillAll(rig.Inventory)
	for _, order := range placed {
		s.Cancel(order.OrderID)
	}
	s.await(rig.Order, `orders WHERE status = 'cancelling'`, *orders)
	s.Launch(rig.Inventory)
	began := time.Now()
	s.await(rig.Order, `orders WHERE status = 'cancelled'`, *orders)
	t.Logf("cancelled in %v", time.Since(began).Round(time.Second))
	if n := s.Count(rig.Inventory, `stock WHERE reserved > 0`); n > 0 {
		t.Errorf("%d SKUs are still reserved", n)
	}
	if n := s.Count(rig.Inventory, `(SELECT FROM reservations GROUP BY xmin::text HAVING count(*) > 8) AS large`); n > 0 {
		t.Errorf("%d transactions freed over 8,000 rows", n)
	}
	s.checkMemory("their cancellation")

	if err := s.JetStream().DeleteStream(t.Context(), rig.StreamName); err != nil {
		t.Fatal(err)
	}
	for _, service := range rig.Services {
		s.await(service, `outbox_marker WHERE epoch > 1`, 1)
	}
	s.checkMemory("the loss of the stream")

	for _, service := range rig.Everyone {
		s.KillAll(service)
		s.Empty(service)
		s.Launch(service)
	}
	for _, service := range rig.Everyone {
		s.await(service, `pg_tables WHERE tablename = 'outbox_restore'`, 1)
		for s.Metrics(service, 0)[fmt.Sprintf("rondo_service_ready{service=%q}", service)] != 1 { // which may take longer than the rig's patience
			time.Sleep(100 * time.Millisecond)
		}
	}
	s.await(rig.Order, `orders WHERE status = 'cancelled'`, *orders)
	s.checkMemory("restores onto empty databases")
}
