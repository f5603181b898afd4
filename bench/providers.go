//go:build linux

package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rondo-saga/rondo/internal/devstack"
	"github.com/rondo-saga/rondo/internal/load"
	"github.com/rondo-saga/rondo/internal/sandbox"
)

// startProviders serves the sandbox from memory. Every subject's clock stops
// here, when the carrier takes a dispatch.
func (t *trial) startProviders(ctx context.Context) error {
	providers, err := sandbox.Open("")
	if err != nil {
		return err
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/v1/") {
			time.Sleep(t.delay)
		}
		if strings.HasSuffix(r.URL.Path, "/dispatch") {
			w = dispatchWriter{w, t.run}
		}
		providers.ServeHTTP(w, r)
	}))
	t.cleanups = append(t.cleanups, server.Close)
	t.providersURL, t.records = server.URL, sandbox.NewClient(server.URL)

	mail, err := devstack.Listen(0)
	if err != nil {
		return err
	}
	t.mailAddress = mail.Addr().String()
	// It outlasts the services, which send their last mail as they stop.
	mailing, stop := context.WithCancel(context.WithoutCancel(ctx))
	t.cleanups = append(t.cleanups, stop)
	go func() {
		if err := providers.ServeSMTP(mailing, mail); err != nil {
			t.fail(err)
		}
	}()
	return nil
}

// A dispatchWriter reads the carrier's answer, which comes in one piece.
type dispatchWriter struct {
	http.ResponseWriter
	run *load.Run
}

func (w dispatchWriter) Write(body []byte) (int, error) {
	var booking struct {
		OrderID string `json:"order_id"`
		Status  string `json:"status"`
	}
	if json.Unmarshal(body, &booking) == nil && booking.Status == sandbox.BookingDispatched {
		w.run.End(booking.OrderID, load.Dispatched)
	}
	return w.ResponseWriter.Write(body)
}
