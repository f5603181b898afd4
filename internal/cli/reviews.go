package cli

import (
	"context"
	"io"
	"time"

	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/internal/terminal"
)

type reviewsCommand struct {
	List      reviewsList      `cmd:"" default:"withargs" help:"List the open reviews, oldest first."`
	Show      reviewsShow      `cmd:"" help:"Show a review, what to check at the provider, and what may be decided."`
	Retry     reviewsRetry     `cmd:"" help:"Make the call again, with a full set of tries."`
	Succeeded reviewsSucceeded `cmd:"" help:"Record that a void, refund, cancel or dispatch was done by hand."`
	Failed    reviewsFailed    `cmd:"" help:"Give up a booking or a dispatch, or a cancel whose parcel has left."`
	outputFlags
	systemSettings
}

func (reviewsCommand) Help() string {
	return `A review is a provider call whose tries have run out, or that must succeed and was refused.

Examples:

  rondo reviews
  rondo reviews show REVIEW
  rondo reviews succeeded REVIEW --note 'refunded by bank transfer'
  rondo reviews retry --all --service delivery`
}

type reviewFilter struct {
	Service string `env:"-" enum:",${reviewers}" default:"" placeholder:"NAME" help:"Only those of ${reviewers_help}."`
	Call    string `env:"-" enum:",${calls}" default:"" placeholder:"NAME" help:"Only those of this call, such as refund or book."`
	Order   string `env:"-" placeholder:"ID" help:"Only those of this order or run."`
}

type reviewsList struct{ reviewFilter }

func (c *reviewsList) Run(ctx context.Context, term terminal.Streams, parent *reviewsCommand) error {
	rondo, err := parent.connect(ctx)
	if err != nil {
		return err
	}
	defer rondo.Close()
	open, unread := rondo.Reviews(ctx, operator.ReviewFilter(c.reviewFilter))
	return writeList(term, parent.outputFlags, "open reviews", open, unread, func() error { return writeReviewTable(term.Out, open, time.Now()) })
}

type reviewsShow struct {
	ID string `arg:"" help:"The review's id."`
}

func (c *reviewsShow) Run(ctx context.Context, term terminal.Streams, parent *reviewsCommand) error {
	rondo, err := parent.connect(ctx)
	if err != nil {
		return err
	}
	defer rondo.Close()
	open, err := rondo.ReviewsByID(ctx, c.ID)
	review, found := open[c.ID]
	switch {
	case err != nil:
		return err
	case !found:
		return refuse(term, "no open review has the id %q; `rondo reviews` lists them", c.ID)
	case parent.JSON:
		return terminal.WriteJSON(term.Out, review)
	}
	_, err = io.WriteString(term.Out, reviewText(review, time.Now()))
	return err
}
