package telemetry

import (
	"context"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	collect "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/rondo-saga/rondo/internal/devstack"
)

type span struct {
	service, name, orderID string
	trace, id, parent      string
	links, events          []string // the linked traces, and the published types
}

// A collector receives OTLP over HTTP and over gRPC.
type collector struct {
	collect.UnimplementedTraceServiceServer
	httpURL, grpcURL string

	mu    sync.Mutex
	spans []span
	raw   string
}

const collectorKey = "SECRET-collector"

func startCollector(t *testing.T) *collector {
	c := new(collector)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request collect.ExportTraceServiceRequest
		body, err := io.ReadAll(r.Body)
		if err != nil || r.URL.Path != "/v1/traces" || r.Header.Get("X-Key") != collectorKey || proto.Unmarshal(body, &request) != nil {
			http.Error(w, "not for this collector", http.StatusBadRequest)
			return
		}
		_, _ = c.Export(r.Context(), &request)
	}))
	t.Cleanup(web.Close)

	listener, err := devstack.Listen(0)
	must(t, err)
	rpc := grpc.NewServer()
	collect.RegisterTraceServiceServer(rpc, c)
	go func() { _ = rpc.Serve(listener) }()
	t.Cleanup(rpc.Stop)
	c.httpURL, c.grpcURL = web.URL, "http://"+listener.Addr().String()
	return c
}

func (c *collector) Export(_ context.Context, request *collect.ExportTraceServiceRequest) (*collect.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.raw += request.String()
	for _, resource := range request.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, s := range scope.Spans {
				got := span{
					service: attribute(resource.Resource.Attributes, "service.name"), name: s.Name, orderID: attribute(s.Attributes, "order_id"),
					trace: hex.EncodeToString(s.TraceId), id: hex.EncodeToString(s.SpanId), parent: hex.EncodeToString(s.ParentSpanId),
				}
				for _, link := range s.Links {
					got.links = append(got.links, hex.EncodeToString(link.TraceId))
				}
				for _, e := range s.Events {
					got.events = append(got.events, e.Name)
				}
				c.spans = append(c.spans, got)
			}
		}
	}
	return &collect.ExportTraceServiceResponse{}, nil
}

func attribute(attributes []*common.KeyValue, key string) string {
	for _, a := range attributes {
		if a.Key == key {
			return a.Value.GetStringValue()
		}
	}
	return ""
}

func (c *collector) about(orderID string) []span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.spans), func(s span) bool { return s.orderID != orderID })
}
