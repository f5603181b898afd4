package deadletter

import (
	"strings"
	"unicode/utf8"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rondo-saga/rondo/internal/envelope"
	"github.com/rondo-saga/rondo/outbox/internal/broker"
)

// How a letter is closed.
const (
	Replayed  = "replayed"
	Discarded = "discarded"
)

// A Request is an operator's decision about one of this service's letters.
type Request struct {
	LetterID, Decision, Operator string
	// Corrected says that another message is to take the place of a discarded letter.
	Corrected bool
	// Failure is why the transaction that first tried it was rolled back.
	Failure error

	eventType string
}

func (r *Request) EventType() string { return r.eventType }

// Requests picks out the requests for one service. All services share their two subjects.
type Requests struct {
	Replay, Discard string // the subjects

	service string
}

// RequestsFor returns the Requests of a service.
func RequestsFor(service broker.Names) Requests {
	return Requests{
		Replay: service.Subject(broker.Console, "ReplayRequested"), Discard: service.Subject(broker.Console, "DiscardRequested"),
		service: service.Service,
	}
}

// Parse returns nil unless e is a valid request that names this service.
func (r Requests) Parse(e event.Event) *Request {
	var decision string
	switch e.Type() {
	case r.Replay:
		decision = Replayed
	case r.Discard:
		decision = Discarded
	default:
		return nil
	}
	var data struct {
		Service  jsontext.Value `json:"service"`
		LetterID jsontext.Value `json:"dead_letter_id"`
		Operator jsontext.Value `json:"operator"`
	}
	err := json.Unmarshal(e.Data(), &data, jsontext.AllowInvalidUTF8(true))
	own := &Request{eventType: e.Type(), Decision: decision, LetterID: readName(data.LetterID), Operator: readName(data.Operator)}
	if err != nil || readName(data.Service) != r.service || own.LetterID == "" || own.Operator == "" {
		return nil
	}
	own.Corrected = envelope.Extension(e, envelope.Corrected) == "true"
	return own
}

const maxNameLength = 128

// readName reads a short string, or an integer as its digits. Anything else gives "".
func readName(value jsontext.Value) string {
	name := string(value)
	isInteger := strings.Trim(name, "-0123456789") == ""
	if !isInteger && (value.Kind() != '"' || json.Unmarshal(value, &name) != nil) {
		return ""
	}
	if strings.ContainsRune(name, 0) || utf8.RuneCountInString(name) > maxNameLength {
		return ""
	}
	return name
}
