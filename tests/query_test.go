package tests

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// steps checks order.get's view of the three steps, once it has heard everything.
func steps(t *testing.T, s *rig.Stack, orderID string, inventory, payment, delivery events.StepState) {
	t.Helper()
	s.Settle()
	var got []events.Step
	for _, step := range s.Status(orderID).Steps {
		if step.State != events.StatePending && step.At.IsZero() {
			t.Errorf("the step %+v has no time", step)
		}
		got = append(got, events.Step{Name: step.Name, State: step.State})
	}
	equal(t, "steps", got, []events.Step{
		{Name: "inventory", State: inventory}, {Name: "payment", State: payment}, {Name: "delivery", State: delivery},
	})
}

func TestQueriesFollowAnOrder(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	id := order.OrderID
	release := s.Hold(id, sandbox.Authorize)
	restore := s.Fault(sandbox.Fault{OrderID: id, Call: sandbox.Capture, Kind: sandbox.Unavailable})
	s.Place(order)

	s.AwaitCall(id, sandbox.Authorize)
	steps(t, s, id, "in_progress", "pending", "pending")
	equal(t, "status", s.Status(id).Status, events.StatusPending)
	equal(t, "payment's call", s.Step(rig.Payment, id).Call, "authorize")
	equal(t, "delivery", s.Step(rig.Delivery, id), events.StepStatus{OrderID: id, State: "pending"})

	release()
	var open events.StepStatus
	s.Eventually("a second capture to fail", func() bool {
		open = s.Step(rig.Payment, id)
		return open.Call == "capture" && open.Attempts >= 2 && !open.NextTryAt.IsZero()
	})
	equal(t, "payment's state", open.State, "in_progress")
	contains(t, "last_error", open.LastError, "unavailable")
	steps(t, s, id, "in_progress", "in_progress", "in_progress")

	restore()
	s.Completed(order)
	steps(t, s, id, "completed", "completed", "completed")
	record := s.Record(id)
	equal(t, "tracking_number", s.Status(id).TrackingNumber, record.Bookings[0].TrackingNumber)
	equal(t, "payment", s.Step(rig.Payment, id), events.StepStatus{OrderID: id, State: "completed", ProviderRef: record.Intents[0].ID})
	equal(t, "delivery", s.Step(rig.Delivery, id), events.StepStatus{OrderID: id, State: "completed", ProviderRef: record.Bookings[0].ID})
}

func TestQueriesFollowAFailure(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	order.ShippingAddress.PostalCode = sandbox.PostalOutOfArea
	id := order.OrderID
	release := s.Hold(id, sandbox.Void)
	s.Place(order)

	s.AwaitCall(id, sandbox.Void)
	s.Settle()
	status, payment := s.Status(id), s.Step(rig.Payment, id)
	equal(t, "order", []string{string(status.Status), status.Reason, status.FailedStep}, []string{"cancelling", "out_of_area", "book"})
	equal(t, "payment", []string{string(payment.State), payment.Call}, []string{"compensating", "void"})

	release()
	s.Cancelled(order, "out_of_area", events.StepBook)
	steps(t, s, id, "compensated", "compensated", "failed")
	equal(t, "payment", s.Step(rig.Payment, id).State, "compensated")
	equal(t, "delivery", s.Step(rig.Delivery, id).State, "failed")
}

func TestQueriesShowSkippedSteps(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	order.Items[0].Quantity = rig.Stocked + 1
	s.Place(order)
	s.Cancelled(order, "out_of_stock", events.StepReserve)
	steps(t, s, order.OrderID, "failed", "skipped", "skipped")
	equal(t, "payment", s.Step(rig.Payment, order.OrderID).State, "skipped")
	equal(t, "delivery", s.Step(rig.Delivery, order.OrderID).State, "skipped")
}

func TestBadQueries(t *testing.T) {
	for subject, field := range map[string]string{
		"rondo.query.order.get":       "order_id",
		"rondo.query.inventory.stock": "sku",
		"rondo.query.payment.get":     "order_id",
		"rondo.query.delivery.get":    "order_id",
	} {
		t.Run(subject, func(t *testing.T) {
			s := shared(t)
			with := func(value string) string { return fmt.Sprintf(`{%q:%s}`, field, value) }
			for _, request := range []string{with(`"never heard of"`), with(`404`), with(`"' OR ''='"`)} {
				equal(t, "the code for "+request, s.Ask(subject, request).Code, "404")
			}
			for _, request := range []string{"", "not\r\nJSON", "[]", "null"} {
				equal(t, "the code for "+request, s.Ask(subject, request).Code, "400")
			}
			for _, request := range []string{"{}", with(`""`), with("true"), with(`"\u0000"`), with(`"` + strings.Repeat("x", 129) + `"`)} {
				reply := s.Ask(subject, request)
				equal(t, "the code for "+request, reply.Code, "400")
				contains(t, "the error for "+request, reply.Error, field)
			}
		})
	}
}

func TestAnOrderMakesNoSKUKnown(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	order.Items[0].SKU = s.ID("unknown")
	for range 2 {
		order.OrderID = s.ID("order")
		s.Place(order)
		s.Cancelled(order, "unknown_sku", events.StepReserve)
	}
	equal(t, "code", s.Ask(events.QueryStock, fmt.Sprintf(`{"sku":%q}`, order.Items[0].SKU)).Code, "404")
}
