package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
)

type devCommand struct {
	Dir   folder `env:"RONDO_DEV_DIR" default:".rondo" help:"Where everything keeps its data between runs."`
	Ports ports  `embed:""`
	consumerSettings
	callSettings
	logSettings
}

func (c *devCommand) Run(ctx context.Context, term terminal) error {
	err := stack{
		dir:            string(c.Dir),
		ports:          c.Ports,
		redeliverAfter: c.RedeliverAfter,
		calls:          c.limits(),
		log:            c.logger(term.err),
	}.run(ctx, func(ctx context.Context, at endpoints) error {
		c.welcome(term.out, at)
		<-ctx.Done()
		return nil
	})
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil // Ctrl-C while starting
	}
	return err
}

const nextSteps = `
Watch every event:

  nats -s %[1]s sub 'rondo.event.>'

Add stock, then place an order:

  nats -s %[1]s pub rondo.event.shop.StockReceived '{"specversion": "1.0", "id": "stock-1",
    "source": "/my-shop", "type": "rondo.event.shop.StockReceived", "data": {"sku": "tea-100g", "quantity": 10}}'

  nats -s %[1]s pub rondo.event.shop.OrderRequested '{"specversion": "1.0", "id": "order-1",
    "source": "/my-shop", "type": "rondo.event.shop.OrderRequested", "data": {"order_id": "1", "currency": "JPY",
    "customer": {"id": "c-1"}, "items": [{"sku": "tea-100g", "quantity": 2, "unit_price": 1200}],
    "payment": {"method": "pm_card_visa"}, "shipping_address": {"name": "Test Customer", "line1": "1-1 Umeda",
    "city": "Osaka", "postal_code": "530-0001", "country": "JP"}}}'

Ask how it went:

  nats -s %[1]s request rondo.query.order.get '{"order_id": "1"}'

Ctrl-C stops everything and keeps the data.
`

// welcome writes once, so that no log line lands in the middle.
func (c *devCommand) welcome(w io.Writer, at endpoints) {
	const row = "  %-10s  %s\n"
	var text strings.Builder
	password := filepath.Join(string(c.Dir), "postgres", "password")
	fmt.Fprintf(&text, "\nRondo is ready, with its data in %s.\n\n", c.Dir)
	fmt.Fprintf(&text, row, "NATS", at.nats)
	fmt.Fprintf(&text, row, "PostgreSQL", at.postgres+" (user rondo, password in "+password+")")
	fmt.Fprintf(&text, row, "sandbox", at.sandbox+" (stands in for Stripe and the carrier)")
	for _, service := range at.services {
		fmt.Fprintf(&text, row, service.name, service.url+"/metrics")
	}
	fmt.Fprintf(&text, nextSteps, at.nats)
	fmt.Fprint(w, text.String())
}
