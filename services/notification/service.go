package notification

import (
	"context"
	"embed"
	"math"
	"net/mail"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/rondo-saga/rondo/internal/query"
	"github.com/rondo-saga/rondo/outbox"
	"github.com/rondo-saga/rondo/saga"
	"github.com/rondo-saga/rondo/services/internal/wire"
)

//go:embed migrations/*.sql
var migrations embed.FS

var notices = saga.NewTable[notice]("notices", "order_id")

// Config says what mail is sent, and how. Only Calls has defaults.
type Config struct {
	Server Server
	From   *mail.Address
	// Installation keeps the Message-IDs of two shops with the same order ids apart.
	Installation string
	Templates    *Templates
	Policy       Policy
	// Calls paces the tries. Its Attempts has no effect: the policy says when to give up.
	Calls saga.Limits
}

// Run runs the service on node until ctx ends.
func Run(ctx context.Context, node *outbox.Node, cfg Config) error {
	queries, err := query.Serve(node)
	if err != nil {
		return err
	}
	cfg.Calls.Attempts = math.MaxInt // so no review opens
	rules := Rules(cfg.Policy)
	return saga.Run(ctx, node, saga.Participant[Book]{
		Rules: rules, Decode: decode, Store: notices, Migrations: migrations, Provider: mailer{cfg}, Limits: cfg.Calls,
		// The saga's own services hear each of these too, and report one that cannot be read.
		Overhears: rules.Hears, Unhurried: rules.Hears,
	}, queries)
}

func decode(e event.Event) (string, saga.Event, error) {
	key, data, err := wire.Decode(e)
	if err != nil {
		return "", nil, err
	}
	return key, news{data, e.Time()}, nil
}
