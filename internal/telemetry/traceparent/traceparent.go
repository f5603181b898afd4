// Package traceparent handles W3C trace context as the text that events and rows hold.
package traceparent

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"regexp"
	"strings"

	"github.com/cloudevents/sdk-go/v2/event"
	"go.opentelemetry.io/otel/propagation"
)

// Header is the name under which it travels.
const Header = "traceparent"

var form = regexp.MustCompile(`^00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$`)

// Valid reports whether s names a span. An id of zeros names none.
func Valid(s string) bool {
	return form.MatchString(s) && strings.Trim(TraceID(s), "0") != "" && strings.Trim(s[36:52], "0") != ""
}

// OfEvent returns an event's traceparent, or "" unless it names a span.
func OfEvent(e event.Event) string {
	if parent, _ := e.Extensions()[Header].(string); Valid(parent) {
		return parent
	}
	return ""
}

// TraceID returns the trace that s belongs to, or "" if s is empty.
func TraceID(s string) string {
	_, rest, _ := strings.Cut(s, "-")
	id, _, _ := strings.Cut(rest, "-")
	return id
}

// Unsampled begins a trace that nobody records. Its id still ties events and log lines together.
func Unsampled() string {
	var ids [24]byte
	rand.Read(ids[:])
	return "00-" + hex.EncodeToString(ids[:16]) + "-" + hex.EncodeToString(ids[16:]) + "-00"
}

// Context returns a context whose span is the one that s names, if any.
func Context(s string) context.Context {
	return propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{Header: s})
}

// Of names the span of ctx, or returns "".
func Of(ctx context.Context) string {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[Header]
}
