package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/envelope"
	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/internal/sandbox"
)

// ErrNotSandbox means that a load might move real money or ship real parcels.
var ErrNotSandbox = errors.New("this Rondo does not run on the sandbox")

const (
	// ackLimit bounds the wait for the broker to store a message.
	ackLimit = 10 * time.Second
	// sandboxTracking begins each of the sandbox's tracking numbers.
	sandboxTracking = "SBX"
	source          = "/rondo-load"
)

// A Shop sends a catalog's stock and orders to Rondo. It listens until its connection closes.
type Shop struct {
	conn    *nats.Conn
	js      jetstream.JetStream
	catalog Catalog
	command operator.Command      // signs the stock, and so makes the load one entry in the audit log
	refusal atomic.Pointer[error] // the broker's first
}

// NewShop returns a shop on conn.
func NewShop(conn *nats.Conn, catalog Catalog) (_ *Shop, err error) {
	s := &Shop{conn: conn, catalog: catalog}
	s.js, err = jetstream.New(conn, jetstream.WithPublishAsyncTimeout(ackLimit),
		jetstream.WithPublishAsyncErrHandler(func(_ jetstream.JetStream, _ *nats.Msg, err error) {
			s.refusal.CompareAndSwap(nil, new(fmt.Errorf("the broker did not store a message: %w", err)))
		}))
	return s, err
}

// OpenShop returns a shop once its SKUs are stocked and the providers have proved
// to be the sandbox. It sends nothing unless every service of the saga answers.
func OpenShop(ctx context.Context, rondo *operator.Client, catalog Catalog, patience time.Duration) (*Shop, error) {
	if err := checkServices(ctx, rondo, catalog.Prefix); err != nil {
		return nil, err
	}
	shop, err := NewShop(rondo.Conn, catalog)
	if err != nil {
		return nil, err
	}
	shop.command = rondo.Command
	if err := shop.Stock(ctx, patience); err != nil {
		return nil, fmt.Errorf("stock its SKUs: %w", cmp.Or(shop.Err(), err))
	}
	err = shop.CheckSandbox(ctx, patience)
	return shop, cmp.Or(shop.Err(), err)
}

// checkServices asks each service about an id that it does not know, to see that it answers.
func checkServices(ctx context.Context, rondo *operator.Client, id string) error {
	if _, err := rondo.Order(ctx, id); operator.Unanswered(err) {
		return err
	}
	if _, err := rondo.Stock(ctx, id); operator.Unanswered(err) {
		return err
	}
	for _, step := range rondo.Steps(ctx, id) {
		if operator.Unanswered(step.Err) {
			return step.Err
		}
	}
	return nil
}

// Err reports the first message that the broker did not store.
func (s *Shop) Err() error {
	if err := s.refusal.Load(); err != nil {
		return *err
	}
	return nil
}

// Place asks for an order, without waiting for the broker.
func (s *Shop) Place(order events.Order) error {
	return s.Send(events.OrderRequested{Order: order})
}

// Send publishes any input, and does not wait for the broker.
func (s *Shop) Send(input events.Event) error {
	id := uuid.Must(uuid.NewV7()).String()
	body, err := json.Marshal(struct {
		SpecVersion string       `json:"specversion"`
		ID          string       `json:"id"`
		Source      string       `json:"source"`
		Type        string       `json:"type"`
		Data        events.Event `json:"data"`
	}{"1.0", id, source, input.EventType(), input})
	if err != nil {
		return err
	}
	return s.publish(input.EventType(), id, body)
}

// sendSigned is [Shop.Send] with the command on the envelope, which takes longer to write.
func (s *Shop) sendSigned(input events.Event) error {
	e, err := envelope.New(source, uuid.Must(uuid.NewV7()).String(), "", input)
	if err != nil {
		return err
	}
	s.command.Sign(&e)
	body, err := envelope.Marshal(e)
	if err != nil {
		return err
	}
	return s.publish(e.Type(), e.ID(), body)
}

func (s *Shop) publish(subject, id string, body []byte) error {
	if err := s.Err(); err != nil {
		return err
	}
	_, err := s.js.PublishAsync(subject, body, jetstream.WithMsgID(id), jetstream.WithStallWait(ackLimit))
	return err
}

// news is the little that a load reads of an event, so as to leave the CPU to Rondo.
type news struct {
	OrderID        string `json:"order_id"`
	SKU            string `json:"sku"`
	Reason         string `json:"reason"`
	FailedStep     string `json:"failed_step"`
	TrackingNumber string `json:"tracking_number"`
}

func (s *Shop) listen(kind events.Event, hear func(news)) (*nats.Subscription, error) {
	return s.conn.Subscribe(kind.EventType(), func(m *nats.Msg) {
		var e struct {
			Data news `json:"data"`
		}
		if json.Unmarshal(m.Data, &e) == nil {
			hear(e.Data)
		}
	})
}

// TellCompletions tells run of each order that completes, or that never will.
func (s *Shop) TellCompletions(run *Run) error {
	_, completed := s.listen(events.OrderCompleted{}, func(n news) { run.Complete(n.OrderID) })
	_, cancelled := s.listen(events.OrderCancelled{}, func(n news) { run.End(n.OrderID, "cancelled: "+n.Reason) })
	_, rejected := s.listen(events.OrderRejected{}, func(n news) { run.End(n.OrderID, "rejected: "+n.Reason) })
	return errors.Join(completed, cancelled, rejected)
}

// TellDispatches tells run what becomes of each parcel.
func (s *Shop) TellDispatches(run *Run) error {
	_, dispatched := s.listen(events.DeliveryDispatched{}, func(n news) { run.End(n.OrderID, Dispatched) })
	_, failed := s.listen(events.DispatchFailed{}, func(n news) { run.End(n.OrderID, "dispatch failed: "+n.Reason) })
	return errors.Join(dispatched, failed)
}

// Stock puts the catalog's SKUs on hand, and waits until Rondo has them.
func (s *Shop) Stock(ctx context.Context, patience time.Duration) error {
	missing, done := map[string]bool{}, make(chan struct{}, 1)
	for n := range s.catalog.SKUs {
		missing[s.catalog.SKU(n)] = true
	}
	changes, err := s.listen(events.StockChanged{}, func(n news) {
		if delete(missing, n.SKU); len(missing) == 0 {
			offer(done, struct{}{})
		}
	})
	if err != nil {
		return err
	}
	defer func() { _ = changes.Unsubscribe() }() // fails only on a closed connection
	for n := range s.catalog.SKUs {
		if err := s.sendSigned(events.StockCounted{SKU: s.catalog.SKU(n), OnHand: Stocked}); err != nil {
			return err
		}
	}
	_, err = receive(ctx, done, patience)
	return err
}

// CheckSandbox places an order that cannot complete anywhere. Stripe refuses its
// payment method, which only the sandbox has. The sandbox lets it get as far as
// a booking, whose tracking number shows who the carrier is, and then refuses
// the capture, so that the booking is cancelled.
func (s *Shop) CheckSandbox(ctx context.Context, patience time.Duration) error {
	order := s.catalog.Order(0)
	order.OrderID, order.Payment.Method = s.catalog.Prefix+"probe", sandbox.MethodCaptureFails

	scheduled, cancelled := make(chan news, 1), make(chan news, 1)
	for kind, heard := range map[events.Event]chan news{events.DeliveryScheduled{}: scheduled, events.OrderCancelled{}: cancelled} {
		listening, err := s.listen(kind, func(n news) {
			if n.OrderID == order.OrderID {
				offer(heard, n)
			}
		})
		if err != nil {
			return err
		}
		defer func() { _ = listening.Unsubscribe() }() // fails only on a closed connection
	}
	if err := s.Place(order); err != nil {
		return err
	}
	end, err := receive(ctx, cancelled, patience)
	if err != nil {
		return fmt.Errorf("order %s: %w", order.OrderID, err)
	}
	if end.FailedStep != "capture" {
		return fmt.Errorf("%w: order %s was cancelled as %q before its capture", ErrNotSandbox, order.OrderID, end.Reason)
	}
	booking, err := receive(ctx, scheduled, patience)
	if err == nil && !strings.HasPrefix(booking.TrackingNumber, sandboxTracking) {
		return fmt.Errorf("%w: another carrier booked order %s, which is now cancelled", ErrNotSandbox, order.OrderID)
	}
	return err
}

// offer drops a repeat rather than wait.
func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

func receive[T any](ctx context.Context, from <-chan T, patience time.Duration) (value T, err error) {
	select {
	case value = <-from:
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-time.After(patience):
		err = ErrStalled
	}
	return value, err
}
