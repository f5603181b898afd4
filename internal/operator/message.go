package operator

import (
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/envelope"
)

// A Message is one message of the stream, decoded as far as possible. Anyone can publish anything.
type Message struct {
	Subject  string
	Body     []byte
	Sequence uint64
	Stored   time.Time
	Repeat   bool // the feed has delivered this event before

	// These two may be set even if the envelope is invalid.
	ID      string
	RawData []byte

	Envelope *event.Event // nil unless it is a valid CloudEvent
	Data     events.Event // nil unless its type is known and its data valid
	Err      error        // why one of the two is nil
}

func (c *Client) readMessage(raw *nats.Msg, meta *nats.MsgMetadata) Message {
	m := Message{Subject: raw.Subject, Body: raw.Data, Sequence: meta.Sequence.Stream, Stored: meta.Timestamp}
	e, err := envelope.Parse(raw.Subject, raw.Header, raw.Data)
	if e.Context != nil {
		m.ID, m.RawData = e.ID(), e.Data()
	}
	if err != nil {
		m.Err = err
		return m
	}
	m.Envelope = &e
	m.Data, m.Err = events.Decode(c.Namespace.AsRondos(e.Type()), e.Data())
	return m
}

// CausedBy returns the id of the event that m answers, or "".
func (m Message) CausedBy() string {
	if m.Envelope == nil {
		return ""
	}
	return envelope.Extension(*m.Envelope, envelope.CausationID)
}

// OrderID returns the order or the run that m is about, even if little else can be read.
func (m Message) OrderID() string {
	switch e := m.Data.(type) {
	case events.StockReceived, events.StockCounted, events.StockChanged, events.StockShort:
		return ""
	case events.OfRun:
		return e.Run()
	case events.Keyed:
		return e.Key()
	}
	var about events.OrderQuery
	if json.Unmarshal(m.RawData, &about, jsontext.AllowInvalidUTF8(true)) != nil {
		return ""
	}
	return about.OrderID
}

// OfOrder returns a filter that passes one order's messages, and the dead letters
// that they cause. The filter must see every message, in the stream's order.
func OfOrder(orderID string) func(Message) bool {
	passed := map[string]bool{} // by event id
	return func(m Message) bool {
		if _, isDeadLetter := m.Data.(events.MessageDeadLettered); isDeadLetter {
			return passed[m.CausedBy()]
		}
		if !matchesID(orderID, m.OrderID()) {
			return false
		}
		if m.ID != "" {
			passed[m.ID] = true
		}
		return true
	}
}

// repeats remembers the latest events. When recent is full it replaces older, so
// that a feed which runs for weeks keeps to a few tens of megabytes.
type repeats struct {
	recent, older map[string]bool
}

const maxRecent = 200_000

// seen notes m, and reports whether it came before. The same event id with other data is no repeat.
func (r *repeats) seen(m Message) bool {
	if m.Envelope == nil {
		return false
	}
	id, err := envelope.MessageID(*m.Envelope)
	if err != nil {
		return false
	}
	if r.recent[id] || r.older[id] {
		return true
	}
	if r.recent == nil || len(r.recent) == maxRecent {
		r.older, r.recent = r.recent, map[string]bool{}
	}
	r.recent[id] = true
	return false
}
