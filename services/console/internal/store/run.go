package store

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/catalog"
	"github.com/rondo-saga/rondo/internal/flowtree"
	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/internal/phrase"
)

// The host of flows keeps its runs, so the console asks it, and stores only their problems and decisions.

// The verbs that act on a run. The database holds these values.
const (
	StartRun  operator.Verb = "start_run"
	Signal    operator.Verb = "signal"
	CancelRun operator.Verb = "cancel_run"
)

// Namespace names the system that the console serves.
func (s *Store) Namespace() string { return string(s.rondo.Namespace) }

// HasOrders is false for a system that is built on the libraries, of which the console knows only the flows.
func (s *Store) HasOrders() bool { return s.Namespace() == catalog.Namespace }

// Runs asks for a page of runs, and adds an empty one if there are others.
func (s *Store) Runs(ctx context.Context, q events.RunsQuery) ([]events.RunSummary, error) {
	q.Limit = PageSize
	page, err := s.rondo.Runs(ctx, q)
	if page.HasMore {
		page.Runs = append(page.Runs, events.RunSummary{})
	}
	return page.Runs, err
}

// Flows asks for each version of each flow that is being served.
func (s *Store) Flows(ctx context.Context) ([]events.FlowShape, error) { return s.rondo.Flows(ctx) }

// Run asks how a run stands.
func (s *Store) Run(ctx context.Context, id string) (events.RunStatus, error) {
	return s.rondo.Run(ctx, id)
}

// LettersOfRun returns the open dead letters that name a run.
func (s *Store) LettersOfRun(ctx context.Context, id string) ([]Problem, error) {
	return read(ctx, s, pgx.RowToStructByPos[Problem], selectProblems+`run_id = $1 AND run_id <> '' AND kind = 'letter' ORDER BY id LIMIT $2`, id, PageSize)
}

// ActionsOnRun returns the latest decisions about a run.
func (s *Store) ActionsOnRun(ctx context.Context, id string) ([]Action, error) {
	return read(ctx, s, pgx.RowToStructByPos[Action], selectActions+`
		id = ANY(ARRAY(SELECT action_id FROM action_items WHERE run_id = $1 AND run_id <> '')) ORDER BY at DESC, id DESC LIMIT $2`, id, PageSize)
}

// isOfFlows reports whether a type is that of a run's input, or of an event of the flows service.
func isOfFlows(eventType string) bool {
	switch eventType {
	case events.RunRequested{}.EventType(), events.RunSignalled{}.EventType(), events.RunCancellationRequested{}.EventType():
		return true
	}
	return publisherOf(eventType) == catalog.Flows.Name
}

// meansTheSameEverywhere reports whether the libraries define a type. In a user's system any other is the user's own, whatever its name.
func meansTheSameEverywhere(eventType string) bool {
	switch eventType {
	case events.MessageDeadLettered{Service: publisherOf(eventType)}.EventType(), events.DeadLetterClosed{Service: publisherOf(eventType)}.EventType():
		return true
	}
	return isOfFlows(eventType) || publisherOf(eventType) == catalog.Console.Name
}

// tellRunFromOrder moves an id that is a run's out of OrderID, where the events that all services share have it.
func (s *Store) tellRunFromOrder(e *Event) {
	isOfRun := isOfFlows(e.Type)
	switch data := e.Data.(type) {
	case events.OfRun:
		e.OrderID = data.Run()
	case events.ReviewResolved:
		isOfRun = strings.HasPrefix(data.ReviewID, catalog.Flows.Name+"-")
	case events.MessageDeadLettered:
		isOfRun = isOfRun || isOfFlows(s.rondo.Namespace.AsRondos(data.Subject))
	}
	if isOfRun {
		e.RunID = e.OrderID
	}
	if isOfRun || !s.HasOrders() {
		e.OrderID = ""
	}
}

// decisionOnRun passes over the starts and signals of programs, which are a flow's everyday traffic.
func decisionOnRun(e *Event) Action {
	switch data := e.Data.(type) {
	case events.RunRequested:
		if e.Source == operator.CommandSource {
			return Action{Verb: StartRun, Target: data.RunID, What: clip(data.Flow)}
		}
	case events.RunSignalled:
		if e.Source == operator.CommandSource {
			return Action{Verb: Signal, Target: data.RunID, What: DescribeSignal(data)}
		}
	case events.RunCancellationRequested:
		return Action{Verb: CancelRun, Target: data.RunID}
	}
	return Action{}
}

// DescribeSignal leaves out the data, which may be personal.
func DescribeSignal(signal events.RunSignalled) string {
	return phrase.Because(signal.Signal, signal.Refuse)
}

// awaitedKeyOfRun is [awaitedKey] for a run's inputs. A signal may be kept for later, and a cancellation may wait for the pivot.
func awaitedKeyOfRun(input events.OfRun, source, eventID string) string {
	if _, isSignal := input.(events.RunSignalled); isSignal {
		return keyFor(input, input.Run(), flowtree.SignalRef(source, eventID))
	}
	return keyFor(input, input.Run(), "")
}

func answersOfRun(e *Event) []answer {
	toSignal := func(ref, refusal string) []answer {
		if ref == "" {
			return nil
		}
		return []answer{{keyFor(events.RunSignalled{}, e.RunID, ref), refusal, refusal != "", e.At}}
	}
	toCancellation := func(refusal string) []answer {
		return []answer{{keyFor(events.RunCancellationRequested{}, e.RunID, ""), refusal, refusal != "", e.At}}
	}
	// A signal that was kept for an await which the run never reached gets no event. See settleItems.
	noMoreAwaits := answer{"no more awaits " + e.RunID, "", false, e.At}
	switch data := e.Data.(type) {
	case events.RunStarted: // a repeat of its request gets no event of its own
		return []answer{{keyFor(events.RunRequested{}, e.RunID, ""), "", false, e.At}}
	case events.RunRejected:
		return []answer{{e.CausationID, phrase.Because(data.Reason, data.Message), true, e.At}}
	case events.StepDone:
		return toSignal(data.SignalRef, "")
	case events.StepRefused:
		return toSignal(data.SignalRef, "")
	case events.RunSignalRefused:
		return toSignal(data.SignalRef, phrase.Because(data.Reason, data.Message))
	case events.RunUndoing:
		return append(toCancellation(""), noMoreAwaits)
	case events.RunCompleted:
		return []answer{noMoreAwaits}
	case events.RunCancellationRefused:
		return toCancellation(data.Reason)
	}
	return nil
}
