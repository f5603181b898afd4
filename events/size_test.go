package events_test

import (
	"fmt"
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
	keys := make([]string, 28_000)
	for i := range keys {
		keys[i] = fmt.Sprintf(`"%x":0`, i)
	}
	manyKeys := "{" + strings.Join(keys, ",") + "}"
	created := events.OrderCreated{}.EventType()
	for name, c := range map[string]struct {
		eventType string
		change    edits
		mostKiB   uint64
	}{
		"1 MiB of text":         {orderRequested, edits{`Sencha`, strings.Repeat("a", 1<<20)}, 16},
		"1 MiB of lines":        {orderRequested, edits{teaLine, repeated(teaLine, 14_000)}, 16},
		"long":                  {orderRequested, edits{teaLine, repeated(`{}`, 80_000)}, 4096},
		"deep":                  {orderRequested, edits{teaLine, strings.Repeat("[", 9000) + strings.Repeat("]", 9000)}, 4096},
		"deeper":                {orderRequested, edits{teaLine, strings.Repeat(`{"a":`, 40_000)}, 4096},
		"deep unknown field":    {orderRequested, adding(`"extra":` + strings.Repeat("[", 250_000)), 4096},
		"many keys in a line":   {orderRequested, edits{teaLine, manyKeys}, 16384},
		"many keys in metadata": {orderRequested, edits{`{"cart":"9"}`, manyKeys}, 32768},
		"long, in an own event": {created, edits{teaLine, repeated(`{}`, 80_000)}, 32768},
	} {
		data := c.change.apply(t, request)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := events.Decode(c.eventType, data)
		runtime.ReadMemStats(&after)
		used := (after.TotalAlloc - before.TotalAlloc) >> 10
		t.Logf("%s: %d KiB", name, used)
		if err == nil || used > c.mostKiB {
			t.Errorf("%s: got %.200v after allocating %d KiB, want an error within %d", name, err, used, c.mostKiB)
		}
	}
}
