// Package trip plays the shop and the workers of one flow, and audits its runs by the workers' own records.
package trip

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/rondo-saga/rondo/internal/retry"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

const (
	runsAtOnce = 300
	// resendAfter is how long the shop waits before it takes an input for lost with the broker.
	resendAfter = 2 * time.Second
)

var outcomeSubjects = map[string]string{"rondo.event.flows.RunCompleted": "completed", "rondo.event.flows.RunUndone": "undone"}

// Dir holds the flow, as seen from a package of tests. It needs the variable WORKER.
const Dir = "../internal/trip/testdata"

// A Shop plays the plans that a seed gives it. It knows only the documented messages.
type Shop struct {
	Workers *Workers

	t       *testing.T
	conn    *nats.Conn
	plans   []plan
	network *mischief

	heard          sync.Map     // the ids of runs whose outcome has come by
	started, ended atomic.Int64 // runs
}

// An outcomeEvent is a RunCompleted or a RunUndone, in its envelope.
type outcomeEvent struct {
	ID   string `json:"id"`
	Data struct {
		RunID  string `json:"run_id"`
		Reason string `json:"reason"`
	} `json:"data"`
}

// NewShop starts the workers, behind a network that keeps a request for up to twice the host's timeout.
func NewShop(t *testing.T, seed uint64, runs int, callTimeout time.Duration) *Shop {
	t.Helper()
	s := &Shop{t: t, plans: drawPlans(seed, runs)}
	s.network = &mischief{callTimeout: callTimeout, random: rand.New(rand.NewPCG(seed, 1)), counts: map[string]int{}}
	s.Workers = &Workers{Judge: judgeByPlan(s.plans), Interfere: s.network.interfere}
	s.Workers.Listen(t)
	return s
}

// Connect joins the shop and its workers to the broker.
func (s *Shop) Connect(conn *nats.Conn) {
	s.t.Helper()
	s.conn = conn
	for subject := range outcomeSubjects {
		_, err := conn.Subscribe(subject, func(m *nats.Msg) {
			var e outcomeEvent
			if json.Unmarshal(m.Data, &e) == nil {
				s.heard.Store(e.Data.RunID, true)
			}
		})
		must(s.t, err)
	}
	s.Workers.Subscribe(s.t, conn)
}

// Ended counts the runs that have an outcome.
func (s *Shop) Ended() int { return int(s.ended.Load()) }

// Done reports whether every run that was started has ended, and every late request has arrived.
func (s *Shop) Done() bool { return s.ended.Load() == s.started.Load() && s.network.quiet() }

// Requests counts those to the workers, by what the network did to them.
func (s *Shop) Requests() map[string]int { return s.network.tally() }

// Trade plays every run to its end. It starts no more than are allowed, so that some are left for the faults to come.
func (s *Shop) Trade(ctx context.Context, allowed func() int) {
	var playing errgroup.Group
	playing.SetLimit(runsAtOnce)
	for i, p := range s.plans {
		for i >= allowed() && ctx.Err() == nil {
			_ = retry.Sleep(ctx, 25*time.Millisecond)
		}
		if ctx.Err() != nil {
			break
		}
		s.started.Add(1)
		playing.Go(func() error {
			s.play(ctx, p)
			return nil
		})
	}
	_ = playing.Wait()
}

// play sends each of a run's inputs when it is due, and again under the same id until the run has ended.
func (s *Shop) play(ctx context.Context, p plan) {
	var refuse string
	if p.signalRefuses {
		refuse = `,"refuse":"rejected"`
	}
	sent, asked := map[string]time.Time{}, time.Now()
	send := func(name, fields string) {
		if time.Since(sent[name]) > resendAfter {
			sent[name] = time.Now()
			// An error is one more way to lose it.
			_ = s.conn.Publish("rondo.event.shop."+name, fmt.Appendf(nil,
				`{"specversion":"1.0","id":"%[1]s %[2]s","source":"/shop","type":"rondo.event.shop.%[1]s","data":{"run_id":%[2]q%[3]s}}`, name, p.id, fields))
		}
	}
	for ctx.Err() == nil {
		record := s.Workers.Record(p.id)
		send("RunRequested", fmt.Sprintf(`,"flow":"trip","input":{"wants_car":%t,"patient":%t}`, p.wantsCar, p.patient))
		if Position(record, Do, p.cancelAfter) >= 0 {
			send("RunCancellationRequested", "")
		}
		if Position(record, Do, p.signalAfter) >= 0 {
			send("RunSignalled", `,"signal":"approved"`+refuse)
		}
		_, hasEnded := s.heard.Load(p.id)
		if !hasEnded && time.Since(asked) > resendAfter {
			status := s.status(ctx, p.id)
			hasEnded, asked = status == "completed" || status == "undone", time.Now()
		}
		if hasEnded {
			s.ended.Add(1)
			return
		}
		_ = retry.Sleep(ctx, 25*time.Millisecond)
	}
	if len(sent) > 0 {
		s.t.Logf("%s has not ended\nplan: %+v\nrecord: %v", p.id, p, s.Workers.Record(p.id))
	}
}

// status is empty if there is no answer.
func (s *Shop) status(ctx context.Context, runID string) string {
	ctx, cancel := context.WithTimeout(ctx, resendAfter)
	defer cancel()
	var run struct {
		Status string `json:"status"`
	}
	if m, err := s.conn.RequestWithContext(ctx, "rondo.query.flows.get", fmt.Appendf(nil, `{"run_id":%q}`, runID)); err == nil {
		_ = json.Unmarshal(m.Data, &run)
	}
	return run.Status
}

// Dossiers gathers the evidence on each run that was started. It fails if the broker or the host does not answer.
func (s *Shop) Dossiers(ctx context.Context, js jetstream.JetStream) ([]Dossier, error) {
	outcomes, err := storedOutcomes(ctx, js)
	if err != nil {
		return nil, err
	}
	dossiers := make([]Dossier, s.started.Load())
	for i, p := range s.plans[:len(dossiers)] {
		d := Dossier{plan: p, record: s.Workers.Record(p.id), outcomes: outcomes[p.id], status: s.status(ctx, p.id)}
		for limit := time.Now().Add(rig.Patience); d.status == ""; d.status = s.status(ctx, p.id) {
			if retry.Sleep(ctx, 50*time.Millisecond) != nil || time.Now().After(limit) {
				return nil, fmt.Errorf("there is no answer about %s", p.id)
			}
		}
		dossiers[i] = d
	}
	return dossiers, nil
}

// storedOutcomes reads the stream as it is now. A repeat under the same id counts once.
func storedOutcomes(ctx context.Context, js jetstream.JetStream) (map[string][]outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*rig.Patience)
	defer cancel()
	outcomes, seen := map[string][]outcome{}, map[string]bool{}
	for subject, status := range outcomeSubjects {
		consumer, err := js.CreateConsumer(ctx, rig.StreamName,
			jetstream.ConsumerConfig{FilterSubject: subject, AckPolicy: jetstream.AckNonePolicy, InactiveThreshold: rig.Patience})
		if err != nil {
			return nil, err
		}
		for left := int(consumer.CachedInfo().NumPending); left > 0; {
			batch, err := consumer.Fetch(min(left, 1000))
			if err != nil {
				return nil, err
			}
			for m := range batch.Messages() {
				left--
				var e outcomeEvent
				if err := json.Unmarshal(m.Data(), &e); err != nil {
					return nil, err
				}
				if !seen[e.ID] {
					seen[e.ID] = true
					outcomes[e.Data.RunID] = append(outcomes[e.Data.RunID], outcome{status, e.Data.Reason})
				}
			}
			if err := errors.Join(batch.Error(), ctx.Err()); err != nil {
				return nil, err
			}
		}
	}
	return outcomes, nil
}
