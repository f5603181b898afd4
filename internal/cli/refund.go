package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/internal/terminal"
)

type refundCommand struct {
	Order   string        `arg:"" help:"The order's id, or 8 characters or more of its beginning and three dots."`
	Amount  minorUnits    `env:"-" xor:"amount" required:"" placeholder:"N" help:"How much, in minor units: 1250 is 12.50 EUR or 1250 JPY."`
	All     bool          `env:"-" xor:"amount" required:"" help:"Refund all that is left."`
	ID      string        `env:"-" name:"id" placeholder:"ID" help:"The refund's id. By default it follows from the amount, so that the same command never pays twice."`
	Timeout time.Duration `env:"-" default:"30s" help:"How long to wait for the outcome."`
	operator.Signature
	outputFlags
	clientSettings
}

func (refundCommand) Help() string {
	return `It exits with 0 once the money is paid back, 3 if the refund is refused or fails, and 4 if the outcome is still to come.

Examples:

  rondo refund 1001 --amount 500 --note 'chipped cup'
  rondo refund 1001 --amount 500 --id second-cup
  rondo refund 0192f3a1... --all --json`
}

// minorUnits is an amount of money, which is never 0: in a request, that would stand for all that is left.
type minorUnits int64

// UnmarshalText takes decimal digits only.
func (m *minorUnits) UnmarshalText(text []byte) error {
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil || n < 1 {
		return errors.New("must be a whole number of minor units above 0, such as 1250 for 12.50 in a currency with cents")
	}
	*m = minorUnits(n)
	return nil
}

type refundReport struct {
	OrderID  string `json:"order_id"`
	RefundID string `json:"refund_id"`
	operator.Answer
}

func (c *refundCommand) Run(ctx context.Context, term terminal.Streams) error {
	defaultID := "cli-all"
	if c.Amount > 0 {
		defaultID = fmt.Sprintf("cli-%d", c.Amount)
	}
	request := events.RefundRequested{OrderID: c.Order, RefundID: cmp.Or(c.ID, defaultID), Amount: int64(c.Amount), Note: c.Note}
	if err := operator.Validate(request); err != nil {
		return err
	}
	rondo, err := c.connectAs(ctx, c.Signature)
	if err != nil {
		return err
	}
	defer rondo.Close()
	if request.OrderID, err = orderIDs(ctx, rondo).whole(term, c.Order); err != nil {
		return err
	}
	answer, err := rondo.Request(ctx, request, c.Timeout)
	if err != nil {
		return fmt.Errorf("%w; it is safe to run the same command again", err)
	}

	report := refundReport{OrderID: request.OrderID, RefundID: request.RefundID, Answer: answer}
	shade, status := red, exitStatus(exitRefused)
	switch answer.Result {
	case operator.ResultApplied:
		shade, status = green, 0
	case operator.ResultPending, operator.ResultUnanswered:
		shade, status = yellow, exitUndecided
	default:
	}
	if c.JSON {
		err = terminal.WriteJSON(term.Out, report)
	} else {
		_, err = fmt.Fprint(term.Out, report.text(paletteFor(term.Out), shade))
	}
	if err != nil || status == 0 {
		return err
	}
	return status
}

func (r refundReport) text(colours palette, shade colour) string {
	text := fmt.Sprintf("Refund %s of order %s: %s\n",
		terminal.Printable(r.RefundID), terminal.Printable(r.OrderID), colours.paint(shade, terminal.Printable(r.Detail)))
	if r.Repeat {
		text += "It was on record already, so nothing more is paid. For another refund, give a new --id.\n"
	}
	return text
}
