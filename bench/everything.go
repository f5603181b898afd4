//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/catalog"
	"github.com/rondo-saga/rondo/internal/load"
)

const (
	console      = "console"
	notification = "notification"

	rowEverything = "Orders/s, with console, notification and gateway"
)

// everything runs the optional services beside the saga, and gives each order an address to mail to.
// No order waits for them, so it also says how much of their work was left when the last one ended.
func everything(ctx context.Context, l *lab, s subject) (figures []figure, _ error) {
	optional := []string{console, notification, gateway}
	err := l.try(ctx, s, setup{optional: optional}, func(ctx context.Context, t *trial) error {
		place := t.place
		t.place = func(order events.Order) error {
			order.Customer.Email = "customer@example.com"
			return place(order)
		}
		var mails atomic.Int64
		if _, err := t.conn.Subscribe(events.MailSent{}.EventType(), func(*nats.Msg) { mails.Add(1) }); err != nil {
			return err
		}
		w, err := t.measure(ctx, load.Pace{InFlight: cmp.Or(l.InFlight, s.inFlight)}, l.Window)
		if err != nil {
			return err
		}
		orders := float64(len(t.run.Timings()))
		figures = []figure{{rowEverything, w.rate()}, {"· mails sent per order by the end, of 2", float64(mails.Load()) / orders}}
		for i, name := range optional {
			unread, err := t.unreadBy(ctx, name)
			peak, failed := t.services[len(services)+i].peakMB()
			if err = errors.Join(err, failed); err != nil {
				return err
			}
			figures = append(figures,
				figure{"· " + name + ": CPU per order, ms", w.services[len(services)+i].Seconds() * 1000 / w.orders},
				figure{"· " + name + ": events unread per order by the end", unread / orders},
				figure{"· " + name + ": peak memory, MB", peak})
		}
		return nil
	})
	return figures, err
}

func (t *trial) unreadBy(ctx context.Context, service string) (float64, error) {
	js, err := jetstream.New(t.conn)
	if err != nil {
		return 0, err
	}
	consumer, err := js.Consumer(ctx, catalog.Stream, service)
	if err != nil {
		return 0, err
	}
	return float64(consumer.CachedInfo().NumPending), nil
}
