package cli

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/rondo-saga/rondo/events"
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

func (c *reviewDecider) decide(ctx context.Context, term terminal, parent *reviewsCommand, decision string) (err error) {
	if c.Operator, err = operatorOrUser(c.Operator); err != nil {
		return err
	}
	prepare := func(ctx context.Context, rondo *client) ([]*ruling, error) { return c.prepare(ctx, rondo, decision) }
	return hearing{noun: "reviews", timeout: c.Timeout, json: parent.JSON, prepare: prepare}.hold(ctx, term, parent.clientSettings)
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
