package peers

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/stripe/stripe-go/v85"

	"github.com/rondo-saga/rondo/internal/sandbox"
)

const apiKey = "sk_test_bench"

// providers makes the five requests that Rondo makes for a completed order.
type providers struct {
	url    string
	http   *http.Client
	stripe *stripe.Client
}

func newProviders(url string) *providers {
	// Go's default keeps two connections, and would dial for nearly every call.
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 10_000}}
	backends := stripe.NewBackendsWithConfig(&stripe.BackendConfig{
		URL:             &url,
		HTTPClient:      client,
		EnableTelemetry: new(false),
		LeveledLogger:   &stripe.LeveledLogger{Level: stripe.LevelNull},
	})
	return &providers{url, client, stripe.NewClient(apiKey, stripe.WithBackends(backends))}
}

func once(call string, o *order) stripe.Params {
	return stripe.Params{IdempotencyKey: new(call + "-" + o.OrderID)}
}

func (p *providers) prepare(ctx context.Context, o *order) error {
	intent, err := p.stripe.V1PaymentIntents.Create(ctx, &stripe.PaymentIntentCreateParams{
		Params:        once("prepare", o),
		Amount:        &o.Total,
		Currency:      new(strings.ToLower(o.Currency)),
		PaymentMethod: &o.Payment.Method,
		CaptureMethod: new("manual"),
		AutomaticPaymentMethods: &stripe.PaymentIntentCreateAutomaticPaymentMethodsParams{
			Enabled: new(true), AllowRedirects: new("never"),
		},
		Metadata: map[string]string{"order_id": o.OrderID},
	})
	if err == nil {
		o.References.Intent = intent.ID
	}
	return err
}

func (p *providers) authorize(ctx context.Context, o *order) error {
	_, err := p.stripe.V1PaymentIntents.Confirm(ctx, o.References.Intent,
		&stripe.PaymentIntentConfirmParams{Params: once("authorize", o), OffSession: new(true)})
	return err
}

func (p *providers) capture(ctx context.Context, o *order) error {
	_, err := p.stripe.V1PaymentIntents.Capture(ctx, o.References.Intent, &stripe.PaymentIntentCaptureParams{Params: once("capture", o)})
	return err
}

func (p *providers) book(ctx context.Context, o *order) error {
	parcel := struct {
		OrderID     string          `json:"order_id"`
		Address     sandbox.Address `json:"address"`
		Items       []sandbox.Item  `json:"items"`
		WeightGrams int64           `json:"weight_grams"`
	}{OrderID: o.OrderID, Address: sandbox.Address(o.ShippingAddress)}
	for _, item := range o.Items {
		parcel.Items = append(parcel.Items, sandbox.Item{SKU: item.SKU, Name: item.Name, Quantity: item.Quantity, WeightGrams: item.WeightGrams})
		parcel.WeightGrams += item.Quantity * item.WeightGrams
	}
	body, err := json.Marshal(parcel)
	if err != nil {
		return err
	}
	return p.askCarrier(ctx, o, "/v1/bookings", body)
}

func (p *providers) dispatch(ctx context.Context, o *order) error {
	return p.askCarrier(ctx, o, "/v1/bookings/"+o.References.Booking+"/dispatch", nil)
}

func (p *providers) askCarrier(ctx context.Context, o *order, path string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+apiKey)
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Idempotency-Key", "book-"+o.OrderID)
	}
	response, err := p.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode > http.StatusCreated {
		return fmt.Errorf("the carrier answered %s", response.Status)
	}
	var booking struct {
		ID string `json:"id"`
	}
	err = json.UnmarshalRead(response.Body, &booking)
	o.References.Booking = booking.ID
	return err
}
