package order

import (
	"testing"

	"github.com/rondo-saga/rondo/events"
)

// The service asks these questions all the time, so none may read the orders that wait for their customers.
func TestWaitingOrdersAreNotRead(t *testing.T) {
	db := withOrders(t, `
		SELECT n, 'pending', 'in_progress', '', '', n > 3, now() - interval '1 hour' - n * interval '1 second'
		FROM generate_series(1, 100000) AS n`)
	if stuck := stuckOrders(t, db); stuck != 3 {
		t.Errorf("%d orders are stuck, want the 3 that are not awaited", stuck)
	}

	const mostPages = 50 // the table has over 1,000
	for _, c := range []struct {
		name, sql string
		arguments []any
	}{
		{"the window", countUnderWay, []any{underWayFor}},
		{"the gauge", countStuck, []any{stuckAfter, events.CaseOrderStalled}},
		{"the watch", selectIdle + shouldMove, []any{idleAfter, events.CaseOrderStalled}},
	} {
		var explained []struct {
			Plan struct {
				Cached int `json:"Shared Hit Blocks"`
				Read   int `json:"Shared Read Blocks"`
			}
		}
		if err := db.QueryRow(t.Context(), `EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) `+c.sql, c.arguments...).Scan(&explained); err != nil {
			t.Fatal(err)
		}
		if pages := explained[0].Plan.Cached + explained[0].Plan.Read; pages == 0 || pages > mostPages {
			t.Errorf("%s reads %d pages, want from 1 to %d", c.name, pages, mostPages)
		}
	}
}
