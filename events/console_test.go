package events_test

import (
	"testing"
	"time"

	"github.com/rondo-saga/rondo/events"
)

func TestHoldUntil(t *testing.T) {
	withHold := func(value string) []byte {
		order := marshal(t, events.OrderRequested{Order: requestedOrder()})
		return append([]byte(`{"hold_until":`+value+`,`), order[1:]...)
	}
	midnight := time.Date(2030, 1, 31, 0, 0, 0, 0, time.UTC)
	for value, want := range map[string]time.Time{
		`"2030-01-31T09:00:00+09:00"`: midnight, `"2030-01-31t00:00:00.000z"`: midnight, `null`: {}, `""`: {},
	} {
		got, err := events.Decode(orderRequested, withHold(value))
		if order, _ := got.(events.OrderRequested); err != nil || !order.HoldUntil.Equal(want) || order.HoldUntil.Location() != time.UTC {
			t.Errorf("%s: got %v, %v", value, order.HoldUntil, err)
		}
	}
	for _, value := range []string{`"2030-01-31"`, `"2030-01-31T09:00:00"`, `"9999-12-31T23:00:00-09:00"`, `1896048000`} {
		wantOneFault(t, invalid(t, orderRequested, withHold(value)), "hold_until", "must be")
	}
}
