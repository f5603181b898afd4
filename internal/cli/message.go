package cli

import (
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/envelope"
)

// A message is whatever the stream holds at one place, read as far as it goes.
type message struct {
	subject  string
	body     []byte
	sequence uint64
	stored   time.Time
	repeat   bool // the feed has brought this event before

	// These two may be there even if the envelope is not sound.
	id      string
	rawData []byte

	envelope *event.Event // nil unless it is a sound CloudEvent
	data     events.Event // nil unless its type is known and its data valid
	fault    error        // why one of the two is nil
}

func readMessage(subject string, header nats.Header, body []byte) message {
	m := message{subject: subject, body: body}
	e, err := envelope.Parse(subject, header, body)
	if e.Context != nil {
		m.id, m.rawData = e.ID(), e.Data()
	}
	if m.fault = err; err == nil {
		m.envelope = &e
		m.data, m.fault = events.Decode(e.Type(), e.Data())
	}
	return m
}

// causedBy returns the id of the event that m answers, or "".
func (m message) causedBy() string {
	if m.envelope == nil {
		return ""
	}
	return envelope.Extension(*m.envelope, envelope.CausationID)
}

// repeats remembers the latest events in two generations, so that a watch that
// runs for weeks keeps to a few tens of megabytes.
type repeats struct {
	recent, older map[string]bool
}

const generation = 200_000

// seen counts the data too: a known id with other data is news.
func (r *repeats) seen(m message) bool {
	if m.envelope == nil {
		return false
	}
	id, err := envelope.MessageID(*m.envelope)
	if err != nil {
		return false
	}
	if r.recent[id] || r.older[id] {
		return true
	}
	if r.recent == nil || len(r.recent) == generation {
		r.older, r.recent = r.recent, map[string]bool{}
	}
	r.recent[id] = true
	return false
}
