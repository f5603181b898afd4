package outbox

import (
	"log/slog"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/rondo-saga/rondo/internal/telemetry/traceparent"
)

const tracerName = "github.com/rondo-saga/rondo/outbox"

// A span covers one message's part in one transaction. It is exported only when
// it ends, so a transaction that is rolled back leaves none.
type span struct {
	trace.Span
	origin string // the traceparent that the message came with
}

// adopt puts a message into the trace that it came with, or a new one.
func (tx *Tx) adopt(m Message) Message {
	switch {
	case m.from == nil && m.Cause.Trace == "": // a service's own input begins no trace
	case tx.node.tracer != nil:
		if _, begun := tx.spans[m.Cause.Trace]; !begun {
			m.Cause.Trace = tx.startSpan(m, m.Cause.Trace, m.Cause.Trace)
		}
	case m.Cause.Trace == "":
		m.Cause.Trace = traceparent.Unsampled()
	}
	return m
}

// Within moves a message into the trace of parent, which is a stored [Cause.Trace],
// and links its span to the trace that it came with. That keeps work in one
// trace when somebody steps in from another. An empty parent changes nothing.
// Call it before anything is published for the message.
func (tx *Tx) Within(parent string, m Message) Message {
	switch {
	case parent == "", traceparent.TraceID(m.Cause.Trace) == traceparent.TraceID(parent):
	case tx.node.tracer == nil:
		m.Cause.Trace = parent
	default:
		origin := tx.spans[m.Cause.Trace].origin
		delete(tx.spans, m.Cause.Trace)
		m.Cause.Trace = tx.startSpan(m, parent, origin)
	}
	return m
}

// startSpan returns the new span's traceparent.
func (tx *Tx) startSpan(m Message, parent, origin string) string {
	name, kind := "process dead letter", trace.SpanKindInternal
	if m.Data != nil {
		name = "process " + m.Data.EventType()
	}
	attributes := make([]attribute.KeyValue, 0, 3)
	if m.Key != "" {
		attributes = append(attributes, attribute.String(tx.node.cfg.KeyName, m.Key))
	}
	if m.from != nil {
		kind = trace.SpanKindConsumer
		attributes = append(attributes, attribute.String("messaging.system", "nats"), attribute.String("messaging.message.id", m.Cause.ID))
	}
	options := []trace.SpanStartOption{trace.WithSpanKind(kind), trace.WithTimestamp(tx.began), trace.WithAttributes(attributes...)}
	if origin != "" && origin != parent {
		options = append(options, trace.WithLinks(trace.LinkFromContext(traceparent.Context(origin))))
	}
	ctx, started := tx.node.tracer.Start(traceparent.Context(parent), name, options...)
	if tx.spans == nil {
		tx.spans = map[string]span{}
	}
	id := traceparent.Of(ctx)
	tx.spans[id] = span{started, origin}
	return id
}

// endSpans is also for a commit whose reply was lost. Its events may stand, and name these spans as their parents.
func (tx *Tx) endSpans(committed bool) {
	for _, s := range tx.spans {
		if !committed {
			s.SetStatus(codes.Error, "the commit was not confirmed")
		}
		s.SetAttributes(attribute.Int("messaging.batch.message_count", len(tx.spans)))
		s.End()
	}
}

// Log returns the node's logger for lines about a key. They carry it, and the
// trace of the cause. Either may be empty.
func (n *Node) Log(key string, cause Cause) *slog.Logger {
	log := n.log
	if key != "" {
		log = log.With(slog.String(n.cfg.KeyName, key))
	}
	if cause.Trace != "" {
		log = log.With("trace_id", traceparent.TraceID(cause.Trace))
	}
	return log
}
