package outbox

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

func (n *Node) streamName() string { return strings.ToUpper(n.cfg.Namespace) }

// ensureStream creates the stream if it is missing. One that exists is left as
// its operator has set it.
func (n *Node) ensureStream(ctx context.Context) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, brokerTimeout)
	defer cancel()
	stream, err := n.js.Stream(ctx, n.streamName())
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		// There is no size limit on a message: one that is too large must arrive to become a dead letter.
		stream, err = n.js.CreateStream(ctx, jetstream.StreamConfig{
			Name:     n.streamName(),
			Subjects: []string{n.cfg.Namespace + ".event.>"},
			Storage:  jetstream.FileStorage,
			MaxAge:   n.cfg.Retention.Stream,
			MaxBytes: n.cfg.Retention.StreamBytes,
			Discard:  jetstream.DiscardNew,
		})
	}
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", n.streamName(), err)
	}
	return stream, nil
}

// ensureConsumer creates a durable consumer that the service's replicas
// share, or brings it up to date. A new one reads the stream from its start.
func (n *Node) ensureConsumer(ctx context.Context, name string, subjects []string) (jetstream.Consumer, error) {
	if _, err := n.ensureStream(ctx); err != nil {
		return nil, err
	}
	consumer, err := n.js.CreateOrUpdateConsumer(ctx, n.streamName(), jetstream.ConsumerConfig{
		Durable:        name,
		FilterSubjects: subjects,
		AckPolicy:      jetstream.AckExplicitPolicy,
		AckWait:        n.cfg.RedeliverAfter,
		// Each replica bounds what it holds. A shared bound would let a frozen one stop the rest.
		MaxAckPending: -1,
	})
	if err != nil {
		return nil, fmt.Errorf("consumer %s: %w", name, err)
	}
	return consumer, nil
}
