package sandbox_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stripe/stripe-go/v85"

	"github.com/rondo-saga/rondo/internal/sandbox"
)

func (b *box) sdk() *stripe.Client {
	return stripe.NewClient("sk_test", stripe.WithBackends(stripe.NewBackendsWithConfig(&stripe.BackendConfig{
		URL:               &b.url,
		MaxNetworkRetries: new(int64(0)),
		EnableTelemetry:   new(false),
		LeveledLogger:     &stripe.LeveledLogger{Level: stripe.LevelNull},
	})))
}

func (b *box) sdkError(err error) *stripe.Error {
	b.t.Helper()
	e, ok := errors.AsType[*stripe.Error](err)
	if !ok {
		b.t.Fatalf("got %v, want a Stripe error", err)
	}
	return e
}

func TestSDKTakesAndRefundsAPayment(t *testing.T) {
	b := start(t, "")
	intents, refunds := b.sdk().V1PaymentIntents, b.sdk().V1Refunds
	in, err := intents.Create(b.ctx, &stripe.PaymentIntentCreateParams{
		Amount: new(int64(500)), Currency: new("jpy"), CaptureMethod: new("manual"),
		PaymentMethod: new(sandbox.MethodVisa), Customer: new("cus_1"),
		Metadata: map[string]string{"order_id": "注文/7"},
		AutomaticPaymentMethods: &stripe.PaymentIntentCreateAutomaticPaymentMethodsParams{
			Enabled: new(true), AllowRedirects: new("never"),
		},
	})
	b.must(err)
	equal(t, "status", in.Status, "requires_confirmation")
	b.expectMoney("注文/7", nothing)

	in, err = intents.Confirm(b.ctx, in.ID, &stripe.PaymentIntentConfirmParams{OffSession: new(true)})
	b.must(err)
	equal(t, "capturable", in.AmountCapturable, 500)
	b.expectMoney("注文/7", held)

	in, err = intents.Capture(b.ctx, in.ID, nil)
	b.must(err)
	equal(t, "received", in.AmountReceived, 500)
	b.expectMoney("注文/7", captured)

	_, err = intents.Cancel(b.ctx, in.ID, nil)
	equal(t, "code", b.sdkError(err).Code, stripe.ErrorCodePaymentIntentUnexpectedState)
	equal(t, "intent in the error", b.sdkError(err).PaymentIntent.Status, "succeeded")

	re, err := refunds.Create(b.ctx, &stripe.RefundCreateParams{PaymentIntent: &in.ID, Metadata: map[string]string{"by": "shop"}})
	b.must(err)
	re, err = refunds.Retrieve(b.ctx, re.ID, nil)
	b.must(err)
	equal(t, "refund", fmt.Sprint(re.Status, re.Amount, re.Metadata), "succeeded500 map[by:shop]")
	_, err = refunds.Create(b.ctx, &stripe.RefundCreateParams{PaymentIntent: &in.ID})
	equal(t, "second refund", b.sdkError(err).Code, stripe.ErrorCodeChargeAlreadyRefunded)
	b.expectMoney("注文/7", refunded)
}

func TestSDKReadsDeclines(t *testing.T) {
	b := start(t, "")
	intents := b.sdk().V1PaymentIntents
	for method, want := range map[string]string{
		sandbox.MethodDeclined:               "402 card_declined generic_decline",
		sandbox.MethodInsufficientFunds:      "402 card_declined insufficient_funds",
		sandbox.MethodAuthenticationRequired: "402 authentication_required authentication_required",
	} {
		id := b.do(prepare(method, method)).ID
		_, err := intents.Confirm(b.ctx, id, &stripe.PaymentIntentConfirmParams{OffSession: new(true)})
		e := b.sdkError(err)
		equal(t, method, fmt.Sprintf("%d %s %s", e.HTTPStatusCode, e.Code, e.DeclineCode), want)

		in, err := intents.Retrieve(b.ctx, id, nil)
		b.must(err)
		equal(t, "status", in.Status, "requires_payment_method")
		equal(t, "last error", in.LastPaymentError.DeclineCode, e.DeclineCode)
		b.expectMoney(method, nothing)

		in, err = intents.Cancel(b.ctx, id, &stripe.PaymentIntentCancelParams{CancellationReason: new("abandoned")})
		b.must(err)
		equal(t, "reason", in.CancellationReason, "abandoned")
	}
}

func TestSDKPagesNewestFirst(t *testing.T) {
	b := start(t, "")
	var want, got []string
	for i := range 25 {
		want = append(want, b.checkout(fmt.Sprint(i), ""))
	}
	slices.Reverse(want)
	params := &stripe.PaymentIntentListParams{CreatedRange: &stripe.RangeQueryParams{GreaterThanOrEqual: 1}}
	for in, err := range b.sdk().V1PaymentIntents.List(b.ctx, params).All(b.ctx) {
		b.must(err)
		got = append(got, in.ID)
	}
	equal(t, "ids", fmt.Sprint(got), fmt.Sprint(want))
	equal(t, "a page of 24 has more", b.do(get("/v1/payment_intents?limit=24")).HasMore, true)
	equal(t, "a page of 25 has more", b.do(get("/v1/payment_intents?limit=25")).HasMore, false)
	future := fmt.Sprint("/v1/payment_intents?created[gte]=", time.Now().Add(time.Hour).Unix())
	equal(t, "intents of the future", len(b.expect(get(future), "200").Data), 0)

	for _, id := range want[:2] {
		b.must(b.CaptureIntent(b.ctx, id))
		b.expect(post("/v1/refunds", "amount=200&payment_intent="+id), "200 succeeded")
		b.expect(post("/v1/refunds", "amount=301&payment_intent="+id), "400 amount_too_large")
		b.must(b.RefundIntent(b.ctx, id))
	}
	var amounts []int64
	refunds := &stripe.RefundListParams{PaymentIntent: &want[0], ListParams: stripe.ListParams{Limit: new(int64(1))}}
	for re, err := range b.sdk().V1Refunds.List(b.ctx, refunds).All(b.ctx) {
		b.must(err)
		amounts = append(amounts, re.Amount)
	}
	equal(t, "refunds of one intent", fmt.Sprint(amounts), "[300 200]")
}

func TestIntentStatusRules(t *testing.T) {
	const no = "400 payment_intent_unexpected_state"
	type step = func(string) request
	for _, tc := range []struct {
		method string
		steps  []step
		want   [4]string // of authorize, capture, void and refund
	}{
		{sandbox.MethodVisa, nil, [4]string{"200 requires_capture", no, "200 canceled", no}},
		{sandbox.MethodVisa, []step{authorize}, [4]string{no, "200 succeeded", "200 canceled", no}},
		{sandbox.MethodVisa, []step{authorize, capture}, [4]string{no, no, no, "200 succeeded"}},
		{sandbox.MethodVisa, []step{authorize, void}, [4]string{no, no, no, no}},
		{sandbox.MethodVisa, []step{void}, [4]string{no, no, no, no}},
		{sandbox.MethodDeclined, []step{authorize}, [4]string{no, no, "200 canceled", no}},
		{sandbox.MethodRequiresAction, []step{authorize}, [4]string{"200 requires_action", no, "200 canceled", no}},
	} {
		b := start(t, "")
		for i, next := range []step{authorize, capture, void, refund} {
			id := b.do(prepare(fmt.Sprint(i), tc.method)).ID
			for _, step := range tc.steps {
				b.do(step(id))
			}
			b.expect(next(id).withKey(""), tc.want[i])
		}
	}
}

func TestCheckout(t *testing.T) {
	b := start(t, "")
	const create = "amount=500&currency=jpy&confirm=true&payment_method="
	b.expect(post("/v1/payment_intents", create+sandbox.MethodAuthenticationRequired), "200 requires_action")
	b.expect(post("/v1/payment_intents", create+sandbox.MethodDeclined), "402 card_declined")
	paid := b.expect(post("/v1/payment_intents", create+sandbox.MethodVisa), "200 succeeded")
	b.expect(post("/v1/payment_intents", create+sandbox.MethodVisa), "200 succeeded replayed")
	b.expectMoney(paid.ID, captured)
	equal(t, "requests of an intent without an order", len(b.record(paid.ID).Calls(sandbox.Authorize)), 2)
}

func TestBadStripeRequestsAreRefusedAndNotStored(t *testing.T) {
	b := start(t, "")
	const valid = "amount=99999999&currency=usd"
	for body, want := range map[string]string{
		"currency=usd":                                        "parameter_missing amount",
		"amount=12.50&currency=usd":                           "parameter_invalid_integer amount",
		"amount=0&currency=usd":                               "parameter_invalid_integer amount",
		"amount=100000000&currency=usd":                       "amount_too_large amount",
		"amount=5&currency=zzz":                               " currency",
		valid + "&amout=5":                                    "parameter_unknown amout",
		valid + "&customer=":                                  "parameter_invalid_empty customer",
		valid + "&payment_method=pm_nope":                     "resource_missing payment_method",
		valid + "&capture_method=later":                       " capture_method",
		valid + "&off_session=true":                           " off_session",
		valid + "&confirm=true":                               "parameter_missing payment_method",
		valid + "&description=%ff":                            " description",
		valid + "&description=%z":                             " ",
		valid + "&metadata[note]=" + strings.Repeat("長", 501): " metadata[note]",
	} {
		got := b.do(post("/v1/payment_intents", body).withKey("k"))
		equal(t, body, fmt.Sprint(got.status, " ", got.Stripe.Code, " ", got.Stripe.Param), "400 "+want)
	}
	equal(t, "intents", len(b.do(get("/v1/payment_intents")).Data), 0)
	b.expect(post("/v1/payment_intents", valid).withKey(strings.Repeat("k", 256)), "400")
	b.expect(post("/v1/payment_intents", valid).withKey("k"), "200 requires_payment_method")
	b.expect(post("/v1/payment_intents", "amount=100000000&currency=idr"), "200 requires_payment_method")

	for _, r := range []request{get("/v1/payment_intents/x"), authorize("x"), capture("x"), void("x"), get("/v1/refunds/x")} {
		b.expect(r, "404 resource_missing")
	}
	b.expect(refund("x"), "400 resource_missing")
	b.expect(get("/v1/payment_intents?starting_after=x"), "400 resource_missing")
	b.expect(get("/v1/charges"), "404")
}

func TestBadAPIKeys(t *testing.T) {
	b := start(t, "")
	for _, key := range []string{"", "sk_invalid_1"} {
		equal(t, "Stripe", b.send(b.ctx, key, prepare("1", sandbox.MethodVisa)).String(), "401")
		equal(t, "carrier", b.send(b.ctx, key, book("1", "")).String(), "401 unauthorized")
	}
	r := b.record("1")
	equal(t, "effects", len(r.Intents)+len(r.Bookings), 0)
	equal(t, "requests", len(r.Requests), 4)
}

func TestIdempotency(t *testing.T) {
	b := start(t, "")
	create := prepare("1", sandbox.MethodDeclined)
	first := b.expect(create, "200 requires_confirmation")
	b.expect(authorize(first.ID), "402 card_declined")
	b.expect(authorize(first.ID), "402 card_declined replayed")
	equal(t, "replayed body", b.expect(create, "200 requires_confirmation replayed").body, first.body)

	for _, other := range []request{prepare("1", sandbox.MethodVisa), void(first.ID)} {
		equal(t, "error", b.expect(other.withKey(create.key), "400").Stripe.Type, "idempotency_error")
	}
	r := b.record("1")
	calls := r.Calls(sandbox.Prepare)
	equal(t, "intents", len(r.Intents), 1)
	equal(t, "key", calls[1].Key, create.key)
	equal(t, "the same body has the same digest", calls[0].Digest == calls[1].Digest, true)
	equal(t, "another body has the same digest", calls[0].Digest == calls[2].Digest, false)
}

func TestSDKSeesALostReplyAsNoVerdict(t *testing.T) {
	b := start(t, "")
	intents := b.sdk().V1PaymentIntents
	id := b.checkout("1", sandbox.MethodLostReply)
	_, err := intents.Retrieve(b.ctx, id, nil) // leaves a connection to reuse
	b.must(err)
	_, err = intents.Capture(b.ctx, id, nil)
	if _, verdict := errors.AsType[*stripe.Error](err); err == nil || verdict {
		t.Errorf("got %v, want a transport error", err)
	}
	b.expectMoney("1", captured)
	equal(t, "requests", len(b.record("1").Calls(sandbox.Capture)), 1)
}
