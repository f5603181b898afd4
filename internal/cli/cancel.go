package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/internal/query"
	"github.com/rondo-saga/rondo/internal/terminal"
)

type cancelCommand struct {
	ID       string        `arg:"" help:"The order's id, or 8 characters or more of its beginning and three dots."`
	Withdraw bool          `env:"-" help:"If it has completed, stop its parcel, refund it and put its units back."`
	Force    bool          `env:"-" help:"Send it even if no order is known to have the id. That uses the id up for good."`
	Timeout  time.Duration `env:"-" default:"30s" help:"How long to wait for the outcome."`
	operator.Signature
	outputFlags
	clientSettings
}

func (cancelCommand) Help() string {
	return `It exits with 0 once the order is cancelled or withdrawn, 3 if it is too late or the order is unknown, and 4 if the outcome is still to come.

Examples:

  rondo cancel 1006 --note 'ordered by mistake'
  rondo cancel 1001 --withdraw
  rondo cancel 1006 --timeout 2m --json`
}

// A cancelResult is how a cancellation stands when the command ends.
type cancelResult string

const (
	resultCancelled   cancelResult = "cancelled"
	resultRefused     cancelResult = "refused"
	resultCancelling  cancelResult = "cancelling"
	resultWithdrawn   cancelResult = "withdrawn"
	resultWithdrawing cancelResult = "withdrawing"
	resultUnanswered  cancelResult = "unanswered"
)

type cancelReport struct {
	OrderID string       `json:"order_id"`
	Result  cancelResult `json:"result"`
	Order   *orderReport `json:"order,omitzero"` // nil if the order service never answered

	withdraw bool
}

func (c *cancelCommand) Run(ctx context.Context, term terminal.Streams) error {
	request := events.CancellationRequested{OrderID: c.ID, Note: c.Note, Withdraw: c.Withdraw}
	if err := operator.Validate(request); err != nil {
		return err
	}
	rondo, err := c.connectAs(ctx, c.Signature)
	if err != nil {
		return err
	}
	defer rondo.Close()

	if !c.Force {
		if c.ID, err = orderIDs(ctx, rondo).whole(term, c.ID); err != nil {
			return err
		}
		request.OrderID = c.ID
		_, err := rondo.Order(ctx, c.ID)
		if errors.Is(err, query.ErrNotFound) {
			return refuse(term, "there is no order %q, so nothing was sent; --force cancels the id itself, and no order can ever use it", c.ID)
		}
		if err != nil {
			return fmt.Errorf("nothing was sent, because the id cannot be checked: %w; --force sends it unchecked", err)
		}
	}
	result, status, err := c.ask(ctx, rondo, request)
	if err != nil {
		return err
	}

	report := cancelReport{OrderID: c.ID, Result: result, withdraw: c.Withdraw}
	if status.Status != "" {
		report.Order = new(newOrderReport(status, rondo.Steps(context.WithoutCancel(ctx), status.OrderID)))
	}
	if c.JSON {
		err = terminal.WriteJSON(term.Out, report)
	} else {
		_, err = io.WriteString(term.Out, report.text(paletteFor(term.Out), time.Now()))
	}
	switch {
	case err != nil, report.Result == resultCancelled, report.Result == resultWithdrawn:
		return err
	case report.Result == resultRefused:
		return exitStatus(exitRefused)
	}
	return exitStatus(exitUndecided)
}

// ask sends the request, and waits for what comes of it. The status is zero if the order service never gave one.
func (c *cancelCommand) ask(ctx context.Context, rondo *operator.Client, request events.CancellationRequested) (cancelResult, events.OrderStatus, error) {
	if !request.Withdraw {
		if _, err := rondo.Send(ctx, c.ID, request); err != nil {
			return "", events.OrderStatus{}, err
		}
		status := rondo.AwaitEnd(ctx, c.ID, c.Timeout)
		return resultOf(status.Status), status, nil
	}

	answer, err := rondo.Request(ctx, request, c.Timeout)
	if err != nil {
		return "", events.OrderStatus{}, err
	}
	status, _ := rondo.Order(context.WithoutCancel(ctx), c.ID) // without it, the request counts as unanswered
	switch {
	case status.Withdrawn:
		return resultWithdrawn, status, nil
	case status.Withdrawing:
		return resultWithdrawing, status, nil
	case status.Status == events.StatusCompleted && answer.Result != operator.ResultRefused:
		return resultUnanswered, status, nil
	}
	return resultOf(status.Status), status, nil
}

func resultOf(status events.Status) cancelResult {
	switch status {
	case events.StatusCancelled:
		return resultCancelled
	case events.StatusCompleted:
		return resultRefused
	case events.StatusCancelling:
		return resultCancelling
	case events.StatusPending:
	}
	return resultUnanswered
}

func (r cancelReport) text(colours palette, now time.Time) string {
	switch r.Result {
	case resultRefused:
		if r.withdraw {
			return "Refused: the parcel has left.\n" + r.Order.text(colours, now)
		}
		return "Refused: it is too late to cancel.\n" + r.Order.text(colours, now) + r.withdrawalHint()
	case resultCancelling, resultWithdrawing:
		if r.Order.NeedsReview {
			return r.Order.text(colours, now) + "\nIt goes on once the review closes; there is no need to cancel again.\n"
		}
		return r.Order.text(colours, now) + "\nIt goes on by itself; there is no need to cancel again.\n"
	case resultUnanswered:
		return "The broker has the cancellation of " + terminal.Printable(r.OrderID) + ", but the order service has not answered yet.\n"
	case resultCancelled, resultWithdrawn:
	}
	return r.Order.text(colours, now)
}

func (r cancelReport) withdrawalHint() string {
	if r.Order.Fulfilment != events.FulfilmentUnshipped || r.Order.Withdrawing {
		return ""
	}
	return "\nIf the parcel has not left, --withdraw stops it and refunds the order.\n"
}
