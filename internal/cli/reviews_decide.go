package cli

import (
	"context"
	"errors"
	"fmt"
	"os/user"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/envelope"
	"github.com/rondo-saga/rondo/internal/words"
)

type (
	reviewsRetry     struct{ reviewDecider }
	reviewsSucceeded struct{ reviewDecider }
	reviewsFailed    struct{ reviewDecider }
)

func (c *reviewsRetry) Run(ctx context.Context, term terminal, parent *reviewsCommand) error {
	return c.decide(ctx, term, parent, events.DecisionRetry)
}

func (c *reviewsSucceeded) Run(ctx context.Context, term terminal, parent *reviewsCommand) error {
	return c.decide(ctx, term, parent, events.DecisionSucceeded)
}

func (c *reviewsFailed) Run(ctx context.Context, term terminal, parent *reviewsCommand) error {
	return c.decide(ctx, term, parent, events.DecisionFailed)
}

// A reviewDecider is what the three decisions have in common.
type reviewDecider struct {
	IDs []string `arg:"" name:"id" optional:"" help:"The reviews to decide."`
	All bool     `env:"-" help:"Decide every open review that passes the filters."`
	reviewFilter
	Note     string        `env:"-" placeholder:"TEXT" help:"Why, for whoever reads the events."`
	Operator string        `env:"-" placeholder:"NAME" help:"Who decides. Your user name by default."`
	Timeout  time.Duration `env:"-" default:"30s" help:"How long to wait for the answers."`
}

func (c *reviewDecider) Validate() error {
	switch {
	case c.All == (len(c.IDs) > 0):
		return errors.New("give either the ids of reviews or --all")
	case !c.All && c.reviewFilter != reviewFilter{}:
		return errors.New("--service, --call and --order go with --all")
	}
	return nil
}

// A rulingResult is how a decision stands when the command ends.
type rulingResult string

const (
	rulingApplied    rulingResult = "applied"
	rulingOvertaken  rulingResult = "overtaken" // the review closed in another way
	rulingRefused    rulingResult = "refused"
	rulingUnanswered rulingResult = "unanswered"
)

// A ruling is the decision on one review, and what has come of it.
type ruling struct {
	ReviewID string       `json:"review_id"`
	OrderID  string       `json:"order_id,omitzero"`
	Result   rulingResult `json:"result"`
	Detail   string       `json:"detail"`

	request events.ReviewResolved
	eventID string
}

func (c *reviewDecider) decide(ctx context.Context, term terminal, parent *reviewsCommand, decision string) error {
	if c.Operator == "" {
		me, err := user.Current()
		if err != nil {
			return fmt.Errorf("say who decides, with --operator: %w", err)
		}
		c.Operator = me.Username
	}
	rondo, err := parent.connect(ctx)
	if err != nil {
		return err
	}
	defer rondo.close()
	// The feed begins first, so that a review which closes meanwhile is seen to.
	answers, err := rondo.follow(ctx, fromNow)
	if err != nil {
		return err
	}
	defer answers.close()

	rulings, err := c.prepare(ctx, rondo, decision)
	if err != nil {
		return fmt.Errorf("nothing was sent: %w", err)
	}
	for _, r := range rulings {
		if err := r.send(ctx, rondo); err != nil {
			return fmt.Errorf("%w; `rondo reviews` shows which are still open", err)
		}
	}
	waiting, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	awaitRulings(waiting, answers, rulings)
	return reportRulings(term, parent.JSON, rulings)
}

// prepare refuses at once what would only become a dead letter.
func (c *reviewDecider) prepare(ctx context.Context, rondo *client, decision string) ([]*ruling, error) {
	chosen, err := c.choose(ctx, rondo)
	if err != nil {
		return nil, err
	}
	var rulings []*ruling
	for _, review := range chosen {
		r := &ruling{ReviewID: review.ReviewID, OrderID: review.OrderID, Result: rulingRefused}
		switch {
		case review.OrderID == "":
			r.Detail = "no open review has this id"
		case !slices.Contains(review.Decisions, decision):
			r.Detail = review.Call + " allows only " + strings.Join(review.Decisions, " or ")
		default:
			r.Result, r.Detail = rulingUnanswered, "the decision is stored; it may be waiting for a try in flight"
			r.request = events.ReviewResolved{OrderID: r.OrderID, ReviewID: r.ReviewID, Decision: decision, Operator: c.Operator, Note: c.Note}
			if err := checkRequest(r.request); err != nil {
				return nil, err
			}
		}
		rulings = append(rulings, r)
	}
	return rulings, nil
}

// choose returns each review once. One that is not open has only its id.
func (c *reviewDecider) choose(ctx context.Context, rondo *client) ([]openReview, error) {
	if c.All {
		return rondo.reviews(ctx, c.reviewFilter)
	}
	open, err := rondo.reviewsByID(ctx, c.IDs...)
	var chosen []openReview
	for i, id := range c.IDs {
		if !slices.Contains(c.IDs[:i], id) {
			review := open[id]
			review.ReviewID = id
			chosen = append(chosen, review)
		}
	}
	return chosen, err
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
	waiting, reviewOf := map[string]*ruling{}, map[string]string{}
	for _, r := range rulings {
		if r.Result == rulingUnanswered {
			waiting[r.ReviewID], reviewOf[r.eventID] = r, r.ReviewID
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
				if e.Decision == r.request.Decision && e.Operator == r.request.Operator {
					r.Result = rulingApplied
				}
				delete(waiting, r.ReviewID)
			}
		case events.MessageDeadLettered:
			if r := waiting[reviewOf[m.causedBy()]]; r != nil {
				r.Result, r.Detail = rulingRefused, fmt.Sprintf("dead letter %s: %s", e.DeadLetterID, e.Error)
				delete(waiting, r.ReviewID)
			}
		}
	}
}

func reportRulings(term terminal, asJSON bool, rulings []*ruling) error {
	if len(rulings) == 0 {
		fmt.Fprintln(term.err, "No open reviews.")
	}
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
			_, err = fmt.Fprintf(term.out, "%s: %s: %s\n", printable(r.ReviewID), paletteFor(term.out).paint(shade, string(r.Result)), printable(r.Detail))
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
