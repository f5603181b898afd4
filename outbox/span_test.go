package outbox_test

import (
	"slices"
	"testing"

	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/rondo-saga/rondo/internal/envelope"
	"github.com/rondo-saga/rondo/internal/telemetry/traceparent"
	"github.com/rondo-saga/rondo/outbox"
)

func TestASplitBatchLeavesOneSpanAMessage(t *testing.T) {
	r, recorder := newRig(t), tracetest.NewSpanRecorder()
	cfg := r.config()
	cfg.TracerProvider = sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder), sdktrace.WithSampler(sdktrace.AlwaysSample()))
	node, err := outbox.Open(t.Context(), cfg)
	r.must(err)
	r.run(node, r.diary)
	r.sendAsBatch(note("a"), note("forbidden"), note("refused"), note("b"))

	var exported, failed []string
	for _, s := range recorder.Ended() {
		exported = append(exported, "00-"+s.SpanContext().TraceID().String()+"-"+s.SpanContext().SpanID().String()+"-01")
		if s.Status().Code == codes.Error {
			failed = append(failed, s.Attributes()[0].Value.AsString())
		}
	}
	if slices.Sort(failed); len(exported) != 5 || !slices.Equal(failed, []string{"forbidden", "refused"}) { // one holds the batch back
		t.Errorf("%d spans, of which %q failed", len(exported), failed)
	}
	for _, e := range slices.Concat(r.published(notedType), r.published(deadLetteredType)) {
		if parent := envelope.Extension(e, envelope.TraceParent); !slices.Contains(exported, parent) {
			t.Errorf("the event about %s names the span %q, which was not exported", e.Subject(), parent)
		}
	}
}

func TestAddContinuesTheCallersTrace(t *testing.T) {
	const parent = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01"
	r := newRig(t)
	r.start()
	e, err := outbox.NewEvent("/app", "a", noted{"a"})
	r.must(err)
	tx, err := r.db.Begin(t.Context())
	r.must(err)
	r.must(outbox.Add(traceparent.Context(parent), tx, e))
	r.must(tx.Commit(t.Context()))
	if got := envelope.Extension(r.published(notedType)[0], envelope.TraceParent); got != parent {
		t.Errorf("the traceparent is %q", got)
	}
}
