package trip

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
)

// The verbs are the last words of a worker's addresses.
const (
	Do     = "do"
	undo   = "undo"
	lookup = "lookup"
)

// A Request is written from the documentation, as an outside worker would have it.
type Request struct {
	RunID   string                    `json:"run_id"`
	Step    string                    `json:"step"`
	Input   jsontext.Value            `json:"input"`
	Results map[string]jsontext.Value `json:"results"`

	Verb, key string
	Header    http.Header
}

// A Reply with no status is lost on the way.
type Reply struct {
	Status int
	Body   string
}

// Refusal is the reply of a worker that says no.
func Refusal(code string) Reply {
	return Reply{http.StatusUnprocessableEntity, fmt.Sprintf(`{"code":%q,"message":"No."}`, code)}
}

// An Effect is a do or an undo that has taken place.
type Effect struct {
	Verb, step string
	result     string
	Saw        map[string]jsontext.Value // the results that came with the request
}

func (e Effect) String() string { return e.Verb + " " + e.step }

// Workers play every step. They keep one answer for each key, and a record of what they have done.
type Workers struct {
	// Judge may refuse a call, or give it a result of its own. The zero reply lets it be done.
	Judge func(Request) Reply
	// Interfere stands between Rondo and the workers, whom it reaches by calling serve.
	Interfere func(r Request, serve func() Reply) Reply

	URL string

	mu      sync.Mutex
	answers map[string]Reply    // by key
	records map[string][]Effect // by run, in order
}

// Listen begins to serve HTTP.
func (w *Workers) Listen(t *testing.T) {
	t.Helper()
	w.answers, w.records = map[string]Reply{}, map[string][]Effect{}
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		body, err := io.ReadAll(in.Body)
		if err != nil {
			return // the replica was killed as it wrote
		}
		answer := w.receive(t, strings.TrimPrefix(in.URL.Path, "/"), in.Header, body)
		if answer.Status == 0 {
			panic(http.ErrAbortHandler)
		}
		out.WriteHeader(answer.Status)
		_, _ = io.WriteString(out, answer.Body)
	}))
	t.Cleanup(server.Close)
	w.URL = server.URL
}

// Subscribe begins to serve NATS.
func (w *Workers) Subscribe(t *testing.T, conn *nats.Conn) {
	t.Helper()
	_, err := conn.Subscribe("worker.*", func(m *nats.Msg) {
		go func() {
			answer := w.receive(t, strings.TrimPrefix(m.Subject, "worker."), http.Header(m.Header), m.Data)
			out := &nats.Msg{Header: nats.Header{}, Data: []byte(answer.Body)}
			if answer.Status != http.StatusOK {
				out.Header.Set(micro.ErrorCodeHeader, strconv.Itoa(answer.Status))
			}
			if answer.Status != 0 {
				_ = m.RespondMsg(out) // Rondo asks again
			}
		}()
	})
	must(t, err)
	must(t, conn.Flush())
}

func (w *Workers) receive(t *testing.T, verb string, header http.Header, body []byte) Reply {
	r := Request{Verb: verb, key: header.Get("Idempotency-Key"), Header: header}
	if err := json.Unmarshal(body, &r, json.RejectUnknownMembers(true)); err != nil || r.key == "" {
		t.Errorf("a worker was sent %s under the key %q: %v", body, r.key, err)
		return Reply{Status: http.StatusBadRequest}
	}
	return w.Interfere(r, func() Reply { return w.serve(r) })
}

func (w *Workers) serve(r Request) Reply {
	w.mu.Lock()
	defer w.mu.Unlock()
	if earlier, ok := w.answers[r.key]; ok {
		return earlier
	}
	if r.Verb == lookup {
		return Reply{Status: http.StatusNotFound}
	}
	answer := w.Judge(r)
	if answer == (Reply{}) {
		answer = Reply{http.StatusOK, fmt.Sprintf(`{"ref":"%s-%d"}`, r.Step, len(w.answers))}
	}
	if answer.Status == http.StatusOK {
		w.records[r.RunID] = append(w.records[r.RunID], Effect{r.Verb, r.Step, answer.Body, r.Results})
	}
	w.answers[r.key] = answer
	return answer
}

// Calls counts those that have been done or refused.
func (w *Workers) Calls() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.answers)
}

// Record returns what has been done for a run, in order.
func (w *Workers) Record(runID string) []Effect {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.records[runID])
}

// Position returns the place of an effect in a record, or -1.
func Position(record []Effect, verb, step string) int {
	return slices.IndexFunc(record, func(e Effect) bool { return e.Verb == verb && e.step == step })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
