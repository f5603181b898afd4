package outbox

import (
	"fmt"
	"slices"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/rondo-saga/rondo/internal/envelope"
	"github.com/rondo-saga/rondo/outbox/internal/broker"
	"github.com/rondo-saga/rondo/outbox/internal/deadletter"
	"github.com/rondo-saga/rondo/outbox/internal/inbox"
	"github.com/rondo-saga/rondo/outbox/internal/subscriber"
)

// A delivery is one message from the stream, on its way through the node.
type delivery struct {
	broker.Message
	pulled *subscriber.Message // nil for one that was read from the database

	event     event.Event // as much of the envelope as could be read
	inbox     inbox.Entry
	unhurried bool
}

// A reader turns what the subscriber pulls into the committer's entries. It decodes
// operators' requests about dead letters itself, and leaves the rest to the handler.
type reader struct {
	node     *Node
	handler  Handler
	subjects Subjects
	requests deadletter.Requests
}

func (n *Node) newReader(h Handler) *reader {
	r := &reader{node: n, handler: h, requests: deadletter.RequestsFor(n.stream.Names)}
	if h != nil {
		r.subjects = h.Subjects()
	}
	return r
}

// consumers returns the service's main consumer, and then that of its intake if it has one.
func (r *reader) consumers() []subscriber.Consumer {
	if r.handler == nil {
		return nil
	}
	// A consumer's subjects must not overlap.
	intake := r.subjects.Intake
	hears := slices.DeleteFunc(slices.Clone(r.subjects.Hears), func(s string) bool { return slices.Contains(intake.Subjects, s) })
	requests := slices.DeleteFunc([]string{r.requests.Replay, r.requests.Discard}, r.handlerHears)
	consumers := []subscriber.Consumer{{Name: r.node.cfg.Service, Subjects: slices.Concat(hears, requests)}}
	if len(intake.Subjects) > 0 {
		consumers = append(consumers, subscriber.Consumer{
			Name: r.node.intakeName(), Subjects: intake.Subjects, Room: intake.Room, Exempt: r.subjects.Overhears,
		})
	}
	return consumers
}

// handlerHears reports whether a subject that reaches the node is the handler's too.
func (r *reader) handlerHears(subject string) bool {
	isRequest := subject == r.requests.Replay || subject == r.requests.Discard
	if !isRequest || len(r.subjects.Hears) == 0 {
		return true
	}
	return slices.ContainsFunc(r.subjects.Hears, func(filter string) bool { return broker.Matches(filter, subject) })
}

// reports says whether an unreadable message on a subject is this service's dead letter.
func (r *reader) reports(subject string) bool {
	return !r.subjects.Observes && r.handlerHears(subject) && !slices.Contains(r.subjects.Overhears, subject)
}

// receive is the subscriber's handler. It decodes and queues a message before the next
// is pulled, so that an order does not overtake the stock that was sent before it.
func (r *reader) receive(pulled *subscriber.Message) (await func() error) {
	d := &delivery{Message: pulled.Message, pulled: pulled}
	m, err := r.read(d)
	if err != nil && r.reports(d.Subject) {
		return func() error { return r.node.commitDeadLetter(d, "", err) }
	}
	if m.Data == nil {
		return func() error { return nil }
	}
	e := &entry{message: m}
	switch data := m.Data.(type) {
	case *deadletter.Request:
		// A replay that fails is rolled back, and the next transaction records why.
		e.alone, e.fallback = true, func(failure error) { data.Failure = failure }
	case watermillInput:
		e.alone = true // it may be slow, and should not be run again because a neighbour has failed
	}
	outcome := r.node.enqueue(e)
	return func() error {
		err := <-outcome
		if err != nil && !isOutage(err) {
			return r.node.commitDeadLetter(d, e.message.Key, err)
		}
		return err
	}
}

// read returns the zero Message for one that is unreadable, or not for this service.
func (r *reader) read(d *delivery) (_ Message, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("handler panicked: %v", p)
		}
	}()
	if d.event, err = envelope.Parse(d.Subject, d.Header, d.Body); err != nil {
		return Message{}, err
	}
	key, data, err := r.decode(d.event)
	if err != nil || data == nil {
		return Message{}, err
	}
	if d.inbox, err = inbox.NewEntry(d.Message, d.event, r.subjects.Observes); err != nil {
		return Message{}, err
	}
	d.inbox.Forever = slices.Contains(r.subjects.Remembers, d.Subject)
	d.unhurried = slices.Contains(r.subjects.Unhurried, d.Subject)
	return Message{Key: key, Data: data, Cause: causeOf(d.event), from: d}, nil
}

func (r *reader) decode(e event.Event) (key string, data Event, err error) {
	if own := r.requests.Parse(e); own != nil {
		return "", own, nil
	}
	if !r.handlerHears(e.Type()) {
		return "", nil, nil
	}
	return r.handler.Decode(e)
}
