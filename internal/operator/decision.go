package operator

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/catalog"
)

// A Verb is something that an operator can do. The console stores these values.
type Verb string

// The verbs.
const (
	// On a review.
	Retry     Verb = events.DecisionRetry
	Succeeded Verb = events.DecisionSucceeded
	Failed    Verb = events.DecisionFailed
	// On a dead letter.
	Replay  Verb = "replay"
	Discard Verb = "discard"
	// On a case.
	Close  Verb = "close"
	Accept Verb = "accept"
	// On an order.
	Cancel Verb = "cancel"
	// On the gateway's keys and webhooks.
	AddKey        Verb = "add_key"
	RevokeKey     Verb = "revoke_key"
	AddWebhook    Verb = "add_webhook"
	ResendWebhook Verb = "resend_webhook"
	RemoveWebhook Verb = "remove_webhook"
)

// A Decision is what an operator wants done, and why.
type Decision struct {
	Verb           Verb
	Operator, Note string
}

// A Target is the review, dead letter, case or order that a decision is about.
type Target struct{ ID, OrderID, Service string }

// Input returns the event that asks Rondo to carry the decision out on a target.
func (d Decision) Input(t Target) events.Event {
	switch d.Verb {
	case Cancel:
		return events.CancellationRequested{OrderID: t.ID, Note: d.Note}
	case Close, Accept:
		return events.CaseResolved{CaseID: t.ID, Operator: d.Operator, Note: d.Note, Accept: d.Verb == Accept}
	case Replay:
		return events.ReplayRequested{Service: t.Service, DeadLetterID: t.ID, Operator: d.Operator}
	case Discard:
		return events.DiscardRequested{Service: t.Service, DeadLetterID: t.ID, Operator: d.Operator}
	default:
		return events.ReviewResolved{OrderID: t.OrderID, ReviewID: t.ID, Decision: string(d.Verb), Operator: d.Operator, Note: d.Note}
	}
}

// A Result says in one word what came of a decision.
type Result string

// The results.
const (
	ResultApplied    Result = "applied"
	ResultOvertaken  Result = "overtaken" // the review or case closed in another way first
	ResultRefused    Result = "refused"
	ResultUnanswered Result = "unanswered" // the decision is stored, and its answer did not come in time
	ResultFailed     Result = "failed"     // a replay ran, and the dead letter is still open
)

// An Outcome is what came of a decision on one review or case.
type Outcome struct {
	ReviewID string `json:"review_id,omitzero"`
	CaseID   string `json:"case_id,omitzero"`
	OrderID  string `json:"order_id,omitzero"`
	Result   Result `json:"result"`
	Detail   string `json:"detail"`

	eventID string // of the input that was sent
}

// ID returns that of the review or the case.
func (o *Outcome) ID() string { return cmp.Or(o.ReviewID, o.CaseID) }

func (o *Outcome) target() Target { return Target{ID: o.ID(), OrderID: o.OrderID} }

// decide sends a decision on several reviews or cases, and waits up to timeout for the answers.
// choose returns an outcome for each: unanswered for one to send, and refused for
// one on which the decision would only become a dead letter.
func (c *Client) decide(ctx context.Context, d Decision, timeout time.Duration, choose func() ([]*Outcome, error)) ([]*Outcome, error) {
	// Following begins first, so that we hear of a target that closes while we choose.
	answers, err := c.Follow(ctx, FromNow)
	if err != nil {
		return nil, err
	}
	defer answers.Close()

	outcomes, err := choose()
	var toSend []*Outcome
	for _, o := range outcomes {
		if o.Result == ResultUnanswered {
			toSend = append(toSend, o)
			err = cmp.Or(err, Validate(d.Input(o.target())))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("nothing was sent: %w", err)
	}
	for _, o := range toSend {
		if o.eventID, err = c.Send(ctx, o.OrderID, d.Input(o.target())); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	d.awaitAnswers(ctx, answers, toSend)
	return outcomes, nil
}

// awaitAnswers fills in the outcomes, until all are answered or ctx ends.
func (d Decision) awaitAnswers(ctx context.Context, answers *Feed, sent []*Outcome) {
	waiting := map[string]*Outcome{} // by the id of the review or case
	targetOf := map[string]string{}  // by the id of the input
	for _, o := range sent {
		waiting[o.ID()] = o
		targetOf[o.eventID] = o.ID()
	}
	settle := func(id string, result Result, detail string) {
		if o := waiting[id]; o != nil {
			o.Result, o.Detail = result, detail
			delete(waiting, id)
		}
	}
	for len(waiting) > 0 {
		m, err := answers.Next(ctx)
		if err != nil {
			return
		}
		switch e := m.Data.(type) {
		case events.ReviewClosed:
			result := ResultOvertaken
			if Verb(e.Decision) == d.Verb && e.Operator == d.Operator {
				result = ResultApplied
			}
			settle(e.ReviewID, result, catalog.Closing(e))
		case events.CaseClosed:
			result := ResultOvertaken
			if targetOf[m.CausedBy()] == e.CaseID {
				result = ResultApplied
			}
			settle(e.CaseID, result, e.Operator+" closed it")
		case events.MessageDeadLettered:
			settle(targetOf[m.CausedBy()], ResultRefused, fmt.Sprintf("dead letter %s: %s", e.DeadLetterID, e.Error))
		}
	}
}
