package wire

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/rondo-saga/rondo/internal/telemetry/traceparent"
	"github.com/rondo-saga/rondo/saga"
)

// HTTPClient returns a client that keeps a connection for each call in flight.
// It follows no redirect, which would turn a POST into a GET.
func HTTPClient(limits saga.Limits) *http.Client {
	return &http.Client{
		Transport: traced{&http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			ForceAttemptHTTP2:   true,
			HTTP2:               &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
			MaxIdleConnsPerHost: max(cmp.Or(limits.Concurrency, 32), limits.MaxConcurrency),
			IdleConnTimeout:     30 * time.Second,
		}},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// traced lets a provider continue the trace of the try that calls it.
type traced struct{ http.RoundTripper }

func (t traced) RoundTrip(r *http.Request) (*http.Response, error) {
	if ctx := r.Context(); trace.SpanContextFromContext(ctx).IsValid() {
		r = r.Clone(ctx)
		r.Header.Set(traceparent.Header, traceparent.Of(ctx))
	}
	return t.RoundTripper.RoundTrip(r)
}

// RetryAfter reads the header of that name, in seconds or as a date. It is 0 if there is none.
func RetryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at)
	}
	return 0
}
