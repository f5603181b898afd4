package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/rondo-saga/rondo/outbox"
	"github.com/rondo-saga/rondo/saga"
)

var scenes = []scene{
	{"An account becomes active", "alpha", "eu", faults{}},
	{"The residency check fails, so the workspace is disabled again", "bravo", "us", faults{}},
	{"The vendor's reply is lost, and a lookup settles it", "charlie", "eu", faults{loseReplies: true}},
	{"The vendor refuses to disable, and an operator retries", "delta", "us", faults{locked: true}},
}

type scene struct {
	title, account, region string
	faults                 faults
}

// A tour plays the customer and the operator, and prints what happens.
type tour struct {
	out    io.Writer
	db     *pgxpool.Pool
	vendor *vendor
	stream jetstream.MessagesContext
}

// runTour runs the saga for as long as the scenes take.
func runTour(ctx context.Context, out io.Writer, db *pgxpool.Pool, nc *nats.Conn, v *vendor) error {
	ctx, stop := context.WithTimeout(ctx, time.Minute)
	defer stop()
	slog.SetLogLoggerLevel(slog.LevelError) // the faults are on purpose
	node, err := outbox.Open(ctx, outbox.Config{Namespace: "cloud", Service: "accounts", DB: db, NATS: nc})
	if err != nil {
		return err
	}
	stream, err := follow(ctx, nc)
	if err != nil {
		return err
	}
	defer stream.Stop()

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return serve(ctx, node, v) })
	group.Go(func() error {
		defer stop()
		for _, s := range scenes {
			if err := (tour{out, db, v, stream}).play(ctx, s); err != nil {
				return fmt.Errorf("account %s: %w", s.account, err)
			}
		}
		return nil
	})
	return group.Wait()
}

func follow(ctx context.Context, nc *nats.Conn) (jetstream.MessagesContext, error) {
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, err
	}
	consumer, err := js.OrderedConsumer(ctx, "CLOUD", jetstream.OrderedConsumerConfig{})
	if err != nil {
		return nil, err
	}
	return consumer.Messages()
}

func (t tour) play(ctx context.Context, s scene) error {
	fmt.Fprintln(t.out, s.title)
	t.vendor.setFaults(s.faults)
	if err := t.send(ctx, s.account, AccountRequested{Region: s.region}); err != nil {
		return err
	}
	for {
		e, err := t.next(ctx)
		if err != nil {
			return err
		}
		switch e.Type() {
		case ReviewOpened{}.EventType():
			t.show(e, true)
			if err := t.unlockAndRetry(ctx, e); err != nil {
				return err
			}
		case AccountActivated{}.EventType(), AccountRejected{}.EventType():
			t.show(e, true)
			fmt.Fprintln(t.out)
			return nil
		default:
			t.show(e, false)
		}
	}
}

func (t tour) unlockAndRetry(ctx context.Context, e event.Event) error {
	var review ReviewOpened
	if err := e.DataAs(&review); err != nil {
		return err
	}
	fmt.Fprintln(t.out, "  operator  has the vendor lift the lock, and decides to retry")
	t.vendor.setFaults(faults{})
	return t.send(ctx, e.Subject(), ReviewResolved{saga.Resolution{ReviewID: review.ReviewID, Decision: saga.Retry, Operator: "on-call"}})
}

func (t tour) send(ctx context.Context, account string, data saga.Event) error {
	e, err := outbox.NewEvent("/cloud/tour", account, data)
	if err != nil {
		return err
	}
	return pgx.BeginFunc(ctx, t.db, func(tx pgx.Tx) error { return outbox.Add(ctx, tx, e) })
}

func (t tour) next(ctx context.Context) (e event.Event, err error) {
	m, err := t.stream.Next(jetstream.NextContext(ctx))
	if err == nil {
		err = e.UnmarshalJSON(m.Data())
	}
	return e, err
}

// show prints an event. The requests that led to it are printed only once the
// saga is at rest, since until then it runs ahead of the stream's reader.
func (t tour) show(e event.Event, atRest bool) {
	if atRest {
		for _, request := range t.vendor.takeJournal() {
			fmt.Fprintln(t.out, "  vendor   ", request)
		}
	}
	fmt.Fprintf(t.out, "  event     %s %s %s\n", strings.TrimPrefix(e.Type(), "cloud.event."), e.Subject(), e.Data())
}
