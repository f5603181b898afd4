package cli

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/rondo-saga/rondo/events"
)

type orderCommand struct {
	ID string `arg:"" help:"The order's id."`
	outputFlags
	clientSettings
}

func (orderCommand) Help() string {
	return `Examples:

  rondo order 1001
  rondo order '#1001' --json | jq -r .status`
}

func (c *orderCommand) Run(ctx context.Context, term terminal) error {
	rondo, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer rondo.close()
	status, err := rondo.orderStatus(ctx, c.ID)
	if errors.Is(err, errNotFound) {
		return term.refuse("there is no order %q; if it was rejected, `rondo watch` with its id shows why", c.ID)
	}
	if err != nil {
		return err
	}
	report := rondo.report(ctx, status)
	if c.JSON {
		return writeJSON(term.out, report)
	}
	_, err = io.WriteString(term.out, report.text(paletteFor(term.out), time.Now()))
	return err
}

// An orderReport is what three services say about an order.
type orderReport struct {
	events.OrderStatus
	Explanation string     `json:"explanation"`
	Payment     stepReport `json:"payment,omitzero"`
	Delivery    stepReport `json:"delivery,omitzero"`
}

// A stepReport is a service's own word, or why there is none. It is zero if the
// service has not heard of the order.
type stepReport struct {
	*events.StepStatus
	Error string `json:"error,omitzero"`
}

func (c *client) orderStatus(ctx context.Context, orderID string) (events.OrderStatus, error) {
	return ask[events.OrderStatus](ctx, c, events.QueryOrder, events.OrderQuery{OrderID: orderID})
}

// report adds the word of payment and delivery, as far as they give it.
func (c *client) report(ctx context.Context, status events.OrderStatus) orderReport {
	report := orderReport{OrderStatus: status}
	var asking sync.WaitGroup
	asking.Go(func() { report.Payment = c.stepReport(ctx, events.QueryPayment, status.OrderID) })
	asking.Go(func() { report.Delivery = c.stepReport(ctx, events.QueryDelivery, status.OrderID) })
	asking.Wait()
	report.Explanation = report.explain()
	return report
}

func (c *client) stepReport(ctx context.Context, subject, orderID string) stepReport {
	status, err := ask[events.StepStatus](ctx, c, subject, events.OrderQuery{OrderID: orderID})
	switch {
	case errors.Is(err, errNotFound):
		return stepReport{}
	case err != nil:
		return stepReport{Error: err.Error()}
	}
	return stepReport{StepStatus: &status}
}

func (r orderReport) ownWord(step string) stepReport {
	switch step {
	case "payment":
		return r.Payment
	case "delivery":
		return r.Delivery
	}
	return stepReport{}
}
