// Package subscriber keeps a service's durable consumers, pulls their messages,
// and acknowledges each when it has been handled.
package subscriber

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/rondo-saga/rondo/internal/pull"
	"github.com/rondo-saga/rondo/internal/retry"
	"github.com/rondo-saga/rondo/outbox/internal/broker"
	"github.com/rondo-saga/rondo/outbox/internal/owner"
)

// A Consumer is a durable consumer that a service's replicas share.
type Consumer struct {
	Name     string
	Subjects []string
	// Room, if set, returns how many more messages to take. It is asked again when that many have come.
	Room func(context.Context) (int, error)
	// Exempt names subjects whose messages take no room.
	Exempt []string
}

// A Handler is given a consumer's messages one at a time, in order, and must not wait for their
// outcome. The function that it returns does that, on a goroutine of its own. If that
// returns nil the message is acknowledged, and otherwise it comes again.
type Handler func(*Message) (await func() error)

// A Subscriber reads one service's consumers on one replica.
type Subscriber struct {
	Stream         *broker.Stream
	Owner          *owner.Owner
	Log            *slog.Logger
	RedeliverAfter time.Duration

	running      atomic.Bool
	notConsuming atomic.Int32 // how many consumers are not being read
}

// IsConsuming reports whether Run is reading all its consumers.
func (s *Subscriber) IsConsuming() bool { return s.running.Load() && s.notConsuming.Load() == 0 }

// Claim sets a consumer up without reading it, and fails if it is another's. It waits out an outage until ctx ends.
func (s *Subscriber) Claim(ctx context.Context, c Consumer) error {
	for pause := retry.NewPause(s.Log, "waiting for the consumer"); ; {
		_, _, err := s.ensure(ctx, c)
		if err == nil || owner.IsTaken(err) {
			return err
		}
		if !pause.Wait(ctx, err) {
			return nil // told to stop
		}
	}
}

// Run reads the consumers until ctx ends, and returns when every message has had its outcome.
// If a consumer turns out to be another's, it calls halt, which must end ctx.
func (s *Subscriber) Run(ctx context.Context, halt func(error), consumers []Consumer, handle Handler) {
	s.notConsuming.Store(int32(len(consumers)))
	s.running.Store(true)
	var running sync.WaitGroup
	for _, c := range consumers {
		f := newFeed(ctx, c, handle, halt)
		running.Go(func() { s.acknowledge(ctx, f.acks) })
		running.Go(func() {
			retry.KeepUp(ctx, s.Log, "waiting for the consumer", func(ctx context.Context) error { return s.pull(ctx, f) })
			f.inHand.Wait()
			close(f.acks)
		})
	}
	<-ctx.Done()
	s.running.Store(false)
	running.Wait()
}

// ensure creates a durable consumer that the service's replicas share, or brings
// it up to date, unless it is another database's. A new one reads the stream from its start.
func (s *Subscriber) ensure(ctx context.Context, c Consumer) (jetstream.Stream, jetstream.Consumer, error) {
	stream, err := s.Stream.Ensure(ctx)
	if err != nil {
		return nil, nil, err
	}
	save := stream.UpdateConsumer
	consumer, err := stream.Consumer(ctx, c.Name)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		save = stream.CreateConsumer // which fails if another database's replica is faster
	} else if err != nil {
		return nil, nil, fmt.Errorf("consumer %s: %w", c.Name, err)
	}
	labels, err := s.Owner.LabelsFor(ctx, stream, consumer)
	if err != nil {
		return nil, nil, err
	}
	if consumer != nil {
		broker.LabelGain(labels, consumer.CachedInfo(), c.Subjects)
	}
	consumer, err = save(ctx, jetstream.ConsumerConfig{
		Metadata:       labels,
		Durable:        c.Name,
		FilterSubjects: c.Subjects,
		AckPolicy:      jetstream.AckExplicitPolicy,
		AckWait:        s.RedeliverAfter,
		// Each replica bounds what it holds. A shared bound would let a frozen one stop the rest.
		MaxAckPending: -1,
	})
	if err != nil {
		return nil, nil, fmt.Errorf("consumer %s: %w", c.Name, err)
	}
	return stream, consumer, nil
}

// pull consumes until ctx ends, or the consumer or the connection is lost.
func (s *Subscriber) pull(ctx context.Context, f *feed) error {
	stream, consumer, err := s.ensure(ctx, f.Consumer)
	if owner.IsTaken(err) {
		f.halt(err)
	}
	if err != nil {
		return err
	}
	// After a restart, the broker's reply to a create gives another time than its info does.
	first, err := consumer.Info(ctx)
	if err != nil {
		return err
	}
	messages, err := pull.Open(s.Stream.Conn, s.Stream.Name(), f.Name)
	if err != nil {
		return err
	}
	defer func() {
		// What was pulled is handled now, or it would sit out the ack wait.
		for _, m := range messages.Close() {
			f.deliver(m, stream, first.Created)
		}
	}()

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.watch(ctx, consumer, first) })
	group.Go(func() error {
		for {
			m, err := messages.Next(ctx)
			if err != nil {
				return err
			}
			f.deliver(m, stream, first.Created)
			messages.Skimming = f.exemptInARow >= skimFrom
		}
	})
	return group.Wait()
}

// watch counts the consumer as being read until ctx ends, or the consumer is no longer the same.
func (s *Subscriber) watch(ctx context.Context, consumer jetstream.Consumer, first *jetstream.ConsumerInfo) error {
	s.notConsuming.Add(-1)
	defer s.notConsuming.Add(1)
	for {
		if err := retry.Sleep(ctx, broker.CheckEvery); err != nil {
			return err
		}
		info, err := consumer.Info(ctx)
		if err != nil {
			return err
		}
		if !info.Created.Equal(first.Created) {
			return jetstream.ErrConsumerDeleted
		}
		// An older replica puts its own subjects back as it starts, and may be gone soon after.
		for _, subject := range first.Config.FilterSubjects {
			if !slices.Contains(info.Config.FilterSubjects, subject) {
				return fmt.Errorf("consumer %s has lost the subject %s", first.Name, subject)
			}
		}
		if !s.Owner.Owns(info) {
			return fmt.Errorf("consumer %s was set up again by an older replica, or by another database's", first.Name)
		}
	}
}
