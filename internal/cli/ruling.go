package cli

import (
	"cmp"
	"context"
	"fmt"
	"os/user"
	"time"

	"github.com/google/uuid"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/envelope"
	"github.com/rondo-saga/rondo/internal/words"
)

// A rulingResult is how a decision stands when the command ends.
type rulingResult string

const (
	rulingApplied    rulingResult = "applied"
	rulingOvertaken  rulingResult = "overtaken" // it closed in another way
	rulingRefused    rulingResult = "refused"
	rulingUnanswered rulingResult = "unanswered"
)

// A ruling is the decision on one review or case, and what has come of it.
type ruling struct {
	ReviewID string       `json:"review_id,omitzero"`
	CaseID   string       `json:"case_id,omitzero"`
	OrderID  string       `json:"order_id,omitzero"`
	Result   rulingResult `json:"result"`
	Detail   string       `json:"detail"`

	request events.Event
	eventID string
}

func (r *ruling) id() string { return cmp.Or(r.ReviewID, r.CaseID) }

func operatorOrUser(operator string) (string, error) {
	if operator != "" {
		return operator, nil
	}
	me, err := user.Current()
	if err != nil {
		return "", fmt.Errorf("say who decides, with --operator: %w", err)
	}
	return me.Username, nil
}

// A hearing sends decisions on reviews or cases, and reports what comes of them.
type hearing struct {
	noun    string // which is also the command that lists them
	timeout time.Duration
	json    bool
	prepare func(context.Context, *client) ([]*ruling, error)
}

func (h hearing) hold(ctx context.Context, term terminal, settings clientSettings) error {
	rondo, err := settings.connect(ctx)
	if err != nil {
		return err
	}
	defer rondo.close()
	// The feed begins first, so that one which closes meanwhile is seen to.
	answers, err := rondo.follow(ctx, fromNow)
	if err != nil {
		return err
	}
	defer answers.close()

	rulings, err := h.prepare(ctx, rondo)
	if err != nil {
		return fmt.Errorf("nothing was sent: %w", err)
	}
	if len(rulings) == 0 {
		fmt.Fprintf(term.err, "No open %s.\n", h.noun)
	}
	for _, r := range rulings {
		if err := r.send(ctx, rondo); err != nil {
			return fmt.Errorf("%w; `rondo %s` shows which are still open", err, h.noun)
		}
	}
	waiting, cancel := context.WithTimeout(ctx, h.timeout)
	defer cancel()
	awaitRulings(waiting, answers, rulings)
	return reportRulings(term, h.json, rulings)
}

func (r *ruling) send(ctx context.Context, rondo *client) error {
	if r.Result == rulingRefused {
		return nil
	}
	r.eventID = uuid.NewString()
	e, err := envelope.New(cliSource, r.eventID, r.OrderID, r.request)
	if err == nil {
		err = rondo.publish(ctx, e)
	}
	return err
}

// awaitRulings notes the answers, until all have come or ctx ends.
func awaitRulings(ctx context.Context, answers *feed, rulings []*ruling) {
	waiting, targetOf := map[string]*ruling{}, map[string]string{}
	for _, r := range rulings {
		if r.Result == rulingUnanswered {
			waiting[r.id()], targetOf[r.eventID] = r, r.id()
		}
	}
	for len(waiting) > 0 {
		m, err := answers.next(ctx)
		if err != nil {
			return
		}
		switch e := m.data.(type) {
		case events.ReviewClosed:
			if r := waiting[e.ReviewID]; r != nil {
				r.Result, r.Detail = rulingOvertaken, words.Closing(e)
				if sent, _ := r.request.(events.ReviewResolved); e.Decision == sent.Decision && e.Operator == sent.Operator {
					r.Result = rulingApplied
				}
				delete(waiting, r.ReviewID)
			}
		case events.CaseClosed:
			if r := waiting[e.CaseID]; r != nil {
				r.Result, r.Detail = rulingOvertaken, e.Operator+" closed it"
				if m.causedBy() == r.eventID {
					r.Result = rulingApplied
				}
				delete(waiting, r.CaseID)
			}
		case events.MessageDeadLettered:
			if r := waiting[targetOf[m.causedBy()]]; r != nil {
				r.Result, r.Detail = rulingRefused, fmt.Sprintf("dead letter %s: %s", e.DeadLetterID, e.Error)
				delete(waiting, r.id())
			}
		}
	}
}

func reportRulings(term terminal, asJSON bool, rulings []*ruling) error {
	var status exitStatus
	for _, r := range rulings {
		shade := green
		switch r.Result {
		case rulingOvertaken, rulingRefused:
			shade, status = red, max(status, exitRefused)
		case rulingUnanswered:
			shade, status = yellow, exitUndecided
		case rulingApplied:
		}
		var err error
		if asJSON {
			err = writeJSON(term.out, r)
		} else {
			_, err = fmt.Fprintf(term.out, "%s: %s: %s\n", printable(r.id()), paletteFor(term.out).paint(shade, string(r.Result)), printable(r.Detail))
		}
		if err != nil {
			return err
		}
	}
	if status != 0 {
		return status
	}
	return nil
}
