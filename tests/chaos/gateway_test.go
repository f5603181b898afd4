package chaos

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// openGateway gives the shop a key, and has Stripe send its webhooks.
func (s *system) openGateway(ctx context.Context, t *testing.T) {
	t.Helper()
	added := rig.Rondo(t, "keys", "add", "chaos", "--database-url", s.databases[rig.Gateway].Config().ConnString())
	if added.Code != 0 {
		t.Fatalf("rondo keys add exited with %d: %s", added.Code, added.Err)
	}
	s.gatewayKey = strings.TrimSpace(added.Out)

	relay := httptest.NewServer(http.HandlerFunc(s.relayWebhook))
	t.Cleanup(relay.Close)
	must(t, s.sandbox.SetWebhooks(ctx, sandbox.Webhooks{URL: relay.URL, Secret: rig.StripeWebhookSecret}))
}

// relayWebhook loses every copy of one webhook in four, and passes the others on to either replica.
func (s *system) relayWebhook(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if lost := crc32.ChecksumIEEE(body)%4 == 0 || s.webhooksOver.Load() || s.isThinnedOut(body); err == nil && lost {
		s.webhooksLost.Add(1)
		return
	}
	answer, err := s.callGateway(r.Context(), http.MethodPost, "/v1/stripe", body, "Stripe-Signature: "+r.Header.Get("Stripe-Signature"))
	if err != nil || answer.Status != http.StatusOK {
		w.WriteHeader(http.StatusBadGateway)
	}
}

var orderOfWebhook = regexp.MustCompile(`"order_id":"(\d+)"`)

func (s *system) isThinnedOut(webhook []byte) bool {
	found := orderOfWebhook.FindSubmatch(webhook)
	if found == nil {
		return false
	}
	id, _ := strconv.Atoi(string(found[1]))
	return !s.config.hasEverything(id)
}

// callGateway stands in for a load balancer. An answer with no Status means that the request is to be made again.
func (s *system) callGateway(ctx context.Context, method, path string, body []byte, headers ...string) (rig.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	replica := rig.Caller{URL: s.gateways[rand.IntN(len(s.gateways))], Key: s.gatewayKey}
	answer, err := replica.Do(ctx, method, path, body, headers...)
	if _, undescribed := errors.AsType[*rig.UndescribedError](err); undescribed {
		return answer, err
	}
	if again := err != nil || answer.Status == http.StatusServiceUnavailable || answer.Status == http.StatusTooManyRequests; again {
		answer = rig.Answer{}
	}
	return answer, nil
}

// routeOf returns the path that takes an input, or "" if it has none of its own.
func routeOf(e events.Event) string {
	switch e := e.(type) {
	case events.OrderRequested:
		return "/v1/orders"
	case events.CancellationRequested:
		return "/v1/orders/" + e.OrderID + "/cancel"
	case events.RefundRequested:
		return "/v1/orders/" + e.OrderID + "/refunds"
	case events.ShipmentReported:
		return "/v1/orders/" + e.OrderID + "/shipments"
	case events.ReturnReceived:
		return "/v1/orders/" + e.OrderID + "/returns"
	case events.PaymentReported:
		return "/v1/orders/" + e.OrderID + "/payments"
	case events.HoldEnded:
		return "/v1/orders/" + e.OrderID + "/end-hold"
	}
	return ""
}

// post tries until a replica has taken the input. The shop never sends it after that, whatever the broker loses.
func (s *shop) post(ctx context.Context, in *input, cloudEvent []byte) (err error) {
	defer s.postsOpen.Add(-1)
	path, contentType, body := "/v1/events", "application/cloudevents+json", cloudEvent
	if route := routeOf(in.event); route != "" {
		path, contentType = route, "application/json"
		if body, err = json.Marshal(in.event); err != nil {
			return err
		}
	}
	for ctx.Err() == nil {
		in.sentAt = append(in.sentAt, time.Now())
		answer, err := s.sys.callGateway(ctx, http.MethodPost, path, body, "Content-Type: "+contentType, "Prefer: wait=0")
		switch {
		case err != nil:
			return err
		case answer.Status == 0:
			sleep(ctx, 100*time.Millisecond<<min(len(in.sentAt), 4))
		case answer.Status < http.StatusMultipleChoices || answer.Status == http.StatusConflict: // a refusal is an event too
			return nil
		default:
			return fmt.Errorf("POST %s: %d %s", path, answer.Status, answer.Body)
		}
	}
	return nil
}

// A feed is what the shop has read of the gateway's, under one cursor and from either replica.
type feed struct {
	cursor string
	read   atomic.Int64   // events, for other goroutines
	copies map[string]int // by event id
}

// follow reads until ctx ends.
func (f *feed) follow(ctx context.Context, sys *system) error {
	for sleep(ctx, 500*time.Millisecond) {
		if err := f.readToEnd(ctx, sys); err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

func (f *feed) readToEnd(ctx context.Context, sys *system) error {
	for len(sys.gateways) > 0 && sleep(ctx, 10*time.Millisecond) {
		answer, err := sys.callGateway(ctx, http.MethodGet, "/v1/events?limit=500&after="+f.cursor, nil)
		if err != nil {
			return err
		}
		if answer.Status == 0 {
			sleep(ctx, 100*time.Millisecond)
			continue
		}
		var page struct {
			Events []struct {
				ID string `json:"id"`
			} `json:"events"`
			Next string `json:"next"`
		}
		if err := json.Unmarshal(answer.Body, &page); err != nil || answer.Status != http.StatusOK {
			return fmt.Errorf("the feed answers %d %.500s", answer.Status, bytes.TrimSpace(answer.Body))
		}
		for _, e := range page.Events {
			f.copies[e.ID]++
		}
		f.read.Add(int64(len(page.Events)))
		if f.cursor = page.Next; len(page.Events) == 0 {
			return nil
		}
	}
	return ctx.Err()
}
