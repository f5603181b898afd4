package chaos

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/envelope"
	"github.com/rondo-saga/rondo/internal/sandbox"
)

// A shop sends each input until it has seen an answer, and never after that.
type shop struct {
	sys    *system
	orders map[string]*purchase // by id
	feed   feed

	group                  *errgroup.Group // runs the stories and the posts to the gateway
	storiesLeft, postsOpen atomic.Int64
	placing                atomic.Int64 // how many orders it places in all

	mu sync.Mutex
	hearing

	// The last message that was read.
	seq      uint64
	storedAt time.Time
	readTo   atomic.Int64 // storedAt for other goroutines, in Unix nanoseconds
}

// A hearing is what the shop has read in the stream.
type hearing struct {
	answered      map[string]bool           // by input id
	outcomes      map[string][]outcome      // by order id, without repeats
	cancellations map[string][]time.Time    // by order id: when the stream stored each copy
	moved         map[string]moved          // by order id
	eventTypes    map[string]string         // of all Rondo's events, by id
	news          map[string][]events.Event // about the orders that have a story, by order id, without repeats
	announced     map[string][]announcement // the mails, by order id, without repeats
}

// moved holds the amounts of an order's PaymentCaptured and PaymentRefunded, or 0.
type moved struct{ captured, refunded int64 }

// An outcome is an OrderCompleted or OrderCancelled.
type outcome struct {
	eventID string
	status  events.Status
	at      time.Time // when it was first heard
	held    string    // what the providers still held when OrderCancelled was first seen
}

func newShop(sys *system, t *trade) *shop {
	s := &shop{sys: sys, orders: map[string]*purchase{}, feed: feed{copies: map[string]int{}}, hearing: hearing{
		answered: map[string]bool{}, outcomes: map[string][]outcome{}, cancellations: map[string][]time.Time{}, moved: map[string]moved{},
		eventTypes: map[string]string{}, news: map[string][]events.Event{}, announced: map[string][]announcement{},
	}}
	for _, p := range t.orders {
		s.orders[p.OrderID] = p
	}
	s.placing.Store(int64(len(t.orders)))
	return s
}

// send sends each input when now has reached it, and returns once all have been answered.
func (s *shop) send(ctx context.Context, inputs []*input, now func() time.Duration) error {
	var open []*input
	for len(inputs)+len(open) > 0 {
		for ; len(inputs) > 0 && now() >= inputs[0].at; inputs = inputs[1:] {
			if s.sends(inputs[0]) {
				open = append(open, inputs[0])
			}
		}
		s.mu.Lock()
		open = slices.DeleteFunc(open, s.answers)
		s.mu.Unlock()
		for _, in := range open {
			if in.due(time.Now()) && (in.overHTTP() || s.sys.js.Conn().IsConnected()) {
				if err := s.publish(ctx, in); err != nil {
					return err
				}
			}
		}
		if len(inputs)+len(open) > 0 && !sleep(ctx, 25*time.Millisecond) {
			return ctx.Err()
		}
	}
	return nil
}

func (s *shop) sends(in *input) bool { return int64(in.nth) < s.placing.Load() }

// closeEarly leaves out the orders that are more than so many ahead of the outcomes.
func (s *shop) closeEarly(ahead int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.placing.Store(int64(min(len(s.orders), len(s.outcomes)+ahead)))
}

// left counts the orders that have yet to end.
func (s *shop) left() int { return int(s.placing.Load()) - s.ended() }

// checkOut fills in the order that an input requests, and begins its story. It reports false if Stripe is too busy.
func (s *shop) checkOut(ctx context.Context, in *input) (ready bool, _ error) {
	p := in.order
	if p.checkout {
		intent, err := s.sys.sandbox.Checkout(ctx, sandbox.Checkout{OrderID: p.OrderID, Amount: p.Total, Currency: p.Currency, Way: p.way})
		if err != nil && strings.Contains(err.Error(), "rate_limit") {
			in.resendAt = time.Now().Add(time.Second)
			return false, nil
		}
		if err != nil {
			return false, err
		}
		p.Payment, p.intents = events.Payment{Intent: intent}, []string{intent}
	}
	if p.holdFor > 0 {
		p.HoldUntil = time.Now().Add(p.holdFor).Truncate(time.Millisecond)
	}
	if p.payWithin > 0 {
		p.Payment.PayBy = time.Now().Add(p.payWithin).Truncate(time.Millisecond)
	}
	in.event = events.OrderRequested{Order: p.Order}
	p.placedAt = time.Now()
	if p.story != nil {
		s.begin(ctx, p)
	}
	return true, nil
}

func (s *shop) publish(ctx context.Context, in *input) error {
	if in.event == nil {
		if ready, err := s.checkOut(ctx, in); !ready {
			return err
		}
	}
	e, err := envelope.New("/shop", in.id, "", in.event)
	if err != nil {
		return err
	}
	body, err := envelope.Marshal(e)
	if err != nil {
		return err
	}
	if in.overHTTP() {
		in.posted = true
		s.postsOpen.Add(1)
		s.group.Go(func() error { return s.post(ctx, in, body) })
		return nil
	}
	in.resendAt = time.Now().Add(4 * time.Second << min(len(in.sentAt), 2))
	in.sentAt = append(in.sentAt, time.Now())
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

var heardSubjects = []string{
	"rondo.event.order.>", "rondo.event.inventory.>", "rondo.event.payment.>", "rondo.event.delivery.>",
	events.MailSent{}.EventType(), events.CancellationRequested{}.EventType(),
}

// caughtUp reports whether the shop has read the stream to its end.
func (s *shop) caughtUp(ctx context.Context) bool {
	stream, err := s.sys.js.Stream(ctx, streamName)
	return err == nil && !slices.ContainsFunc(heardSubjects, func(subject string) bool {
		last, err := stream.GetLastMsgForSubject(ctx, subject)
		return !errors.Is(err, jetstream.ErrMsgNotFound) && (err != nil || last.Time.UnixNano() > s.readTo.Load())
	})
}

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
		FilterSubjects: heardSubjects,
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
		if err := s.hear(ctx, m.Subject(), m.Headers(), m.Data(), place.Timestamp); err != nil {
			return read, unreadableError{err}
		}
		s.seq, s.storedAt = place.Sequence.Stream, place.Timestamp
		s.readTo.Store(place.Timestamp.UnixNano())
	}
	if read == before { // a gap at the end shows in no later message
		if info, err := consumer.Info(ctx); err != nil || info.Delivered.Consumer != read {
			return read, errMissed
		}
	}
	return read, batch.Error()
}

var errMissed = errors.New("a message was missed")

func (s *shop) hear(ctx context.Context, subject string, header nats.Header, body []byte, stored time.Time) error {
	e, err := envelope.Parse(subject, header, body)
	if err != nil {
		return err
	}
	data, err := events.Decode(subject, e.Data())
	if err != nil {
		return err
	}
	switch data := data.(type) {
	case events.OrderCompleted:
		err = s.hearOutcome(ctx, data.OrderID, outcome{eventID: e.ID(), status: events.StatusCompleted}, false)
	case events.OrderCancelled:
		wasPlaced := data.Reason != events.ReasonUnknownOrder
		err = s.hearOutcome(ctx, data.OrderID, outcome{eventID: e.ID(), status: events.StatusCancelled}, wasPlaced)
	case events.PaymentAuthorized:
		if s.orders[data.OrderID].halfCaptured {
			// It may come too late, or meet a fault. The auditor goes by Stripe's record.
			_ = s.sys.sandbox.CapturePart(ctx, data.ProviderRef, data.Amount/2)
		}
	}
	if err == nil {
		s.note(data, e.ID(), envelope.Extension(e, envelope.CausationID), stored)
	}
	return err
}

// hearOutcome records an outcome that is new, and if asked, what the providers hold at that moment.
func (s *shop) hearOutcome(ctx context.Context, orderID string, end outcome, askProviders bool) error {
	s.mu.Lock()
	repeat := slices.ContainsFunc(s.outcomes[orderID], func(o outcome) bool { return o.eventID == end.eventID })
	s.mu.Unlock()
	if repeat {
		return nil
	}
	if askProviders {
		record, err := s.sys.sandbox.Record(ctx, orderID)
		if err != nil {
			return err
		}
		end.held = held(record)
	}
	end.at = time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outcomes[orderID] = append(s.outcomes[orderID], end)
	return nil
}

// note records which input an event answers, and what else the auditor needs of it.
func (s *shop) note(data events.Event, id, cause string, stored time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch data := data.(type) {
	case events.CancellationRequested:
		if !data.Withdraw {
			s.cancellations[data.OrderID] = append(s.cancellations[data.OrderID], stored)
		}
		return
	// The gateway gives an input an id of its own, so these go by the order's.
	case events.OrderCreated:
		s.answered["order-"+data.OrderID] = true
	case events.OrderRejected:
		s.answered["order-"+data.OrderID] = true
	case events.CancellationRefused:
		s.answered["cancel-"+data.OrderID] = true
	case events.StockChanged:
		s.answered[cause] = true
	case events.OrderCancelled:
		// A cancellation of an order that has failed is a repeat, and gets no other answer.
		s.answered["cancel-"+data.OrderID] = true
	case events.MailSent:
		if s.eventTypes[id] == "" {
			s.announced[data.OrderID] = append(s.announced[data.OrderID], announcement{letter{data.Kind, data.ID}, data.MessageID, stored})
		}
	case events.PaymentCaptured:
		s.moved[data.OrderID] = moved{captured: data.Amount, refunded: s.moved[data.OrderID].refunded}
	case events.PaymentRefunded:
		s.moved[data.OrderID] = moved{captured: s.moved[data.OrderID].captured, refunded: data.Amount}
	}
	if keyed, is := data.(events.Keyed); is && s.eventTypes[id] == "" {
		if p := s.orders[keyed.Key()]; p != nil && (p.story != nil || isAfterCheckout(data)) {
			s.news[p.OrderID] = append(s.news[p.OrderID], data)
		}
	}
	s.eventTypes[id] = data.EventType()
}

// isAfterCheckout reports whether the auditor needs an event even if its order has no story.
func isAfterCheckout(e events.Event) bool {
	switch e.(type) {
	case events.RefundPending, events.RefundSucceeded, events.RefundFailed, events.DisputeOpened, events.DisputeClosed,
		events.LatePaymentReturned, events.InventoryReturned, events.OrderWithdrawn:
		return true
	}
	return false
}

// answers reports whether an input has had its answer.
func (h *hearing) answers(in *input) bool {
	if in.want == nil {
		return h.answered[in.id]
	}
	said, early := h.sortVerdicts(in)
	return len(said) > 0 || early > in.earlyRefusals
}

func (s *shop) ended() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.outcomes)
}

// unanswered returns the first of the inputs that has no answer, or nil.
func (s *shop) unanswered(inputs []*input) *input {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(inputs, func(in *input) bool { return s.sends(in) && !s.answered[in.id] }); i >= 0 {
		return inputs[i]
	}
	return nil
}

// heard returns a copy of what the shop knows.
func (s *shop) heard() hearing {
	s.mu.Lock()
	defer s.mu.Unlock()
	return hearing{
		maps.Clone(s.answered), maps.Clone(s.outcomes), maps.Clone(s.cancellations), maps.Clone(s.moved),
		maps.Clone(s.eventTypes), maps.Clone(s.news), maps.Clone(s.announced),
	}
}
