package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/envelope"
	"github.com/rondo-saga/rondo/internal/query"
)

const (
	streamName = "RONDO"
	// cliSource is the CloudEvents source of the inputs that a command makes.
	cliSource = "/rondo-cli"

	// answerLimit bounds each wait for the broker or a service. It outlasts a
	// service's own limit on a query, so that its reason can arrive.
	answerLimit   = 4 * time.Second
	reconnectWait = 500 * time.Millisecond
)

var errNotFound = query.ErrNotFound

// clientSettings are the flags of every command that talks to a running Rondo.
type clientSettings struct{ brokerSettings }

// A client talks to Rondo from outside, as a shop does.
type client struct {
	conn *nats.Conn
	js   jetstream.JetStream
}

// connect fails within seconds unless a broker answers and has Rondo's stream.
// Once connected, the client outlasts any outage.
func (s clientSettings) connect(ctx context.Context) (*client, error) {
	urls, options, err := s.access()
	if err != nil {
		return nil, err
	}
	conn, err := nats.Connect(urls, append(options,
		nats.Name("rondo-cli"), nats.MaxReconnects(-1), nats.ReconnectWait(reconnectWait),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // the call that it fails reports it
	)...)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, nats.ErrSecureConnWanted) {
		return nil, fmt.Errorf("the broker at %s has not proved its name (%w); check --nats-ca (RONDO_NATS_CA)", s.NATSURL.hosts(), err)
	}
	if errors.Is(err, nats.ErrAuthorization) {
		return nil, fmt.Errorf("the broker at %s refused the user or password in --nats-url (RONDO_NATS_URL) or --nats-password (RONDO_NATS_PASSWORD)", s.NATSURL.hosts())
	}
	if err != nil {
		return nil, fmt.Errorf("no broker answers at %s (%w); start Rondo with `docker compose up` or `rondo dev`, or set --nats-url (RONDO_NATS_URL)", s.NATSURL.hosts(), err)
	}
	c := &client{conn: conn}
	if c.js, err = jetstream.New(conn); err == nil {
		_, err = c.stream(ctx)
	}
	switch {
	case err == nil:
		return c, nil
	case errors.Is(err, jetstream.ErrStreamNotFound):
		err = fmt.Errorf("the broker at %s has no Rondo behind it: there is no stream %s, which the first service to start creates", s.NATSURL.hosts(), streamName)
	case errors.Is(err, nats.ErrNoResponders), errors.Is(err, jetstream.ErrJetStreamNotEnabled), errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		err = fmt.Errorf("the broker at %s has no Rondo behind it: JetStream is turned off", s.NATSURL.hosts())
	default:
		err = fmt.Errorf("the broker at %s does not show the stream %s: %w", s.NATSURL.hosts(), streamName, c.explain(err))
	}
	conn.Close()
	return nil, err
}

func (c *client) close() {
	c.conn.Close()
}

// explain names the cause of a timeout. The broker reports a refusal to the connection, and not to the call.
func (c *client) explain(err error) error {
	if last := c.conn.LastError(); errors.Is(last, nats.ErrPermissionViolation) {
		return last
	}
	return err
}

func (c *client) stream(ctx context.Context) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	return c.js.Stream(ctx, streamName)
}

// send gives an input a new id, and returns once the broker has stored it.
func (c *client) send(ctx context.Context, input events.Keyed) error {
	e, err := envelope.New(cliSource, uuid.NewString(), input.Key(), input)
	if err != nil {
		return err
	}
	return c.publish(ctx, e)
}

// publish waits for the broker's acknowledgement.
func (c *client) publish(ctx context.Context, e event.Event) error {
	message, err := natsMessage(e)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	if _, err := c.js.PublishMsg(ctx, message); err != nil {
		return fmt.Errorf("the broker did not acknowledge the message: %w", c.explain(err))
	}
	return nil
}

func natsMessage(e event.Event) (*nats.Msg, error) {
	body, err := envelope.Marshal(e)
	if err != nil {
		return nil, err
	}
	id, err := envelope.MessageID(e)
	if err != nil {
		return nil, err
	}
	return &nats.Msg{Subject: e.Type(), Header: nats.Header{jetstream.MsgIDHeader: {id}}, Data: body}, nil
}

// ask puts a query to a service. Its error is errNotFound if the service knows no such thing.
func ask[Reply, Query any](ctx context.Context, c *client, subject string, request Query) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	return query.Ask[Reply](ctx, c.conn, subject, request)
}
