//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo-saga/rondo/bench/peers"
	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/devstack"
	"github.com/rondo-saga/rondo/internal/load"
)

const (
	rondo     = "rondo"
	dbos      = "dbos"
	watermill = "watermill"
	floor     = "floor"
)

type subject struct {
	name  string
	start func(context.Context, *trial) error
	// Orders open at once under full load, with providers that answer at once and
	// after 100 ms: enough to keep two cores busy, since more would only queue.
	// --in-flight tries another number.
	inFlight, inFlightSlow int
}

var subjects = []subject{
	{rondo, startRondo, 768, 768},
	{dbos, startAlone(dbos), 32, 192},
	{watermill, startWatermill, 384, 448},
	{floor, startAlone(floor), 128, 768},
}

// startRondo runs the four services as a user would. It says where things are, and changes no other setting.
func startRondo(ctx context.Context, t *trial) error {
	conn, err := t.startBroker(ctx)
	if err != nil {
		return err
	}
	env := []string{
		"RONDO_NATS_URL=" + conn.ConnectedUrl(),
		"RONDO_STRIPE_URL=" + t.providersURL, "RONDO_STRIPE_KEY=sk_test_bench",
		"RONDO_CARRIER_URL=" + t.providersURL, "RONDO_CARRIER_KEY=sk_test_bench",
		"RONDO_SMTP_URL=smtp://" + t.mailAddress, "RONDO_MAIL_FROM=shop@example.com",
	}
	for _, service := range t.optional {
		if t.site.urls[service], err = t.lab.postgres.CreateDatabase(ctx, t.site.name+"_"+service); err != nil {
			return err
		}
	}
	var addresses []string
	for _, service := range slices.Concat(services, t.optional) {
		free, err := devstack.Listen(0)
		if err != nil {
			return err
		}
		addresses = append(addresses, free.Addr().String())
		if err := free.Close(); err != nil {
			return err
		}
		own := []string{"RONDO_DATABASE_URL=" + t.site.urls[service], "RONDO_HTTP_ADDR=" + free.Addr().String()}
		p, err := t.spawn(service, slices.Concat(env, own, t.lab.Env), t.lab.Rondo, "serve", service)
		if err != nil {
			return err
		}
		t.services = append(t.services, p)
	}
	for _, address := range addresses {
		if err := eventually(ctx, func() error { return askReady(ctx, address) }); err != nil {
			return err
		}
	}

	shop, err := load.NewShop(conn, t.catalog)
	if err != nil {
		return err
	}
	if t.overHTTP {
		return errors.Join(t.placeOverHTTP(ctx, addresses[len(addresses)-1]), shop.Stock(ctx, patience))
	}
	t.place = shop.Place
	return errors.Join(shop.TellCompletions(t.run), shop.Stock(ctx, patience))
}

func askReady(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/readyz", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", request.URL, response.Status)
	}
	return nil
}

// startWatermill runs four services and a broker, as Rondo does.
func startWatermill(ctx context.Context, t *trial) error {
	env, err := t.preparePeer(ctx)
	if err != nil {
		return err
	}
	conn, err := t.startBroker(ctx)
	if err != nil {
		return err
	}
	// Of the pools of 4, 8 and 16, the smallest was fastest. Polling every 150 ms
	// gave more orders a second than every 50 or 10 ms, but 10 ms is for latency.
	tuning := []string{"PEER_NATS=" + conn.ConnectedUrl(), "PEER_POOL=4", "PEER_POLL=150ms"}
	if t.light {
		tuning = append(tuning, "PEER_POLL=10ms")
	}
	if t.delay > 0 {
		tuning = append(tuning, "PEER_HANDLERS=256") // a handler waits for its provider
	}
	for _, service := range services {
		p, _, err := t.spawnSelf(ctx, service, slices.Concat(tuning, env), "peer", watermill, service)
		if err != nil {
			return err
		}
		t.services = append(t.services, p)
	}
	js, err := jetstream.New(conn)
	t.place = encoded(func(order []byte) error {
		_, err := js.PublishAsync(peers.WatermillRequests, order)
		return err
	})
	return err
}

// startAlone runs a peer that is one process, with no broker. It has 8 connections
// to each database: DBOS did the same, within the noise, with 4 and with 16.
func startAlone(peer string) func(context.Context, *trial) error {
	return func(ctx context.Context, t *trial) error {
		env, err := t.preparePeer(ctx)
		if err != nil {
			return err
		}
		p, _, err := t.spawnSelf(ctx, peer, env, "peer", peer)
		if err != nil {
			return err
		}
		t.services = append(t.services, p)
		t.place = encoded(func(order []byte) error {
			_, err := p.input.Write(append(order, '\n'))
			return err
		})
		return nil
	}
}

// preparePeer creates the tables and the stock, and returns the peer's environment.
func (t *trial) preparePeer(ctx context.Context) ([]string, error) {
	var databases []string
	for service, schema := range peers.Schemas {
		if err := t.site.exec(ctx, service, schema); err != nil {
			return nil, err
		}
		databases = append(databases, service+"="+t.site.urls[service])
	}
	skus := make([]string, t.catalog.SKUs)
	for n := range skus {
		skus[n] = t.catalog.SKU(n)
	}
	err := t.site.exec(ctx, "inventory", `INSERT INTO stock (sku, on_hand) SELECT unnest($1::text[]), $2`, skus, load.Stocked)
	return append([]string{
		"GOGC=400", // Rondo has a memory target, and keeps to 200
		"PEER_DATABASES=" + strings.Join(databases, ";"), "PEER_PROVIDERS=" + t.providersURL,
	}, t.lab.Env...), err
}

func (t *trial) startBroker(ctx context.Context) (*nats.Conn, error) {
	broker, url, err := t.spawnSelf(ctx, "NATS", nil, "broker", t.site.dir)
	if err != nil {
		return nil, err
	}
	conn, err := nats.Connect(url)
	if err != nil {
		return nil, err
	}
	t.broker, t.conn, t.cleanups = broker, conn, append(t.cleanups, conn.Close)
	return conn, nil
}

func encoded(send func([]byte) error) func(events.Order) error {
	return func(order events.Order) error {
		body, err := json.Marshal(order)
		if err != nil {
			return err
		}
		return send(body)
	}
}
