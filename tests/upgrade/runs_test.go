package upgrade

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/tests/internal/rig"
	"github.com/rondo-saga/rondo/tests/internal/trip"
)

// tripFile goes into each new fixture. It has no deadline or timeout, which a later date would pass.
const tripFile = `name: trip
version: 1
steps:
  - {name: flight, do: "${WORKER}/do", undo: "${WORKER}/undo"}
  - {name: approval, await: approved}
  - {name: charge, do: "${WORKER}/do", pivot: true}
`

const (
	runInput = `{"cents":900}`
	seat     = `{"seat":"12A"}`
	approval = `{"by":"ada"}`
)

type savedRuns struct {
	Waiting   string `json:"waiting"`  // for its approval
	Charging  string `json:"charging"` // with no answer from the worker
	ChargeKey string `json:"charge_key"`
}

// workers keep the last request of each run.
type workers struct {
	trip.Workers

	mu   sync.Mutex
	last map[string]trip.Request
}

// startWorkers answers every step but the silent one.
func startWorkers(t *testing.T, silent string) *workers {
	w := &workers{last: map[string]trip.Request{}}
	w.Judge = func(trip.Request) trip.Reply { return trip.Reply{Status: http.StatusOK, Body: seat} }
	w.Interfere = func(r trip.Request, serve func() trip.Reply) trip.Reply {
		w.mu.Lock()
		w.last[r.RunID] = r
		w.mu.Unlock()
		if r.Step == silent {
			<-t.Context().Done()
		}
		return serve()
	}
	w.Listen(t)
	return w
}

func (w *workers) lastRequest(runID string) trip.Request {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.last[runID]
}

func approve(runID string) events.RunSignalled {
	return events.RunSignalled{RunID: runID, Signal: "approved", Data: jsontext.Value(approval)}
}

func stageRuns(s *rig.Stack, w *workers) *savedRuns {
	runs := &savedRuns{Waiting: s.ID("run"), Charging: s.ID("run")}
	for _, id := range []string{runs.Waiting, runs.Charging} {
		s.Send(events.RunRequested{Flow: "trip", RunID: id, Input: jsontext.Value(runInput)})
		awaitRun(s, id, func(run events.RunStatus) bool {
			return len(run.Steps) > 1 && run.Steps[1].State == events.RunStepWaiting
		})
	}
	s.Send(approve(runs.Charging))
	s.Eventually("the charge", func() bool { return w.lastRequest(runs.Charging).Step == "charge" })
	runs.ChargeKey = w.lastRequest(runs.Charging).Header.Get("Idempotency-Key")
	return runs
}

func (runs *savedRuns) finish(t *testing.T, s *rig.Stack, w *workers) {
	send(s, approve(runs.Waiting))
	for _, id := range []string{runs.Waiting, runs.Charging} {
		awaitRun(s, id, func(run events.RunStatus) bool { return run.Status == events.RunStateCompleted })
		if got := fmt.Sprint(w.Record(id)); got != "[do charge]" {
			t.Errorf("the workers have done %s for %s, want only the charge", got, id)
		}
		r := w.lastRequest(id)
		if string(r.Input) != runInput || string(r.Results["flight"]) != seat || string(r.Results["approval"]) != approval {
			t.Errorf("the charge of %s was told %s and %s", id, r.Input, r.Results)
		}
	}
	if got := w.lastRequest(runs.Charging).Header.Get("Idempotency-Key"); got != runs.ChargeKey {
		t.Errorf("the charge was tried under %q and then %q, so a worker would do it twice", runs.ChargeKey, got)
	}
}

func awaitRun(s *rig.Stack, id string, is func(events.RunStatus) bool) {
	s.Eventually(id+" to get on", func() bool {
		var run events.RunStatus
		reply := s.Ask(events.QueryRun, `{"run_id": "`+id+`"}`)
		return reply.Code == "" && json.Unmarshal(reply.Body, &run) == nil && is(run)
	})
}
