package host

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo-saga/rondo/outbox"
)

const (
	streamName     = "RONDO"
	checkShopEvery = 2 * time.Second
)

// shopConsumer holds what the services say, and no input: neither the shop's own nor an operator's.
var shopConsumer = jetstream.ConsumerConfig{
	Durable:     "shop",
	Description: "Rondo's events, for the shop",
	AckPolicy:   jetstream.AckExplicitPolicy,
	FilterSubjects: []string{
		"rondo.event.order.>", "rondo.event.inventory.>", "rondo.event.payment.>", "rondo.event.delivery.>", "rondo.event.notification.>",
	},
}

// WithShopConsumer makes a service also keep the shop's durable consumer in
// being, so that the shop needs no right to create one. A new one reads the
// stream from its start, so it misses nothing by coming late.
func WithShopConsumer(service Service) Service {
	run := service.Run
	service.Run = func(ctx context.Context, node *outbox.Node) error {
		js, err := jetstream.New(node.Config().NATS)
		if err != nil {
			return err
		}
		var keeping sync.WaitGroup
		defer keeping.Wait()
		ctx, stop := context.WithCancel(ctx)
		defer stop()

		failing := false
		ensure := func() {
			err := ensureShopConsumer(ctx, js)
			if err != nil && !failing && ctx.Err() == nil {
				node.Config().Logger.Warn("waiting to check the shop's consumer", "error", err)
			}
			failing = err != nil
		}
		ensure() // before the service says that it is ready
		keeping.Go(func() {
			for {
				select {
				case <-ctx.Done():
					return
				case <-time.After(checkShopEvery):
					ensure()
				}
			}
		})
		return run(ctx, node)
	}
	return service
}

// ensureShopConsumer leaves one that exists as its operator has set it.
func ensureShopConsumer(ctx context.Context, js jetstream.JetStream) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	_, err := js.Consumer(ctx, streamName, shopConsumer.Durable)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		_, err = js.CreateConsumer(ctx, streamName, shopConsumer)
	}
	return err
}
