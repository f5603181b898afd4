package chaos

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/envelope"
	"github.com/rondo-saga/rondo/internal/sandbox"
)

// A shop sends each input until it has seen an answer, and never after that.
type shop struct {
	sys *system

	mu       sync.Mutex
	answered map[string]bool      // by input id
	outcomes map[string][]outcome // by order id, without repeats

	// The last message that was read.
	seq      uint64
	storedAt time.Time
}

// An outcome is an OrderCompleted or OrderCancelled.
type outcome struct {
	eventID string
	status  events.Status
	held    string // what the providers still held when OrderCancelled was first seen
}

func newShop(sys *system) *shop {
	return &shop{sys: sys, answered: map[string]bool{}, outcomes: map[string][]outcome{}}
}

// send sends each input when now has reached it, and returns once all have been answered.
func (s *shop) send(ctx context.Context, inputs []*input, now func() time.Duration) error {
	var open []*input
	for len(inputs)+len(open) > 0 {
		for len(inputs) > 0 && now() >= inputs[0].at {
			open, inputs = append(open, inputs[0]), inputs[1:]
		}
		s.mu.Lock()
		open = slices.DeleteFunc(open, func(in *input) bool { return s.answered[in.id] })
		s.mu.Unlock()
		for _, in := range open {
			if time.Now().After(in.resendAt) && s.sys.js.Conn().IsConnected() {
				if err := s.publish(ctx, in); err != nil {
					return err
				}
			}
		}
		if !sleep(ctx, 25*time.Millisecond) {
			return ctx.Err()
		}
	}
	return nil
}

func (s *shop) publish(ctx context.Context, in *input) error {
	if p := in.order; in.event == nil {
		order := p.Order
		if p.checkout {
			intent, err := s.sys.sandbox.Checkout(ctx, sandbox.Checkout{OrderID: p.OrderID, Amount: p.Total, Currency: p.Currency})
			if err != nil {
				return err
			}
			order.Payment = events.Payment{Intent: intent}
		}
		in.event = events.OrderRequested{Order: order}
	}
	e, err := envelope.New("/shop", in.id, "", in.event)
	if err != nil {
		return err
	}
	body, err := envelope.Marshal(e)
	if err != nil {
		return err
	}
	in.resendAt = time.Now().Add(4 * time.Second << min(in.sends, 2))
	in.sends++
	// With no Nats-Msg-Id, every repeat reaches Rondo. One that fails is like one that is lost.
	_ = s.sys.js.Conn().Publish(e.Type(), body)
	return nil
}

// listen reads the answers from the stream until ctx ends.
func (s *shop) listen(ctx context.Context) error {
	for sleep(ctx, 100*time.Millisecond) {
		reconnects := s.sys.js.Conn().Stats().Reconnects
		consumer, err := s.resume(ctx)
		for read := uint64(0); err == nil && ctx.Err() == nil && reconnects == s.sys.js.Conn().Stats().Reconnects; {
			read, err = s.fetch(ctx, consumer, read)
		}
		if _, ok := errors.AsType[unreadableError](err); ok && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

// An unreadableError is a failure that no fault explains.
type unreadableError struct{ error }

// resume reads on from the last message, or from the start if the broker has lost it.
func (s *shop) resume(ctx context.Context) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	stream, err := s.sys.js.Stream(ctx, streamName)
	if err != nil {
		return nil, err
	}
	if s.seq > 0 {
		last, err := stream.GetMsg(ctx, s.seq)
		if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && !last.Time.Equal(s.storedAt) {
			s.seq = 0
		} else if err != nil {
			return nil, err
		}
	}
	return stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		FilterSubjects: []string{"rondo.event.order.>", events.StockChanged{}.EventType()},
		DeliverPolicy:  jetstream.DeliverByStartSequencePolicy, OptStartSeq: s.seq + 1,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, InactiveThreshold: 30 * time.Second,
	})
}

// fetch takes one batch, and returns how many messages the consumer has given in all.
func (s *shop) fetch(ctx context.Context, consumer jetstream.Consumer, read uint64) (uint64, error) {
	batch, err := consumer.Fetch(1000, jetstream.FetchMaxWait(500*time.Millisecond))
	if err != nil {
		return read, err
	}
	before := read
	for m := range batch.Messages() {
		place, err := m.Metadata()
		if read++; err != nil || place.Sequence.Consumer != read {
			return read, errMissed
		}
		if err := s.hear(ctx, m.Subject(), m.Headers(), m.Data()); err != nil {
			return read, unreadableError{err}
		}
		s.seq, s.storedAt = place.Sequence.Stream, place.Timestamp
	}
	if read == before { // a gap at the end shows in no later message
		if info, err := consumer.Info(ctx); err != nil || info.Delivered.Consumer != read {
			return read, errMissed
		}
	}
	return read, batch.Error()
}

var errMissed = errors.New("a message was missed")

func (s *shop) hear(ctx context.Context, subject string, header nats.Header, body []byte) error {
	e, err := envelope.Parse(subject, header, body)
	if err != nil {
		return err
	}
	orderID, answers := e.Subject(), envelope.Extension(e, envelope.CausationID)
	end := outcome{eventID: e.ID()}
	switch subject {
	case events.OrderCompleted{}.EventType():
		end.status = events.StatusCompleted
	case events.OrderCancelled{}.EventType():
		// A cancellation of an order that has failed is a repeat, and gets no other answer.
		end.status = events.StatusCancelled
	}
	s.mu.Lock()
	news := end.status != "" && !slices.ContainsFunc(s.outcomes[orderID], func(o outcome) bool { return o.eventID == end.eventID })
	s.mu.Unlock()
	if news && end.status == events.StatusCancelled && !strings.Contains(string(e.Data()), events.ReasonUnknownOrder) {
		record, err := s.sys.sandbox.Record(ctx, orderID)
		if err != nil {
			return err
		}
		end.held = held(record)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.answered[answers] = true
	if end.status == events.StatusCancelled {
		s.answered["cancel-"+orderID] = true
	}
	if news {
		s.outcomes[orderID] = append(s.outcomes[orderID], end)
	}
	return nil
}

func (s *shop) ended() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.outcomes)
}

// heard returns a copy of what the shop knows.
func (s *shop) heard() (answered map[string]bool, outcomes map[string][]outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.answered), maps.Clone(s.outcomes)
}
