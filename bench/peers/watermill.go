package peers

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/ThreeDotsLabs/watermill"
	wmnats "github.com/ThreeDotsLabs/watermill-nats/v2/pkg/nats"
	wmsql "github.com/ThreeDotsLabs/watermill-sql/v4/pkg/sql"
	"github.com/ThreeDotsLabs/watermill/components/forwarder"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"
)

// WatermillRequests is the subject on which Watermill takes orders.
const WatermillRequests = "orders.requested"

// A reaction takes a step on hearing one topic, and tells the next.
type reaction struct {
	hears string
	first step // a call that leaves nothing to record
	step  step
	tells string // empty if nobody would listen
}

// Each event carries the whole order, so that no handler reads its database.
var reactions = []reaction{
	{hears: WatermillRequests, step: create, tells: "orders.created"},
	{hears: "orders.created", step: reserve, tells: "orders.reserved"},
	{hears: "orders.reserved", first: prepare, step: authorize, tells: "orders.authorized"},
	{hears: "orders.authorized", step: book, tells: "orders.booked"},
	{hears: "orders.booked", step: capture, tells: "orders.captured"},
	{hears: "orders.captured", step: complete, tells: "orders.completed"},
	{hears: "orders.completed", step: commit},
	{hears: "orders.completed", step: dispatch},
}

// runWatermill runs one service of Watermill's outbox recipe: a handler writes
// its event with watermill-sql in its own transaction, the forwarder moves it to
// JetStream, and watermill-nats delivers it. The broker drops what the forwarder
// repeats, and a step that is delivered twice takes effect once.
//
// Against the defaults, it polls far more often than each second, subscribes
// many times over, since each subscriber handles one message at a time, does not
// wait for the broker to confirm an acknowledgement, and creates the stream once,
// where AutoProvision would ask for it at each publish.
func runWatermill(ctx context.Context, w *worker, c *Command) error {
	logger := watermill.NewSlogLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))
	conn, err := connect(c.NATS)
	if err != nil {
		return err
	}
	router, err := message.NewRouter(message.RouterConfig{}, logger)
	if err != nil {
		return err
	}

	outbox, err := wmsql.NewSubscriber(wmsql.BeginnerFromPgx(w.databases[c.Service]), wmsql.SubscriberConfig{
		SchemaAdapter:    wmsql.DefaultPostgreSQLSchema{SubscribeBatchSize: c.Batch},
		OffsetsAdapter:   wmsql.DefaultPostgreSQLOffsetsAdapter{},
		PollInterval:     c.Poll,
		InitializeSchema: true,
	}, logger)
	if err != nil {
		return err
	}
	broker, err := wmnats.NewPublisherWithNatsConn(conn, wmnats.PublisherPublishConfig{
		Marshaler:         &wmnats.NATSMarshaler{},
		SubjectCalculator: wmnats.DefaultSubjectCalculator,
		JetStream:         wmnats.JetStreamConfig{TrackMsgId: true},
	}, logger)
	if err != nil {
		return err
	}
	if _, err := forwarder.NewForwarder(outbox, broker, logger, forwarder.Config{Router: router}); err != nil {
		return err
	}

	for _, r := range reactions {
		if r.step.service != c.Service {
			continue
		}
		subscribers := int(c.Pool)
		if r.step.call != nil {
			subscribers = c.Handlers
		}
		topic, err := wmnats.NewSubscriberWithNatsConn(conn, wmnats.SubscriberSubscriptionConfig{
			QueueGroupPrefix: r.step.name,
			SubscribersCount: subscribers,
			JetStream: wmnats.JetStreamConfig{
				DurablePrefix: r.step.name, AckAsync: true,
				SubscribeOptions: []nats.SubOpt{nats.ManualAck(), nats.AckExplicit()},
			},
		}, logger)
		if err != nil {
			return err
		}
		router.AddConsumerHandler(r.step.name, r.hears, topic, func(m *message.Message) error {
			return w.react(m.Context(), r, m.Payload, logger)
		})
	}

	go func() {
		<-router.Running()
		fmt.Println("ready")
	}()
	return router.Run(ctx)
}

func connect(url string) (*nats.Conn, error) {
	conn, err := nats.Connect(url)
	if err != nil {
		return nil, err
	}
	js, err := conn.JetStream()
	if err == nil {
		_, err = js.AddStream(&nats.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.>"}, Storage: nats.FileStorage})
	}
	return conn, err
}

func (w *worker) react(ctx context.Context, r reaction, payload []byte, logger watermill.LoggerAdapter) error {
	o := new(order)
	if err := json.Unmarshal(payload, o); err != nil {
		return err
	}
	if r.tells == "" {
		return w.do(ctx, r.step, o)
	}
	for _, s := range []step{r.first, r.step} {
		if err := w.call(ctx, s, o); err != nil {
			return err
		}
	}
	event, err := json.Marshal(o)
	if err != nil {
		return err
	}
	err = pgx.BeginFunc(ctx, w.databases[r.step.service], func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, r.step.sql, r.step.arguments(o)...); err != nil {
			return err
		}
		outbox, err := wmsql.NewPublisher(wmsql.TxFromPgx(tx), wmsql.PublisherConfig{SchemaAdapter: wmsql.DefaultPostgreSQLSchema{}}, logger)
		if err != nil {
			return err
		}
		return forwarder.NewPublisher(outbox, forwarder.PublisherConfig{}).Publish(r.tells, message.NewMessage(watermill.NewUUID(), event))
	})
	if err == nil {
		announce(r.step, o)
	}
	return err
}
