package telemetry

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// Every secret and every part of an address in these tests has this in it.
const mark = "SECRET"

type line struct {
	Level   string `json:"level"`
	Message string `json:"msg"`
	OrderID string `json:"order_id"`
	TraceID string `json:"trace_id"`
	Error   string `json:"error"`
}

// parse fails the test unless every line is JSON, and none has a mark.
func parse(t *testing.T, log string) (lines []line) {
	t.Helper()
	for text := range strings.Lines(log) {
		var l line
		if err := json.Unmarshal([]byte(text), &l); err != nil || strings.Contains(text, mark) {
			t.Errorf("not fit for the log: %s", text)
		}
		if strings.Contains(text, `"order-`) && l.OrderID == "" && !strings.Contains(text, "order-intake") {
			t.Errorf("the order is not under order_id: %s", text)
		}
		lines = append(lines, l)
	}
	return lines
}

func TestLogsFollowTroubleAndKeepSecrets(t *testing.T) {
	t.Parallel()
	c := startCollector(t)
	s := rig.Start(t, rig.Config{
		Env: []string{
			"RONDO_LOG_FORMAT=json", "RONDO_LOG_LEVEL=debug", "RONDO_CALL_ATTEMPTS=3",
			"RONDO_STRIPE_KEY=sk_test_" + mark, "RONDO_CARRIER_KEY=carrier_" + mark,
			"OTEL_EXPORTER_OTLP_ENDPOINT=" + c.httpURL, "OTEL_EXPORTER_OTLP_HEADERS=x-key=" + collectorKey + ",broken " + mark,
		},
		// This carrier answers a booking with all that it was sent.
		Route: beforeProviders(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			body, _ := io.ReadAll(r.Body)
			if r.Body = io.NopCloser(bytes.NewReader(body)); !bytes.Contains(body, []byte(mark+" Street")) {
				next.ServeHTTP(w, r)
				return
			}
			http.Error(w, fmt.Sprintf("%s %s", r.Header.Get("Authorization"), body), http.StatusBadGateway)
		}),
	})
	good, troubled, declined, invalid := s.NewOrder(), s.NewOrder(), s.NewOrder(), s.NewOrder()
	for _, order := range []*events.Order{&good, &troubled, &declined, &invalid} {
		order.Customer.Email, order.ShippingAddress.Name = mark+"@example.com", mark+" Hanako"
	}
	troubled.ShippingAddress.Line1, declined.Payment.Method, invalid.ShippingAddress.Country = mark+" Street", sandbox.MethodDeclined, mark
	s.Place(good)
	for _, order := range []events.Order{troubled, declined, invalid} {
		sendIn(s, shopsParent, events.OrderRequested{Order: order})
	}
	review := s.Opened(troubled.OrderID, 1)
	if !strings.Contains(review.Error, mark+" Street") {
		t.Errorf("the review does not quote the address, so the log is not put to the test: %s", review.Error)
	}
	s.Decide(review, events.DecisionFailed)
	s.Await(troubled.OrderID, "OrderCancelled")
	s.Await(declined.OrderID, "OrderCancelled")
	s.Completed(good)
	stale := rig.Decision(review, events.DecisionRetry)
	stale.ReviewID = "delivery-" + mark // which the cause quotes
	sendIn(s, shopsParent, stale)
	s.Settle()

	told := map[string][]string{}
	for _, service := range rig.Services {
		s.Stop(service, 0)
		for _, l := range parse(t, s.Log(service, 0)) {
			if l.Level != "DEBUG" && l.TraceID == shopsTrace || l.Level != "DEBUG" && l.OrderID == good.OrderID {
				told[l.OrderID] = append(told[l.OrderID], strings.TrimSpace(l.Message+" "+l.Error))
			}
		}
	}
	want := map[string][]string{
		troubled.OrderID: {"order cancelled", "call has no result yet HTTP 502", "review opened HTTP 502", "review closed", "dead letter"},
		declined.OrderID: {"order cancelled"},
		invalid.OrderID:  {"order rejected"},
	}
	if fmt.Sprintf("%q", told) != fmt.Sprintf("%q", want) {
		t.Errorf("at info the logs tell\n%q, want\n%q", told, want)
	}
	if strings.Contains(c.raw, mark) || !strings.Contains(c.raw, "HTTP 502") {
		t.Errorf("the spans must tell of the failure, and hold no mark:\n%s", c.raw)
	}
}

func TestLogsHoldNoPassword(t *testing.T) {
	t.Parallel()
	nobody := fmt.Sprint("127.0.0.1:", rig.Port(t))
	database := rig.Shared(t).Database(rig.Inventory).Config().ConnConfig
	for name, address := range map[string]string{"no server": nobody, "refused": fmt.Sprintf("%s:%d", database.Host, database.Port)} {
		t.Run(name, func(t *testing.T) {
			p := rig.Run(t, rig.Binary(t), "serve", "inventory", "--log-format=json", "--log-level=debug", "--http-addr=127.0.0.1:0",
				"--database-url=postgres://nobody:"+mark+"@"+address+"/none", "--nats-url=nats://nobody:"+mark+"@"+nobody)
			p.AwaitOutput(t, "waiting for the database")
			p.AwaitOutput(t, "no connection to the broker")
			must(t, p.Stop())
			parse(t, p.Output())
		})
	}
}
