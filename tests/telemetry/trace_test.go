package telemetry

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

const (
	shopsTrace, shopsSpan = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	otherTrace            = "0af7651916cd43dd8448eb211c80319c"
	shopsParent           = "00-" + shopsTrace + "-" + shopsSpan + "-01"
	otherParent           = "00-" + otherTrace + "-b7ad6b7169203331-01"
)

// beforeProviders puts a server of the test's own between the services and the sandbox.
func beforeProviders(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, next http.Handler)) func(rig.Link) string {
	return func(link rig.Link) string {
		if link.Peer != rig.Providers {
			return link.Upstream
		}
		next := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: link.Upstream})
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, next) }))
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
}

func TestAnOrderIsOneTrace(t *testing.T) {
	t.Parallel()
	c := startCollector(t)
	var sentToProviders sync.Map
	s := rig.Start(t, rig.Config{
		Console: true,
		// Nothing is sent before the shutdown, so that has to flush.
		Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + c.httpURL, "OTEL_EXPORTER_OTLP_HEADERS=x-key=" + collectorKey, "OTEL_BSP_SCHEDULE_DELAY=600000"},
		ServiceEnv: map[string][]string{
			rig.Inventory: {"OTEL_SERVICE_NAME=warehouse"},
			rig.Delivery:  {"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=grpc", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=" + c.grpcURL},
		},
		Route: beforeProviders(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			sentToProviders.Store(r.Header.Get("Traceparent"), true)
			next.ServeHTTP(w, r)
		}),
	})
	// Every third write fails: in turn as an outage, which is run again, and as bad data, which splits a batch.
	_, err := s.Database(rig.Order).Exec(t.Context(), `
		CREATE SEQUENCE writes;
		CREATE FUNCTION trouble() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			CASE nextval('writes') % 6
			WHEN 1 THEN RAISE serialization_failure;
			WHEN 4 THEN IF (SELECT count(*) FROM written) > 1 THEN RAISE check_violation; END IF;
			ELSE END CASE;
			RETURN NULL;
		END $$;
		CREATE TRIGGER trouble AFTER UPDATE ON orders REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION trouble()`)
	must(t, err)

	compensated, lift := doomed(s)
	held, withdrawn, unsampled := s.NewOrder(), s.NewOrder(), s.NewOrder()
	orders := []events.Order{compensated, held, withdrawn}
	for range 10 {
		orders = append(orders, s.NewOrder())
	}
	s.Fault(sandbox.Fault{OrderID: compensated.OrderID, Call: sandbox.Book, Kind: sandbox.Unavailable, Times: 1})
	held.HoldUntil, withdrawn.HoldUntil = time.Now().Add(3*time.Second), time.Now().Add(time.Hour)
	sendIn(s, shopsParent, events.OrderRequested{Order: compensated})
	sendIn(s, "00-"+strings.Repeat("1", 32)+"-"+shopsSpan+"-00", events.OrderRequested{Order: unsampled})
	for _, order := range append([]events.Order{held, withdrawn}, orders[3:]...) {
		s.Place(order)
	}

	review := s.Opened(compensated.OrderID, 1)
	lift()
	sendIn(s, otherParent, rig.Decision(review, events.DecisionRetry))
	s.Await(withdrawn.OrderID, "DeliveryScheduled")
	s.Cancel(withdrawn.OrderID)
	s.Ended(append(orders, unsampled)...)
	sendIn(s, otherParent, events.CancellationRequested{OrderID: held.OrderID}) // too late
	s.Await(held.OrderID, "CancellationRefused")
	s.Settle()
	for _, service := range append([]string{rig.Console}, rig.Services...) {
		s.Stop(service, 0)
	}

	for _, order := range orders {
		checkConnected(t, c.about(order.OrderID), s.Events(order.OrderID), order.OrderID == compensated.OrderID)
	}
	has := func(order events.Order, service, name string, links ...string) {
		t.Helper()
		if !slices.ContainsFunc(c.about(order.OrderID), func(s span) bool {
			return s.service == service && s.name == name && slices.Equal(s.links, links)
		}) {
			t.Errorf("%s has no span %q in %s with the links %q", order.OrderID, name, service, links)
		}
	}
	has(compensated, "rondo-order", "process rondo.event.shop.OrderRequested")
	has(compensated, "warehouse", "process rondo.event.order.OrderCreated")
	has(compensated, "rondo-delivery", "call cancel")
	has(compensated, "rondo-payment", "call void")
	has(compensated, "rondo-payment", "process saga.Resolution", otherTrace)
	has(withdrawn, "rondo-order", "process rondo.event.shop.CancellationRequested")
	has(held, "rondo-order", "process rondo.event.shop.CancellationRequested", otherTrace)

	for _, call := range c.about(compensated.OrderID) {
		if _, sent := sentToProviders.Load("00-" + call.trace + "-" + call.id + "-01"); strings.HasPrefix(call.name, "call ") && !sent {
			t.Errorf("no provider was sent the traceparent of %+v", call)
		}
	}
	if spans := c.about(unsampled.OrderID); len(spans) > 0 {
		t.Errorf("the shop did not sample this order: %+v", spans)
	}
	for _, personal := range []string{held.Customer.Email, held.ShippingAddress.Name, held.ShippingAddress.Line1} {
		if strings.Contains(c.raw, personal) {
			t.Errorf("a span holds %q", personal)
		}
	}
}

// checkConnected checks that the spans are one tree, and that each event names the span that published it.
func checkConnected(t *testing.T, spans []span, story rig.Story, fromShop bool) {
	t.Helper()
	if len(spans) == 0 {
		t.Fatalf("no span for %v", story.Names())
	}
	trace, rootsParent := spans[0].trace, ""
	if fromShop {
		trace, rootsParent = shopsTrace, shopsSpan
	}
	byID, roots, published := map[string]span{}, 0, 0
	for _, s := range spans {
		byID[s.id] = s
		published += len(s.events)
	}
	for _, s := range spans {
		switch _, hasParent := byID[s.parent]; {
		case s.trace != trace:
			t.Fatalf("%+v is not in the trace %s", s, trace)
		case s.parent == rootsParent:
			roots++
		case !hasParent:
			t.Errorf("the parent of %+v was not exported", s)
		}
	}
	for _, e := range story {
		if from := byID[strings.Split(e.TraceParent, "-")[2]]; !slices.Contains(from.events, e.Type) {
			t.Errorf("%s names the span %+v", e.Name(), from)
		}
	}
	if roots != 1 || published != len(story) {
		t.Errorf("%d roots, and %d events for %v", roots, published, story.Names())
	}
}

func TestASilentCollectorHoldsUpNothing(t *testing.T) {
	t.Parallel()
	end := make(chan struct{})
	silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-end }))
	t.Cleanup(silent.Close)
	t.Cleanup(func() { close(end) })
	// An export outlasts the rig's patience, and the second span already finds the queue full.
	s := rig.Start(t, rig.Config{ServiceEnv: map[string][]string{rig.Payment: {
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + silent.URL, "OTEL_EXPORTER_OTLP_TIMEOUT=600000", "OTEL_BSP_EXPORT_TIMEOUT=600000",
		"OTEL_BSP_MAX_QUEUE_SIZE=1", "OTEL_BSP_MAX_EXPORT_BATCH_SIZE=1",
	}}})
	order := s.NewOrder()
	sendIn(s, shopsParent, events.OrderRequested{Order: order})
	s.Completed(order)
	s.Stop(rig.Payment, 0)
	if log := s.Log(rig.Payment, 0); !strings.Contains(log, "the last spans were not sent") {
		t.Errorf("the log does not tell of the loss:\n%s", log)
	}
}
