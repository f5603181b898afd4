package console

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

func TestTheCommandLine(t *testing.T) {
	s := start(t, 1)
	hostTrips(t, s, "rondo")
	for name, test := range map[string]func(*testing.T, *rig.Stack){
		"is in the log":      commandsAreLogged,
		"lists closed cases": closedCasesAreListed,
		"completes an order": orderIDsAreCompleted,
		"completes a run":    runIDsAreCompleted,
	} {
		t.Run(name, func(t *testing.T) { test(t, s.For(t)) })
	}
}

func commandsAreLogged(t *testing.T, s *rig.Stack) {
	order, file := s.NewOrder(), filepath.Join(t.TempDir(), "order.json")
	data, err := json.Marshal(events.OrderRequested{Order: order})
	if err == nil {
		err = os.WriteFile(file, data, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, command := range []struct {
		verb string
		args []string
	}{
		{"publish", []string{"publish", "OrderRequested", file, "--wait"}},
		{"refund", []string{"refund", order.OrderID, "--amount", "100"}},
		{"start_run", []string{"flows", "start", "trip", "signalled"}},
		{"signal", []string{"flows", "signal", "signalled", "Approval", "--data", "{}"}},
		{"cancel_run", []string{"flows", "cancel", startTrip(t, s, "unwanted")}},
		{"count_stock", []string{"load", "--orders=2", "--skus=3"}},
	} {
		says(t, s, 0, "", append(command.args, "--operator", "clerk", "--note", "why "+command.verb)...)
		s.Eventually("one entry for "+command.verb, func() bool {
			return s.Count(rig.Console, "actions WHERE operator = 'clerk' AND note = 'why ' || verb AND waiting + refused = 0 AND verb = '"+command.verb+"'") == 1
		})
	}
	wantRows(t, s, rig.Console, "actions WHERE operator = 'clerk'", 6)
	signedIn(t, s, "viewer").Await("/audit?who=clerk", "Publish", order.OrderID, "Start run", "signalled")
}

func startTrip(t *testing.T, s *rig.Stack, id string) string {
	t.Helper()
	tellFlows(t, s, "start", "trip", id)
	return id
}

func closedCasesAreListed(t *testing.T, s *rig.Stack) {
	order := s.NewOrder()
	order.OrderID = "lost-in-the-post"
	s.Place(order)
	s.Completed(order)
	s.Send(events.ShipmentReported{OrderID: order.OrderID, ShipmentID: "box-1", Status: events.ShipmentLost})
	id := rig.Await[events.CaseOpened](s, order.OrderID).CaseID
	says(t, s, 0, id, "cases", "--order", "lost-in-...")
	says(t, s, 0, "No closed cases", "cases", "--closed")
	says(t, s, 0, "applied", "cases", "close", id[:len(id)-4]+"...", "--accept", "--operator", "ada", "--note", "sent again")
	s.Eventually("it to be listed", func() bool { return strings.Contains(s.Rondo("cases", "--closed").Out, "accepted: sent again") })
	says(t, s, 0, `"operator":"ada"`, "cases", "--closed", "--kind", "shipment_lost", "--order", order.OrderID, "--json")
	says(t, s, 0, "No closed cases", "cases", "--closed", "--kind", "disputed")

	// These fill several pages, and all closed at one time.
	s.Exec(rig.Console, `INSERT INTO problems (kind, id, service, closed_at) SELECT 'case', 'payment-' || i, 'payment', now() FROM generate_series(1, 230) i`)
	if got := strings.Count(s.Rondo("cases", "--closed", "--json").Out, "\n"); got != 231 {
		t.Errorf("%d are listed, want 231", got)
	}
}

func orderIDsAreCompleted(t *testing.T, s *rig.Stack) {
	paid, held, dotted := s.NewOrder(), s.NewOrder(), s.NewOrder()
	paid.OrderID, held.OrderID, dotted.OrderID = "spring-sale-paid-7", "spring-sale-held-8", "spring-sale-paid..."
	held.HoldUntil = time.Now().Add(time.Hour)
	for _, order := range []events.Order{paid, held, dotted} {
		s.Place(order)
	}
	s.Completed(paid)
	s.Completed(dotted)
	s.Eventually("the console to know them", func() bool { return s.Count(rig.Console, "texts WHERE order_id LIKE 'spring-%'") == 3 })

	says(t, s, 0, held.OrderID, "order", "spring-sale-h")
	says(t, s, 3, "there is no order", "order", "spring-sale-h", "--json")
	says(t, s, 0, held.OrderID, "order", "spring-sale-h...", "--json")
	says(t, s, 0, held.OrderID, "watch", "spring-sale-h...", "--no-follow")

	says(t, s, 3, "nothing was sent", "cancel", "spring-sale-h")
	says(t, s, 3, "give more of it", "refund", "spring-sale-...", "--all")
	says(t, s, 3, "no order's id begins", "refund", "autumn-sale-...", "--all")
	says(t, s, 0, held.OrderID, "cancel", "spring-sale-h...")
	says(t, s, 0, paid.OrderID, "refund", "spring-sale-paid-...", "--amount", "100")
	says(t, s, 0, dotted.OrderID, "refund", dotted.OrderID, "--amount", "200")
	for id, want := range map[string]sandbox.Money{
		paid.OrderID: {Captured: 3700, Refunded: 100}, dotted.OrderID: {Captured: 3700, Refunded: 200}, held.OrderID: {},
	} {
		if got := s.Record(id).Money(); got != want {
			t.Errorf("the money of %s is %+v, want %+v", id, got, want)
		}
	}
}

func runIDsAreCompleted(t *testing.T, s *rig.Stack) {
	kyoto, osaka := startTrip(t, s, "journey-kyoto"), startTrip(t, s, "journey-osaka")
	says(t, s, 0, kyoto, "flows", "show", "journey-k")
	says(t, s, 3, "there is no run", "flows", "signal", "journey-k", "Approval")
	says(t, s, 3, "give more of it", "flows", "cancel", "journey-...")
	says(t, s, 0, kyoto, "flows", "signal", "journey-k...", "Approval", "--data", "{}")
	says(t, s, 0, osaka, "flows", "cancel", "journey-o...")
	says(t, s, 0, `"status":"undone"`, "flows", "show", osaka, "--json")
}
