package rig

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/events"
)

// An Event is one that Rondo has published.
type Event struct {
	SpecVersion   string         `json:"specversion"`
	ID            string         `json:"id"`
	Source        string         `json:"source"`
	Type          string         `json:"type"`
	Time          time.Time      `json:"time"`
	Subject       string         `json:"subject"`
	CorrelationID string         `json:"correlationid"`
	CausationID   string         `json:"causationid"`
	TraceParent   string         `json:"traceparent"`
	RawData       jsontext.Value `json:"data"`

	Data    events.Event `json:"-"`
	Message *nats.Msg    `json:"-"`
}

// Name returns the last word of the type, such as "OrderCreated".
func (e Event) Name() string { return e.Type[strings.LastIndexByte(e.Type, '.')+1:] }

// Publisher returns the service that the type names.
func (e Event) Publisher() string {
	publisher, _, _ := strings.Cut(strings.TrimPrefix(e.Type, "rondo.event."), ".")
	return publisher
}

// key is the order id, the SKU or the dead letter's id.
func (e Event) key() string {
	switch data := e.Data.(type) {
	case events.OfRun:
		return data.Run()
	case events.Keyed:
		return data.Key()
	case events.MessageDeadLettered:
		return data.DeadLetterID
	case events.DeadLetterClosed:
		return data.DeadLetterID
	case events.CaseOpened:
		return data.OrderID
	case events.CaseClosed:
		return data.OrderID
	}
	return ""
}

// instance tells apart events of one name about one order, by an id, a version or a mail's kind.
func (e Event) instance() string {
	switch data := e.Data.(type) {
	case events.ReviewOpened:
		return data.ReviewID
	case events.ReviewClosed:
		return data.ReviewID
	case events.PaymentCompensationPending:
		return data.Reason
	case events.PaymentCompensationFailed:
		return data.ReviewID
	case events.DeliveryCompensationFailed:
		return data.ReviewID
	case events.CaseOpened:
		return data.CaseID
	case events.CaseClosed:
		return data.CaseID
	case events.ShipmentUpdated:
		return fmt.Sprint(data.Version)
	case events.InventoryReturned:
		return data.ReturnID
	case events.OrderWithdrawing:
		return fmt.Sprint(data.Attempt)
	case events.DeliveryStopRefused:
		return fmt.Sprint(data.Attempt)
	case events.RefundPending:
		return fmt.Sprint(data.Version)
	case events.RefundSucceeded:
		return fmt.Sprint(data.Version)
	case events.RefundFailed:
		return fmt.Sprint(data.Version)
	case events.DisputeOpened:
		return data.DisputeID
	case events.DisputeClosed:
		return data.DisputeID
	case events.PaymentProcessing:
		return data.ProviderRef
	case events.LatePaymentReturned:
		return data.ProviderRef
	case events.PaymentHinted, events.AccessChanged:
		return e.ID // one for each webhook, or each command
	case events.StepDone:
		return data.Step
	case events.StepRefused:
		return data.Step
	case events.StepSkipped:
		return data.Step
	case events.StepUndone:
		return data.Step
	case events.BranchChosen:
		return data.Step
	case events.RunRejected, events.RunSignalRefused, events.RunCancellationRefused:
		return e.ID // each answers a request of its own
	case events.MailSent:
		return fmt.Sprintln(data.Kind, data.ID, data.RequestID)
	case events.MailFailed:
		return fmt.Sprintln(data.Kind, data.ID, data.RequestID)
	}
	return ""
}

// A Story is the events about one thing, in the order in which they came.
type Story []Event

// Names returns the name of each event.
func (s Story) Names() []string {
	names := make([]string, len(s))
	for i, e := range s {
		names[i] = e.Name()
	}
	return names
}

// with adds an event. A starved broker can give it to the stream, and so to its consumers, long before
// a plain subscriber has it. So it goes before whatever it has caused.
func (s Story) with(e Event) Story {
	if i := slices.IndexFunc(s, func(heard Event) bool { return heard.CausationID == e.ID }); i >= 0 {
		return slices.Insert(s, i, e)
	}
	return append(s, e)
}

// Named returns the events that have one of these names.
func (s Story) Named(names ...string) Story {
	return slices.DeleteFunc(slices.Clone(s), func(e Event) bool { return !slices.Contains(names, e.Name()) })
}

// A recorder hears what `nats sub` would. Repeats, which keep their id, count once.
type recorder struct {
	mu      sync.Mutex
	byID    map[string]Event
	stories map[string]Story
	faults  []error
}

func newRecorder() *recorder { return &recorder{byID: map[string]Event{}, stories: map[string]Story{}} }

// Audit returns what would fail a test whose stack had published m.
func Audit(m *nats.Msg) error {
	r := newRecorder()
	r.hear(m)
	return r.audit()
}

func record(conn *nats.Conn) (*recorder, error) {
	r := newRecorder()
	sub, err := conn.Subscribe("rondo.event.>", r.hear)
	if err != nil {
		return nil, err
	}
	return r, errors.Join(sub.SetPendingLimits(-1, -1), conn.Flush())
}

func (r *recorder) hear(m *nats.Msg) {
	e := Event{Message: m}
	if json.Unmarshal(m.Data, &e) != nil || !strings.HasPrefix(e.Source, "/rondo/") || e.Source == "/rondo/console" || e.Publisher() == "shop" {
		return // an input: a test's own, or an operator's
	}
	var err error
	if e.Data, err = events.Decode(e.Type, e.RawData); err == nil {
		err = errors.Join(checkEnvelope(e), checkSchemas(e))
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if first, repeat := r.byID[e.ID]; !repeat {
		r.byID[e.ID] = e
		r.stories[e.key()] = r.stories[e.key()].with(e)
	} else if !bytes.Equal(first.Message.Data, m.Data) {
		err = errors.New("its id was used before, for another message")
	}
	if err != nil {
		r.faults = append(r.faults, fmt.Errorf("event %.500s: %w", m.Data, err))
	}
}

// checkEnvelope checks what holds for every event that Rondo publishes.
func checkEnvelope(e Event) error {
	id, err := uuid.Parse(e.ID)
	msgID, _, _ := strings.Cut(e.Message.Header.Get(nats.MsgIdHdr), ".") // what follows gets a purged event in again
	_, isKeyed := e.Data.(events.Keyed)
	isStock := e.Name() == "StockChanged" || e.Name() == "StockShort"
	switch {
	case err != nil || id.Version() != 7:
		return errors.New("its id is not a UUIDv7")
	case msgID != e.ID && e.Name() != "AccessChanged": // a command writes that with outbox.Add, which hashes the id
		return errors.New("its Nats-Msg-Id is not its id")
	case e.SpecVersion != "1.0" || e.Time.IsZero():
		return errors.New("it lacks specversion 1.0 or a time")
	case e.Type != e.Message.Subject:
		return fmt.Errorf("it came on the subject %s", e.Message.Subject)
	case e.Source != "/rondo/"+e.Publisher():
		return errors.New("its source is not its publisher")
	case len(e.Message.Data) > events.MaxMessageBytes:
		return fmt.Errorf("it has %d bytes", len(e.Message.Data))
	case isKeyed && !isStock && (e.Subject != e.key() || e.CorrelationID != e.key()):
		return errors.New("its subject and correlationid are not the order id")
	}
	return nil
}

func (r *recorder) story(key string) Story {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.stories[key])
}

func (r *recorder) all() map[string]Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.byID)
}

func (r *recorder) audit() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	errs := slices.Clone(r.faults)
	for key, story := range r.stories {
		if err := story.audit(); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", key, err))
		}
	}
	return errors.Join(errs[:min(len(errs), 20)]...)
}

// answers reply to one request each, so a story may have several.
var answers = []string{"OrderRejected", "CancellationRefused", "RequestRefused", "StockChanged", "StockShort", "MessageDeadLettered", "DeadLetterClosed", "ReconciliationFinished"}

// audit checks that nothing happened twice, and that there is one outcome at most.
func (s Story) audit() error {
	names := s.Names()
	for i, e := range s {
		same := func(earlier Event) bool { return earlier.Name() == e.Name() && earlier.instance() == e.instance() }
		if !slices.Contains(answers, e.Name()) && slices.ContainsFunc(s[:i], same) {
			return fmt.Errorf("%s was published under two ids: %v", e.Name(), names)
		}
	}
	if len(s.Named(outcomes...)) > 1 {
		return fmt.Errorf("it has two outcomes: %v", names)
	}
	return nil
}
