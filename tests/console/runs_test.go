package console

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/saga"
	"github.com/rondo-saga/rondo/saga/flow"
	"github.com/rondo-saga/rondo/tests/internal/rig"
	"github.com/rondo-saga/rondo/tests/internal/visitor"
)

type trip struct {
	WantsCar bool
	Booked   string
	Approval struct{ By string }
}

// An agency plays the workers of the flow "trip", and keeps their record.
type agency struct {
	mu     sync.Mutex
	broken string // the call that has no result
	done   map[string][]string
}

func (a *agency) breakCall(call string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.broken = call
}

func (a *agency) work(verb string) func(context.Context, flow.Try, *trip) error {
	return func(_ context.Context, try flow.Try, data *trip) error {
		a.mu.Lock()
		defer a.mu.Unlock()
		call := verb + " " + try.Step
		switch call {
		case a.broken:
			return errors.New("503 from <b>" + try.Step + "</b>")
		case "do car":
			return flow.Refuse("sold_out", "no car is left")
		case "do charge":
			call, data.Booked = call+" by "+data.Approval.By, "receipt-7"
		}
		a.done[try.RunID] = append(a.done[try.RunID], call)
		return nil
	}
}

func (a *agency) wantDone(t *testing.T, runID, want string) {
	t.Helper()
	a.mu.Lock()
	defer a.mu.Unlock()
	if got := strings.Join(slices.Sorted(slices.Values(a.done[runID])), ", "); got != want {
		t.Errorf("for %s the workers have %q, want %q", runID, got, want)
	}
}

// hostTrips hosts the flow as a user of the library does, until the test ends.
func hostTrips(t *testing.T, s *rig.Stack, namespace string) *agency {
	a := &agency{done: map[string][]string{}}
	step := func(name string) flow.Step[trip] {
		return flow.Step[trip]{Name: name, Do: a.work("do"), Undo: a.work("undo")}
	}
	car := step("car")
	car.Catch = map[string]flow.Node[trip]{"sold_out": step("train")}
	trips := flow.Define("trip", 1,
		flow.Parallel(step("flight"), step("hotel")),
		flow.If("wants a car", func(data trip) bool { return data.WantsCar }, car),
		flow.Await[trip]("Approval", 48*time.Hour),
		flow.Step[trip]{Name: "charge", Do: a.work("do"), Pivot: true},
	).WithDeadline(72 * time.Hour)

	config := flow.Config{
		Namespace: namespace, DatabaseURL: rig.NewDatabase(t), NATSURL: s.NATS().ConnectedUrl(), Logger: slog.New(slog.DiscardHandler),
		Limits: saga.Limits{Attempts: 2, Backoff: 10 * time.Millisecond, BackoffMax: time.Hour},
	}
	stopped := make(chan error)
	go func() { stopped <- flow.Serve(t.Context(), config, trips) }()
	t.Cleanup(func() {
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	s.Eventually("the host to answer", func() bool { return s.Rondo("flows", "list", "--namespace", namespace).Code == 0 })
	return a
}

func tellFlows(t *testing.T, s *rig.Stack, args ...string) {
	t.Helper()
	if result := s.Rondo("flows", args...); result.Code != 0 {
		t.Fatalf("flows %q: %+v", args, result)
	}
}

func runPage(id string) string { return "/run?id=" + url.QueryEscape(id) }

// decideOnRun follows a button of a run's page, once the console has heard of the run's review.
func (b tab) decideOnRun(s *rig.Stack, runID, button string) {
	b.t.Helper()
	b.open(http.StatusOK, "/reviews")
	b.see(s, "#causes", "trip/1/")
	b.open(http.StatusOK, runPage(runID))
	b.follow(button)
}

func steerRuns(t *testing.T, s *rig.Stack, b tab) {
	b.open(http.StatusOK, "/runs")
	b.see(s, "#runs", "The flows service does not answer")
	b.look("runs-silent")
	s.AwaitReady(0, rig.Console)
	workers := hostTrips(t, s, "rondo")
	b.see(s, "#runs", "No runs yet")

	// A run has the id of an order, and nothing to do with it.
	order := s.NewOrder()
	s.Place(order)
	s.Completed(order)
	id, other := order.OrderID, "#旅/../<i>1"
	tellFlows(t, s, "start", "trip", other)
	b.open(http.StatusOK, runPage(other))
	b.see(s, "#step-Approval", "waiting")
	b.see(s, "#step-car", "skipped")
	workers.breakCall("do hotel")
	tellFlows(t, s, "start", "trip", id, "--input", `{"WantsCar": true}`)

	b.open(http.StatusOK, "/runs")
	b.see(s, "#runs", other, id, "under review")
	b.look("runs")
	b.follow(`.tabs a[href*="stuck"]`)
	if got := evaluate[string](b, `[...document.querySelectorAll("a.row")].map(a => a.innerText).join()`); got != id {
		t.Errorf("the stuck runs are %q", got)
	}
	b.open(http.StatusOK, "/reviews")
	b.see(s, "#causes", "trip/1/hotel")
	b.follow(`#causes a.row[href*="service=flows"]`)
	b.follow("#group a.row")
	b.see(s, "h1", "Run "+id)
	b.see(s, "#step-hotel", "Tries\n2", "503 from <b>hotel</b>", "Retry", "Mark as done by hand", "Give up")
	b.see(s, "#step-flight", "done")
	b.see(s, "#step-charge", "not reached")
	b.look("run-stuck")
	viewer := signedIn(t, s, "viewer")
	if p := viewer.Await(runPage(id), "An operator may decide"); p.Links("Retry") != nil || p.Links("Cancel run") != nil || p.Links("Send signal") != nil {
		t.Errorf("a viewer is offered an action: %s", p.Text())
	}
	wantStatus(t, "a viewer's cancellation", viewer.Get("/run-request?verb=cancel_run&id="+url.QueryEscape(id)), http.StatusForbidden)
	if page := viewer.Get(orderPage(id)).Text(); strings.Contains(page, "hotel") {
		t.Errorf("the order has the run's review: %s", page)
	}

	workers.breakCall("undo flight")
	b.decideOnRun(s, id, `#step-hotel a[href*="verb=retry"]`)
	b.confirm(s, "the hotel is back", "done")
	b.follow("#action a.row")
	b.see(s, "#step-car", "refused", "sold_out", "no car is left")
	b.see(s, "#step-Approval", "waiting")
	b.follow("#step-Approval a.button")
	b.submit(http.StatusBadRequest, "[name=data]", "by Ada", "[name=note]", "she rang")
	b.see(s, "[role=alert]", "must be JSON")
	b.submit(http.StatusOK, "[name=data]", `{"By": 7}`)
	b.see(s, "#action", "refused", "invalid")
	b.follow("#action a.row")
	b.follow("#step-Approval a.button")
	b.look("run-signal")
	b.submit(http.StatusOK, "[name=data]", `{"By": "Ada"}`, "[name=note]", "she rang")
	b.see(s, "#progress", "done")
	b.follow("#action a.row")
	b.see(s, "h1", "completed")
	b.see(s, "#decisions", "Retry", "the hotel is back", "Send signal", "Approval", "desk")
	b.look("run-completed")
	workers.wantDone(t, id, "do charge by Ada, do flight, do hotel, do train")

	// A cancellation meets an undo that fails, which may not be given up.
	b.open(http.StatusOK, runPage(other))
	b.follow(`a[href*="verb=cancel_run"]`)
	b.look("run-cancel")
	b.confirm(s, "not wanted", "done")
	b.follow("#action a.row")
	b.see(s, "#step-flight", "undoing", "under review")
	b.see(s, "#step-hotel", "undone")
	if evaluate[bool](b, `!!document.querySelector('a[href*="verb=failed"], a[href^="/run-request"]')`) {
		t.Error("the run is offered what it does not allow")
	}
	b.look("run-undoing")
	b.decideOnRun(s, other, `.problem a[href*="verb=succeeded"]`)
	b.see(s, "#confirm", other, "undone by hand")
	b.look("confirm-grave")
	b.confirm(s, "rang the airline", "done")
	b.follow("#action a.row")
	b.see(s, "h1", "undone")
	workers.wantDone(t, other, "do flight, do hotel, undo hotel")
	wantRows(t, s, rig.Console, "orders WHERE order_id = '"+other+"'", 0)

	// A dead letter leads to its run too.
	s.Send(events.ReviewResolved{OrderID: id, ReviewID: "flows-closed", Decision: events.DecisionRetry, Operator: "late"})
	b.open(http.StatusOK, runPage(id))
	b.see(s, ".problem", "A message became a dead letter")
	b.open(http.StatusOK, "/dead-letters")
	b.follow(`#causes a.row[href*="service=flows"]`)
	b.follow(`#group a[href^="/run?"]`)
	b.follow(`.problem a[href*="verb=discard"]`)
	b.confirm(s, "it came too late", "done")

	for address, status := range map[string]int{
		"/run": http.StatusNotFound, runPage("absent"): http.StatusNotFound, runPage(strings.Repeat("x", 999)): http.StatusNotFound,
		"/runs?status=lost": http.StatusBadRequest, "/runs?flow=absent": http.StatusOK,
	} {
		wantStatus(t, address, viewer.Get(address), status)
	}
}

// serveAnotherSystem starts a second console, for a system that has flows and nothing else.
func serveAnotherSystem(t *testing.T, s *rig.Stack, b tab) {
	workers := hostTrips(t, s, "travel")
	workers.breakCall("do hotel")
	tellFlows(t, s, "start", "trip", "t-1", "--namespace", "travel")

	database, port := rig.NewDatabase(t), rig.Port(t)
	rig.Run(t, rig.Binary(t), "serve", "console", "--namespace", "travel", "--database-url", database,
		"--nats-url", s.NATS().ConnectedUrl(), "--http-addr", fmt.Sprint("127.0.0.1:", port)).AwaitOutput(t, "connected to the broker")
	b.site = fmt.Sprint("http://localhost:", port) // cookies go by the host's name, whatever the port
	probe := visitor.New(t, b.site)
	s.Eventually("the console to be ready", func() bool { return probe.Get("/readyz").Status == http.StatusOK })
	password := rig.Rondo(t, "users", "add", "agent", "--role", "operator", "--database-url", database).Out

	// The system's own events may have any name.
	_, err := s.JetStream().Publish(t.Context(), "travel.event.order.OrderCompleted", []byte(
		`{"specversion":"1.0","id":"1","source":"/travel/order","type":"travel.event.order.OrderCompleted","data":{"order_id":"o-1"}}`))
	b.must(err)

	b.open(http.StatusOK, "/")
	b.signIn("agent", strings.TrimSpace(password))
	b.see(s, "#runs", "t-1", "under review")
	b.see(s, "header", "travel", "Runs\nReviews 1\nDead letters\nAudit log")
	b.look("namespace")
	workers.breakCall("")
	b.decideOnRun(s, "t-1", `#step-hotel a[href*="verb=retry"]`)
	b.confirm(s, "the hotel is back", "done")
	b.follow("#action a.row")
	b.see(s, "#step-Approval", "waiting")
	b.follow("#step-Approval a.button")
	b.submit(http.StatusOK, "[name=refuse]", "too_dear", "[name=note]", "she said no")
	b.see(s, "#progress", "done")
	b.follow("#action a.row")
	b.see(s, "h1", "undone")
	b.see(s, "#details", "too dear")
	workers.wantDone(t, "t-1", "do flight, do hotel, undo flight, undo hotel")

	tellFlows(t, s, "start", "trip", "t-2", "--namespace", "travel")
	tellFlows(t, s, "cancel", "t-2", "--namespace", "travel", "--operator", "night", "--note", "booked twice")
	b.open(http.StatusOK, "/audit")
	b.see(s, "#audit tbody tr", "Cancel run", "t-2", "night", "elsewhere", "booked twice", "done")
	b.open(http.StatusNotFound, "/orders")
	conn, err := pgx.Connect(t.Context(), database)
	b.must(err)
	defer conn.Close(t.Context())
	var orders int
	if b.must(conn.QueryRow(t.Context(), `SELECT count(*) FROM orders`).Scan(&orders)); orders != 0 {
		t.Errorf("the console has made up %d orders", orders)
	}
	wantRows(t, s, rig.Console, "action_items WHERE run_id IN ('t-1', 't-2')", 0) // Rondo's own console has heard none of it
}
