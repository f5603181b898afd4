package events_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/rondo-saga/rondo/events"
)

const room = events.MaxMessageBytes - 4096

func TestOrderCreatedMustFit(t *testing.T) {
	spare := room - len(marshal(t, events.OrderCreated{Order: requestedOrder()}))
	padded := func(n int) []byte { return edits{`Sencha`, `Sencha` + strings.Repeat("a", n)}.apply(t, request) }

	if _, err := events.Decode(orderRequested, padded(spare)); err != nil {
		t.Errorf("an order that just fits: %v", err)
	}
	wantOneFault(t, invalid(t, orderRequested, padded(spare+1)), "data", "too large")
}

func TestReservationFailureMustFit(t *testing.T) {
	line := `{"sku":"` + strings.Repeat("茶", 70) + `","quantity":1,"unit_price":1}`
	data := edits{teaLine, repeated(line, events.MaxItems)}.apply(t, request)
	if len(data) > room-1000 {
		t.Fatalf("at %d bytes, OrderCreated would be the one that does not fit", len(data))
	}
	wantOneFault(t, invalid(t, orderRequested, data), "data", "too large")
}

func TestLargestPlainOrderFits(t *testing.T) {
	line := `{"sku":"` + strings.Repeat("a", events.MaxIDLength) + `","quantity":1000000,"unit_price":1}`
	if _, err := events.Decode(orderRequested, edits{teaLine, repeated(line, events.MaxItems)}.apply(t, request)); err != nil {
		t.Error(err)
	}
}

func TestHugeInputsCostLittleMemory(t *testing.T) {
	for name, items := range map[string]string{
		"long":   repeated(`{}`, 80_000),
		"deep":   strings.Repeat("[", 9000) + strings.Repeat("]", 9000),
		"deeper": strings.Repeat(`{"a":`, 40_000),
	} {
		data := edits{teaLine, items}.apply(t, request)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := events.Decode(orderRequested, data)
		runtime.ReadMemStats(&after)
		used := after.TotalAlloc - before.TotalAlloc
		t.Logf("%s: %d KiB", name, used>>10)
		if err == nil || used > 8<<20 {
			t.Errorf("%s: got %v after allocating %d bytes, want an error within 8 MiB", name, err, used)
		}
	}
}
