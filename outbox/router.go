package outbox

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"

	"github.com/rondo-saga/rondo/internal/envelope"
)

// consume runs a Watermill router from the subscriber to the committer until
// ctx ends and the subscriber has drained.
func (n *Node) consume(ctx context.Context, r *reader) error {
	// Every failure is logged where it is understood, so the router has nothing to add.
	router, err := message.NewRouter(message.RouterConfig{}, watermill.NopLogger{})
	if err != nil {
		return fmt.Errorf("outbox: %w", err)
	}
	poison, err := middleware.PoisonQueueWithFilter(deadLetterQueue{n}, "dead letters", func(err error) bool { return !isOutage(err) })
	if err != nil {
		return fmt.Errorf("outbox: %w", err)
	}
	router.AddMiddleware(poison, middleware.Recoverer)

	sub := &subscriber{node: n, subjects: r.filters(), stop: ctx.Done()}
	router.AddConsumerHandler(n.cfg.Service, n.streamName(), sub, func(m *message.Message) error {
		d := deliveryOf(m)
		err := d.decode(r)
		switch {
		case err != nil && !r.reports(d.subject):
			return nil
		case err != nil || d.entry.message.Data == nil:
			return err
		}
		return <-d.entry.done
	})
	// The router ends by itself when the subscriber closes its channel.
	return router.Run(context.WithoutCancel(ctx))
}

// decode fills the delivery's place in the queue, or gives the place up.
func (d *delivery) decode(r *reader) (err error) {
	defer d.entry.filled.Done()
	d.entry.message, err = d.read(r)
	return err
}

// read returns the zero Message for one that is not for this service.
func (d *delivery) read(r *reader) (_ Message, err error) {
	if d.event, err = envelope.Parse(d.subject, d.header, d.body); err != nil {
		return Message{}, err
	}
	key, data, err := r.decode(d.event)
	if err != nil || data == nil {
		return Message{}, err
	}
	if d.inbox, err = inboxRowOf(d.event); err != nil {
		return Message{}, err
	}
	d.remembered = slices.Contains(r.subjects.Remembers, d.subject)
	return Message{Key: key, Data: data, Cause: causeOf(d.event), from: d}, nil
}

// deadLetterQueue is the Watermill Publisher behind the poison queue.
type deadLetterQueue struct{ node *Node }

func (q deadLetterQueue) Publish(_ string, messages ...*message.Message) error {
	for _, m := range messages {
		d := deliveryOf(m)
		e := q.node.reserve()
		e.message = Message{Key: d.entry.message.Key, Cause: causeOf(d.event), from: d}
		e.fault = errors.New(m.Metadata.Get(middleware.ReasonForPoisonedKey))
		e.filled.Done()
		if err := <-e.done; err != nil {
			q.node.log.Error("cannot store a dead letter; the message will come again", "subject", d.subject, "error", err)
			return err
		}
	}
	return nil
}

func (deadLetterQueue) Close() error { return nil }
