package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/internal/query"
	"github.com/rondo-saga/rondo/internal/terminal"
)

type orderCommand struct {
	ID string `arg:"" help:"The order's id, or its beginning if that has 8 characters or more."`
	outputFlags
	clientSettings
}

func (orderCommand) Help() string {
	return `Examples:

  rondo order 1001
  rondo order '#1001' --json | jq -r .status`
}

func (c *orderCommand) Run(ctx context.Context, term terminal.Streams) error {
	rondo, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer rondo.Close()
	if c.ID, err = orderIDs(ctx, rondo).guess(term, c.ID, c.outputFlags); err != nil {
		return err
	}
	status, err := rondo.Order(ctx, c.ID)
	if errors.Is(err, query.ErrNotFound) {
		return refuse(term, "there is no order %q; if it was rejected, `rondo watch` with its id shows why", c.ID)
	}
	if err != nil {
		return err
	}
	report := newOrderReport(status, rondo.Steps(ctx, status.OrderID))
	if c.JSON {
		return terminal.WriteJSON(term.Out, report)
	}
	_, err = io.WriteString(term.Out, report.text(paletteFor(term.Out), time.Now()))
	return err
}

// An orderReport is what the order service says about an order, and what the services that call a provider add.
type orderReport struct {
	events.OrderStatus
	Explanation string
	details     []stepReport // none for a service that has not heard of the order
}

// A stepReport is a service's own answer about its step, or why there is none.
type stepReport struct {
	service string
	*events.StepStatus
	Refunds   []events.Refund   `json:"refunds,omitempty"`
	Shipments []events.Shipment `json:"shipments,omitempty"`
	Error     string            `json:"error,omitzero"`
}

func newOrderReport(status events.OrderStatus, answers []operator.StepAnswer) orderReport {
	r := orderReport{OrderStatus: status}
	for _, answer := range answers {
		if answer.Err == nil {
			r.details = append(r.details, stepReport{service: answer.Service, StepStatus: &answer.Status, Refunds: answer.Refunds, Shipments: answer.Shipments})
		} else if operator.Unanswered(answer.Err) {
			r.details = append(r.details, stepReport{service: answer.Service, Error: answer.Err.Error()})
		}
	}
	r.Explanation = r.explain()
	return r
}

// detail returns a zero report if the service has added nothing.
func (r orderReport) detail(service string) stepReport {
	for _, detail := range r.details {
		if detail.service == service {
			return detail
		}
	}
	return stepReport{}
}

// MarshalJSON makes each detail a member, under its service's name. A map would lose their order.
func (r orderReport) MarshalJSON() ([]byte, error) {
	var members []string
	for _, detail := range r.details {
		value, err := json.Marshal(detail, jsontext.AllowInvalidUTF8(true))
		if err != nil {
			return nil, err
		}
		members = append(members, fmt.Sprintf("%q:%s", detail.service, value))
	}
	return json.Marshal(struct {
		events.OrderStatus
		Explanation string         `json:"explanation"`
		Details     jsontext.Value `json:",embed"`
	}{r.OrderStatus, r.Explanation, jsontext.Value("{" + strings.Join(members, ",") + "}")}, jsontext.AllowInvalidUTF8(true))
}
