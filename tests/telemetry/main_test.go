package telemetry

import (
	"os"
	"testing"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// doomed returns an order whose capture is refused, and whose void is too until lift is called.
func doomed(s *rig.Stack) (order events.Order, lift func()) {
	order = s.NewOrder()
	order.Payment.Method = sandbox.MethodCaptureFails
	return order, s.Fault(sandbox.Fault{OrderID: order.OrderID, Call: sandbox.Void, Kind: sandbox.Refuse})
}

// sendIn sends an input as part of a trace.
func sendIn(s *rig.Stack, traceParent string, input events.Event) {
	envelope := s.Envelope(input)
	envelope.TraceParent = traceParent
	s.Publish(s.Structured(envelope))
}
