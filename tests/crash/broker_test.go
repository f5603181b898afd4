package crash

import (
	"bufio"
	"crypto/sha256"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
)

const eventSubjects = "rondo.event."

// An event is one that a service has been given or has published.
type event struct {
	service, name string
	key           []byte // what stands for it in the service's inbox or outbox
}

type envelope struct {
	ID     string `json:"id"`
	Source string `json:"source"`
	Data   struct {
		OrderID string `json:"order_id"`
	} `json:"data"`
}

// A brokerSession finds the events on one connection to NATS.
type brokerSession struct {
	w       *watcher
	service string

	mu      sync.Mutex
	unacked map[string]step // publishes, by the subject on which JetStream answers
}

func newBrokerSession(w *watcher, service string) *brokerSession {
	return &brokerSession{w: w, service: service, unacked: map[string]step{}}
}

func (b *brokerSession) request(r *bufio.Reader) ([]byte, error) {
	f, err := readFrame(r)
	e, ok := f.event()
	if err != nil || !ok {
		return f.raw, err
	}
	id, err := uuid.Parse(e.ID)
	if err != nil {
		return nil, err
	}
	b.w.amend(e.Data.OrderID, func(tr *trail) { tr.published = append(tr.published, event{b.service, f.name(), id[:]}) })

	publish := step{e.Data.OrderID, action{b.service, publishes + f.name()}}
	if !b.w.survives(before, publish) {
		return nil, errKilled
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unacked[f.fields[2]] = publish
	return f.raw, nil
}

func (b *brokerSession) reply(r *bufio.Reader) ([]byte, error) {
	f, err := readFrame(r)
	if err != nil || f.subject == "" {
		return f.raw, err
	}
	if e, ok := f.event(); ok {
		key := sha256.Sum256([]byte(e.Source + "\x00" + e.ID)) // an inbox key ends with half of this
		b.w.amend(e.Data.OrderID, func(tr *trail) { tr.delivered = append(tr.delivered, event{b.service, f.name(), key[:16]}) })
	}

	b.mu.Lock()
	publish, isAck := b.unacked[f.subject]
	delete(b.unacked, f.subject)
	b.mu.Unlock()
	if isAck && !b.w.survives(after, publish) {
		return nil, errKilled
	}
	return f.raw, nil
}

// A frame is one operation of the NATS protocol. Only a message has a subject and a body.
type frame struct {
	raw, body []byte
	fields    []string
	subject   string
}

func readFrame(r *bufio.Reader) (frame, error) {
	line, err := r.ReadBytes('\n')
	f := frame{raw: line, fields: strings.Fields(string(line))}
	if err != nil {
		return f, err
	}
	// A message's line ends with the size of its headers, if it has any, and its whole size.
	var headers, size int
	switch last := len(f.fields) - 1; f.fields[0] {
	case "HPUB", "HMSG":
		if headers, err = strconv.Atoi(f.fields[last-1]); err != nil {
			return f, err
		}
		fallthrough
	case "PUB", "MSG":
		if size, err = strconv.Atoi(f.fields[last]); err != nil {
			return f, err
		}
		payload := make([]byte, size+len("\r\n"))
		_, err = io.ReadFull(r, payload)
		f.raw = append(f.raw, payload...)
		f.body, f.subject = payload[headers:size], f.fields[1]
	}
	return f, err
}

// event returns the envelope, if the frame is an event about an order.
func (f frame) event() (e envelope, ok bool) {
	ok = strings.HasPrefix(f.subject, eventSubjects) && json.Unmarshal(f.body, &e) == nil
	return e, ok && e.Data.OrderID != ""
}

func (f frame) name() string { return f.subject[strings.LastIndexByte(f.subject, '.')+1:] }
