package retention

import (
	"testing"

	"github.com/rondo-saga/rondo/tests/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
