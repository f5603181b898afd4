package cli

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nats.go/micro"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/envelope"
)

// A shop talks to Rondo from outside: it sends inputs, hears events and asks queries.
type shop struct {
	conn   *nats.Conn
	stream jetstream.JetStream
	heard  *nats.Subscription
	seen   map[[2]string]bool // by source and id
}

func openShop(natsURL string) (*shop, error) {
	conn, err := nats.Connect(natsURL, nats.Name("rondo-cli"))
	if err != nil {
		return nil, err
	}
	s := &shop{conn: conn, seen: map[[2]string]bool{}}
	if s.stream, err = jetstream.New(conn); err == nil {
		s.heard, err = conn.SubscribeSync("rondo.event.>")
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return s, nil
}

func (s *shop) close() {
	s.conn.Close()
}

// send returns once the stream has stored the input.
func (s *shop) send(ctx context.Context, input events.Keyed) error {
	e, err := envelope.New("/rondo-cli", uuid.NewString(), input.Key(), input)
	if err != nil {
		return err
	}
	body, err := envelope.Marshal(e)
	if err != nil {
		return err
	}
	_, err = s.stream.Publish(ctx, input.EventType(), body)
	return err
}

// next waits for the next event, the shop's own included, and skips repeats.
func (s *shop) next(ctx context.Context) (events.Event, error) {
	for {
		message, err := s.heard.NextMsgWithContext(ctx)
		if err != nil {
			return nil, err
		}
		e, err := envelope.Parse(message.Subject, message.Header, message.Data)
		if err != nil {
			return nil, err
		}
		if id := [2]string{e.Source(), e.ID()}; !s.seen[id] {
			s.seen[id] = true
			return events.Decode(e.Type(), e.Data())
		}
	}
}

func ask[Reply, Query any](ctx context.Context, s *shop, subject string, query Query) (reply Reply, err error) {
	body, err := json.Marshal(query)
	if err != nil {
		return reply, err
	}
	message, err := s.conn.RequestWithContext(ctx, subject, body)
	if err != nil {
		return reply, fmt.Errorf("%s: %w", subject, err)
	}
	if code := message.Header.Get(micro.ErrorCodeHeader); code != "" {
		return reply, fmt.Errorf("%s: %s %s", subject, code, message.Header.Get(micro.ErrorHeader))
	}
	err = json.Unmarshal(message.Data, &reply)
	return reply, err
}
