package envelope_test

import (
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/internal/envelope"
)

// BenchmarkRead does what each delivery of an event costs a service before its data is decoded.
func BenchmarkRead(b *testing.B) {
	const reserved = "rondo.event.inventory.InventoryReserved"
	header := nats.Header{"Nats-Msg-Id": {"0194d2c1-7b3a-7c11-8f0e-5a6b7c8d9e0f"}, "Content-Type": {"application/cloudevents+json"}}
	body := []byte(`{"specversion":"1.0","id":"0194d2c1-7b3a-7c11-8f0e-5a6b7c8d9e0f","source":"/rondo/inventory","type":"` + reserved + `",` +
		`"subject":"1001","datacontenttype":"application/json","time":"2026-01-02T03:04:05.678901Z",` +
		`"data":{"order_id":"1001","items":[{"sku":"tea","quantity":1},{"sku":"cup","quantity":2}]},` +
		`"correlationid":"1001","causationid":"0194d2c1-7b39-7a02-9c4d-1e2f3a4b5c6d",` +
		`"traceparent":"00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-00"}`)
	for b.Loop() {
		e, err := envelope.Parse(reserved, header, body)
		if err == nil {
			_, err = envelope.Digest(e)
		}
		if err != nil || envelope.Extension(e, envelope.TraceParent) == "" {
			b.Fatal(e, err)
		}
	}
}
