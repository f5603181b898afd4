package telemetry_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/rondo-saga/rondo/internal/telemetry"
)

func TestSettings(t *testing.T) {
	collector := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer collector.Close()
	on := "OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL + " "
	for _, c := range []struct{ settings, want string }{
		{"", "off"},
		{"OTEL_SERVICE_NAME=shop OTEL_EXPORTER_OTLP_PROTOCOL=pigeon", "off"},
		{on + "OTEL_SDK_DISABLED=TRUE", "off"},
		{on + "OTEL_TRACES_EXPORTER=none", "off"},
		{on, "sampled"},
		{on + "OTEL_TRACES_EXPORTER=otlp OTEL_SDK_DISABLED=false OTEL_EXPORTER_OTLP_PROTOCOL=http/json", "sampled"},
		{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=" + collector.URL, "sampled"},
		{on + "OTEL_TRACES_SAMPLER=parentbased_traceidratio OTEL_TRACES_SAMPLER_ARG=0", "unsampled"},
		{on + "OTEL_TRACES_EXPORTER=zipkin", `OTEL_TRACES_EXPORTER: "zipkin"`},
		{on + "OTEL_EXPORTER_OTLP_PROTOCOL=pigeon", `OTEL_EXPORTER_OTLP_PROTOCOL: "pigeon"`},
		{on + "OTEL_EXPORTER_OTLP_PROTOCOL=grpc OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http", `OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: "http"`},
		{on + "OTEL_RESOURCE_ATTRIBUTES=region", "OTEL_RESOURCE_ATTRIBUTES: "},
		{"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.Listener.Addr().String(), "OTEL_EXPORTER_OTLP_ENDPOINT: "},
	} {
		t.Run(c.want, func(t *testing.T) {
			for _, inherited := range os.Environ() {
				if name, _, _ := strings.Cut(inherited, "="); strings.HasPrefix(name, "OTEL_") {
					t.Setenv(name, "")
				}
			}
			for setting := range strings.FieldsSeq(c.settings) {
				name, value, _ := strings.Cut(setting, "=")
				t.Setenv(name, value)
			}
			if got := start(t); !strings.HasPrefix(got, c.want) {
				t.Errorf("%s: got %s", c.settings, got)
			}
		})
	}
}

func start(t *testing.T) string {
	provider, stop, err := telemetry.StartTracing(t.Context(), "test", slog.New(slog.DiscardHandler))
	if err != nil {
		return err.Error()
	}
	defer stop()
	if provider == nil {
		return "off"
	}
	if _, span := provider.Tracer("").Start(t.Context(), ""); span.IsRecording() {
		return "sampled"
	}
	return "unsampled"
}
