package cli

import (
	"testing"
	"time"
)

func TestMomentsAreReadInTheLocalZone(t *testing.T) {
	now := time.Date(2026, 12, 7, 10, 0, 0, 0, time.FixedZone("JST", 9*60*60))
	for text, want := range map[string]string{
		"90m":                  "08:30:00.000",
		"09:30":                "09:30:00.000",
		"09:30:15":             "09:30:15.000",
		"2026-12-06":           "2026-12-06 00:00:00.000",
		"2026-12-06T23:59":     "2026-12-06 23:59:00.000",
		"2026-12-06T23:59:00Z": "08:59:00.000",
		"0001-01-01":           "1970-01-01 09:00:01.000",
		"all":                  "1970-01-01 09:00:01.000",
	} {
		if at, err := parseMoment(text, now); err != nil || clock(at, now) != want {
			t.Errorf("%q gave %s, %v; want %s", text, clock(at, now), err, want)
		}
	}
	for _, text := range []string{"", "10", "-5m", "10:01", "2026-13-01"} {
		if at, err := parseMoment(text, now); err == nil {
			t.Errorf("%q gave %s", text, at)
		}
	}
}
