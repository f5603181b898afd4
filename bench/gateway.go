//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/load"
)

const (
	gateway = "gateway"

	rowGateway    = "Orders/s, through the gateway"
	rowGatewayP50 = "p50 through the gateway, ms"
)

// throughGateway compares a shop that speaks HTTP with one that speaks NATS to a Rondo with no gateway.
// So the gateway pays for its feed of all events too, and an order counts as completed when its request is answered.
func throughGateway(ctx context.Context, l *lab, s subject) ([]figure, error) {
	overHTTP := setup{optional: []string{gateway}, overHTTP: true}
	r, err := l.fullLoad(ctx, s, overHTTP)
	if err != nil {
		return nil, err
	}
	times, err := l.timeOrders(ctx, s, overHTTP)
	if err != nil {
		return nil, err
	}
	own := len(r.services) - 1
	each := func(cpu time.Duration) float64 { return cpu.Seconds() * 1000 / r.orders }
	return []figure{
		{rowGateway, r.rate()},
		{"· CPU per order with the gateway, ms", each(r.stack() + r.harness)},
		{"· · gateway, ms", each(r.services[own])},
		{"· · the other services, ms", each(r.allServices() - r.services[own])},
		{"· · PostgreSQL with the gateway, ms", each(r.postgres)},
		{"· · NATS with the gateway, ms", each(r.broker)},
		{"· · harness with the gateway, ms", each(r.harness)},
		{"· gateway, MB", r.memory[own]},
		{rowGatewayP50, load.Percentile(times, 50)},
	}, nil
}

// placeOverHTTP makes the trial send each order as a storefront would: one request, which waits for the outcome.
func (t *trial) placeOverHTTP(ctx context.Context, address string) error {
	key, err := exec.CommandContext(ctx, t.lab.Rondo, "keys", "add", "bench", "--database-url", t.site.urls[gateway]).Output()
	if err != nil {
		return fmt.Errorf("add a key: %w", err)
	}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 2048}}
	var open sync.WaitGroup
	t.cleanups = append(t.cleanups, client.CloseIdleConnections, open.Wait)

	post := func(order events.Order) error {
		body, err := json.Marshal(events.OrderRequested{Order: order})
		if err != nil {
			return err
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+"/v1/orders", bytes.NewReader(body))
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(key)))
		request.Header.Set("Prefer", "wait=60")
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		if err == nil && (response.StatusCode != http.StatusCreated || !bytes.Contains(answer, []byte(`"status":"completed"`))) {
			return fmt.Errorf("the gateway answers %s: %s", response.Status, answer)
		}
		return err
	}
	t.place = func(order events.Order) error {
		open.Go(func() {
			if err := post(order); err != nil {
				t.fail(err)
				return
			}
			t.run.Complete(order.OrderID)
		})
		return nil
	}
	return nil
}
