package tests

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/load"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

type loadReport struct {
	Prefix    string             `json:"prefix"`
	Placed    int                `json:"placed"`
	Outcomes  map[string]int     `json:"outcomes"`
	PerSecond float64            `json:"orders_per_second"`
	Latency   map[string]float64 `json:"latency_ms"`
}

func TestLoad(t *testing.T) {
	t.Parallel()
	s := rig.Start(t, rig.Config{})
	dispatched := func() int {
		balances, err := s.Providers().Balances(t.Context())
		must(t, err)
		return balances.Bookings[sandbox.BookingDispatched]
	}

	result := s.Rondo("load", "--orders=30", "--in-flight=8", "--lines=3", "--skus=1", "--json")
	equal(t, "exit status, with "+result.Err, result.Code, 0)
	report := parsed[loadReport](t, result.Out)
	equal(t, "outcomes", report.Outcomes, map[string]int{"dispatched": 30})
	equal(t, "has figures", report.PerSecond > 0 && report.Latency["p50"] > 0 && report.Latency["p50"] <= report.Latency["max"], true)
	equal(t, "parcels", dispatched(), 30)
	equal(t, "money", s.Record(report.Prefix+"29").Money(), sandbox.Money{Captured: 360})
	equal(t, "the probe's money", s.Record(report.Prefix+"probe").Money(), sandbox.Money{})
	s.Eventually("the stock to be taken", func() bool { return s.Stock(report.Prefix+"sku-0").OnHand == load.Stocked-90 })

	// Stripe answers this way to a payment method that it does not have.
	lift := s.Fault(sandbox.Fault{Call: sandbox.Prepare, Kind: sandbox.Refuse})
	says(t, rondo(t, s, 3, "load", "--skus=1"), "no load was placed", "does not run on the sandbox")
	lift()

	// The probe's own refusal comes first, so this one meets the first order.
	lift = s.Fault(sandbox.Fault{Call: sandbox.Capture, Kind: sandbox.Refuse})
	says(t, rondo(t, s, 3, "load", "--skus=1"), " 1 cancelled: card_declined")
	lift()
	equal(t, "parcels", dispatched(), 30)

	var output strings.Builder
	slow := exec.CommandContext(t.Context(), rig.Binary(t), "load", "--nats-url", s.NATS().ConnectedUrl(), "--rate=20", "--orders=100000", "--skus=1")
	slow.Stdout, slow.Stderr = &output, &output
	must(t, slow.Start())
	s.Eventually("some parcels", func() bool { return dispatched() > 32 })
	must(t, slow.Process.Signal(os.Interrupt))
	says(t, fmt.Sprint(slow.Wait()), "exit status 4")
	says(t, output.String(), "orders a second", "p99", "of 100000 orders")

	s.Stop(rig.Delivery, 0)
	says(t, rondo(t, s, 1, "load"), "no load was placed", "the delivery service does not answer")
}

func TestLoadShipsNothingWithAnotherCarrier(t *testing.T) {
	t.Parallel()
	var booked, cancelled, others atomic.Int64
	var orderID atomic.Pointer[string]
	carrier := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var parcel events.OrderCancelling // any type with an order_id
		status := "booked"
		switch {
		case json.UnmarshalRead(r.Body, &parcel) == nil:
			orderID.Store(&parcel.OrderID)
			booked.Add(1)
		case strings.HasSuffix(r.URL.Path, "/cancel"):
			status = "cancelled"
			cancelled.Add(1)
		default:
			others.Add(1)
		}
		fmt.Fprintf(w, `{"id": "b1", "order_id": %q, "status": %q, "tracking_number": "1Z999"}`, *orderID.Load(), status)
	}))
	t.Cleanup(carrier.Close)
	s := rig.Start(t, rig.Config{ServiceEnv: map[string][]string{rig.Delivery: {"RONDO_CARRIER_URL=" + carrier.URL}}})

	says(t, rondo(t, s, 3, "load", "--skus=1"), "no load was placed", "another carrier")
	equal(t, "booked, cancelled and other calls", []int64{booked.Load(), cancelled.Load(), others.Load()}, []int64{1, 1, 0})
}

func TestLoadIsBounded(t *testing.T) {
	s := shared(t)
	for _, flags := range []string{
		"--orders=0", "--orders=1000001", "--rate=0", "--rate=100001", "--in-flight=-1", "--in-flight=100001",
		"--lines=1001", "--skus=10001", "--orders=1000000 --lines=11", "--rate=1 --in-flight=1",
	} {
		name, _, _ := strings.Cut(flags, "=")
		says(t, rondo(t, s, 2, "load", strings.Fields(flags)...), name)
	}
}
