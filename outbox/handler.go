package outbox

import (
	"context"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/rondo-saga/rondo/internal/envelope"
	"github.com/rondo-saga/rondo/internal/telemetry/traceparent"
)

// An Event is the data of a CloudEvent. It is encoded as JSON.
type Event interface {
	// EventType is the CloudEvents type, which is also the NATS subject.
	EventType() string
}

// A Handler gives events their effect on a service's database.
type Handler interface {
	// Subjects says what the service listens to.
	Subjects() Subjects
	// Decode reads an event, and says what it is about: an order's id, say. An
	// error makes a dead letter. Nil data means that the event is not for this
	// service. Decode may be called concurrently.
	Decode(event.Event) (key string, data Event, err error)
	// Apply gives a batch its effect. The messages are in the order in which they
	// came, and none has taken effect before. The transaction may be run again or
	// in parts, so Apply must change nothing outside it. A message that makes
	// Apply fail even on its own becomes a dead letter.
	Apply(context.Context, *Tx, []Message) error
}

// Subjects is what a service listens to.
type Subjects struct {
	// Hears may hold wildcards, but no two may overlap. A handler that hears the
	// requests to replay and discard is given those that the node does not act
	// on: the invalid ones, and the ones for other services.
	Hears []string
	// Overhears names those among them whose bad messages another service reports: those that are
	// unreadable, or reuse an id for other data. So one bad message makes one dead letter.
	Overhears []string
	// Observes is for a projection, which leaves every bad message to the service
	// that it is meant for. It overhears all that it hears, and is given an event
	// that has a known id and other data as a new one. It makes no spans.
	Observes bool
	// Remembers names those whose inbox rows are never pruned: events that only
	// their id tells from a repeat, such as one that adds to a count.
	Remembers []string
	// Unhurried names those that seldom lead to anything by themselves. They wait
	// up to 25 ms to share the transaction of another message.
	Unhurried []string
	// PublishesInOrder names types that the service publishes, and that must reach the stream in the
	// order in which they were added, also after an outage or a loss. Each costs some round trips more.
	PublishesInOrder []string
	// HearsAgain names inputs from outside that the replay after a restore brings even if they have
	// caused an event, which need not be their answer. The handler must tell a repeat by itself.
	HearsAgain []string
	// Intake may be left zero.
	Intake Intake
}

// An Intake keeps new work in the stream while the work in hand is finished.
// Without one, a service that is offered more than it can do begins everything
// and ends little.
type Intake struct {
	// Subjects are those of [Subjects.Hears] that bring new work. They have a consumer
	// of their own, <Service>-intake, so they keep their order only among themselves.
	Subjects []string
	// Room returns how many more of their messages to take. It is asked again when
	// that many have come. It must not stay at 0 because another service is down.
	// Those of [Subjects.Overhears] are another service's work, and are not counted.
	Room func(context.Context) (int, error)
}

// A Message is a decoded event, or an input that the service gives itself through [Node.Submit].
type Message struct {
	Key   string
	Data  Event
	Cause Cause

	from   *delivery
	letter Place // of the dead letter that is being replayed
	fault  error // if set, the message is to be stored as a dead letter
}

// Stored returns when the broker stored the message. For a dead letter that is
// replayed, or an input of the service's own, that is now. For an event that is
// recalled, it is the event's time.
func (m Message) Stored() time.Time {
	if m.from == nil || m.from.Time == 0 {
		return time.Now()
	}
	return time.Unix(0, m.from.Time)
}

// Extension returns the text of one of the event's CloudEvents extension attributes, or "".
func (m Message) Extension(name string) string {
	if m.from == nil || m.from.event.Context == nil {
		return ""
	}
	return envelope.Extension(m.from.event, name)
}

// A Cause links an event to the one that led to it. Store it with any work
// that outlives the transaction.
type Cause struct {
	// ID becomes the causationid.
	ID string
	// Trace is a W3C traceparent. With tracing on, a handler is given that of the message's own span.
	Trace string
}

// causeOf also takes the zero Event.
func causeOf(e event.Event) Cause {
	if e.Context == nil {
		return Cause{}
	}
	return Cause{ID: e.ID(), Trace: traceparent.OfEvent(e)}
}
