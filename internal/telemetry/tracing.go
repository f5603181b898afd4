// Package telemetry sets up OpenTelemetry's SDK from the standard OTEL_ variables.
package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"
)

// flushTimeout is how long a dead collector can hold up a shutdown.
const flushTimeout = 3 * time.Second

// StartTracing returns a provider whose service has the given name by default,
// or nil if tracing is off. Calling stop sends the spans that are left.
func StartTracing(ctx context.Context, name string, log *slog.Logger) (_ trace.TracerProvider, stop func(), _ error) {
	_, endpoint := otlpSetting("ENDPOINT")
	switch exporter := strings.ToLower(os.Getenv("OTEL_TRACES_EXPORTER")); {
	case strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true"), exporter == "none", exporter == "" && endpoint == "":
		return nil, func() {}, nil
	case exporter != "" && exporter != "otlp":
		return nil, nil, fmt.Errorf("OTEL_TRACES_EXPORTER: %q is not supported; use otlp or none", exporter)
	}

	// The SDK would write its complaints to standard error in a format of its own.
	otel.SetLogger(logr.FromSlogHandler(log.Handler()))
	seldom := &rate.Sometimes{Interval: time.Minute}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		seldom.Do(func() { log.Warn("tracing has a problem; orders are not affected", "error", err) })
	}))

	about, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", name)), resource.WithTelemetrySDK(), resource.WithHost(), resource.WithFromEnv())
	if errors.Is(err, resource.ErrPartialResource) {
		return nil, nil, errors.New("OTEL_RESOURCE_ATTRIBUTES: must be key=value pairs with commas between them")
	}
	if err != nil {
		return nil, nil, err
	}
	exporter, err := newExporter(ctx)
	if err != nil {
		return nil, nil, err
	}
	// The batcher drops spans when its queue is full, so no order waits for a collector.
	provider := sdktrace.NewTracerProvider(sdktrace.WithResource(about), sdktrace.WithBatcher(exporter))
	return provider, func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			log.Warn("the last spans were not sent", "error", err)
		}
	}, nil
}

// newExporter refuses the settings that an exporter would replace with its default.
func newExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	protocolName, protocol := otlpSetting("PROTOCOL")
	endpointName, endpoint := otlpSetting("ENDPOINT")
	target, err := url.Parse(endpoint)
	isWeb := err == nil && target.Host != "" && (target.Scheme == "http" || target.Scheme == "https")
	if err != nil || endpoint != "" && protocol != "grpc" && !isWeb {
		return nil, fmt.Errorf("%s: must be a URL that begins with http:// or https://", endpointName)
	}
	switch cmp.Or(protocol, "http/protobuf") {
	case "http/protobuf", "http/json":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	}
	return nil, fmt.Errorf("%s: %q is not supported; use http/protobuf, http/json or grpc", protocolName, protocol)
}

// otlpSetting returns the variable for traces if it is set, and else the one for all signals.
func otlpSetting(suffix string) (name, value string) {
	for _, name = range []string{"OTEL_EXPORTER_OTLP_TRACES_" + suffix, "OTEL_EXPORTER_OTLP_" + suffix} {
		if value = strings.TrimSpace(os.Getenv(name)); value != "" {
			break
		}
	}
	return name, value
}
