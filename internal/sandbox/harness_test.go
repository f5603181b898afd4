package sandbox_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rondo-saga/rondo/internal/sandbox"
)

// box is a running sandbox, seen from outside.
type box struct {
	*sandbox.Client
	t    testing.TB
	ctx  context.Context
	url  string
	http *http.Client
	stop func()
}

func start(tb testing.TB, dir string) *box {
	tb.Helper()
	s, err := sandbox.Open(dir)
	if err != nil {
		tb.Fatal(err)
	}
	server := httptest.NewServer(s)
	b := connect(tb, server.URL)
	b.stop = func() {
		b.must(s.Close())
		server.Close()
	}
	tb.Cleanup(b.stop)
	return b
}

func connect(tb testing.TB, url string) *box {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), 2*time.Minute)
	tb.Cleanup(cancel)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	return &box{Client: sandbox.NewClient(url), t: tb, ctx: ctx, url: url, http: client}
}

func (b *box) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// response is what the tests read from either provider's answers.
type response struct {
	ID     string `json:"id"`
	State  string `json:"status"`
	Code   string `json:"code"`
	Stripe struct {
		Type  string `json:"type"`
		Code  string `json:"code"`
		Param string `json:"param"`
	} `json:"error"`
	Data    []response `json:"data"`
	HasMore bool       `json:"has_more"`

	status int // 0 if the result is unknown
	header http.Header
	body   string
}

// String gives the outcome in a few words, such as "402 card_declined".
func (r response) String() string {
	if r.status == 0 {
		return "lost"
	}
	text := fmt.Sprintln(r.status, r.State, r.Code, r.Stripe.Code)
	if r.header.Get("Idempotent-Replayed") == "true" {
		text += "replayed"
	}
	return strings.Join(strings.Fields(text), " ")
}

type request struct{ method, path, body, key string }

func (b *box) send(ctx context.Context, apiKey string, r request) response {
	req, err := http.NewRequestWithContext(ctx, r.method, b.url+r.path, strings.NewReader(r.body))
	if err != nil {
		b.t.Error(err)
		return response{}
	}
	req.Header.Set("Authorization", "Bearer "+apiKey)
	if r.key != "" {
		req.Header.Set("Idempotency-Key", r.key)
	}
	resp, err := b.http.Do(req)
	if err != nil {
		return response{}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return response{}
	}
	out := response{status: resp.StatusCode, header: resp.Header, body: string(body)}
	if err := json.Unmarshal(body, &out); err != nil {
		b.t.Errorf("%s: %v", body, err)
	}
	return out
}

func (b *box) do(r request) response { return b.send(b.ctx, "sk_test", r) }

func (b *box) expect(r request, want string) response {
	b.t.Helper()
	got := b.do(r)
	if got.String() != want {
		b.t.Fatalf("%s %s: got %q, want %q\n%s", r.method, r.path, got, want, got.body)
	}
	return got
}

func (b *box) background(ctx context.Context, r request) <-chan response {
	done := make(chan response, 1)
	go func() { done <- b.send(ctx, "sk_test", r) }()
	return done
}

func get(path string) request { return request{method: http.MethodGet, path: path} }

func post(path, body string) request {
	return request{method: http.MethodPost, path: path, body: body, key: path + body[:min(len(body), 200)]}
}

func (r request) withKey(key string) request {
	r.key = key
	return r
}

func prepare(order, method string) request {
	return post("/v1/payment_intents", "amount=500&currency=jpy&capture_method=manual&metadata[order_id]="+order+"&payment_method="+method)
}

func authorize(id string) request {
	return post("/v1/payment_intents/"+id+"/confirm", "off_session=true")
}
func capture(id string) request  { return post("/v1/payment_intents/"+id+"/capture", "") }
func void(id string) request     { return post("/v1/payment_intents/"+id+"/cancel", "") }
func refund(id string) request   { return post("/v1/refunds", "payment_intent="+id) }
func cancel(id string) request   { return post("/v1/bookings/"+id+"/cancel", "") }
func dispatch(id string) request { return post("/v1/bookings/"+id+"/dispatch", "") }

func book(order, postalCode string) request {
	return post("/v1/bookings", fmt.Sprintf(`{"order_id": %q, "weight_grams": 240,
		"address": {"name": "𠮷田", "line1": "１−１", "city": "千代田区", "postal_code": %q, "country": "JP"},
		"items": [{"sku": "tea", "quantity": 2, "weight_grams": 120}]}`, order, postalCode)).withKey("book-" + order)
}

func (b *box) checkout(order, method string) string {
	b.t.Helper()
	id, err := b.Checkout(b.ctx, sandbox.Checkout{OrderID: order, Amount: 500, Currency: "JPY", Method: method})
	b.must(err)
	return id
}

func (b *box) fault(f sandbox.Fault) string {
	b.t.Helper()
	id, err := b.AddFault(b.ctx, f)
	b.must(err)
	return id
}

func (b *box) record(order string) sandbox.Record {
	b.t.Helper()
	r, err := b.Record(b.ctx, order)
	b.must(err)
	return r
}

func (b *box) await(order string, done func(sandbox.Record) bool) {
	b.t.Helper()
	_, err := b.Await(b.ctx, order, done)
	b.must(err)
}

func (b *box) awaitCall(order string, call sandbox.Call) sandbox.Request {
	b.t.Helper()
	r, err := b.AwaitCall(b.ctx, order, call)
	b.must(err)
	return r.Calls(call)[0]
}

var (
	nothing  = sandbox.Money{}
	held     = sandbox.Money{Held: 500}
	captured = sandbox.Money{Captured: 500}
	refunded = sandbox.Money{Captured: 500, Refunded: 500}
)

func (b *box) expectMoney(order string, want sandbox.Money) {
	b.t.Helper()
	equal(b.t, "money of order "+order, b.record(order).Money(), want)
}
