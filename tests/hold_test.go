package tests

import (
	"strconv"
	"testing"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

func TestTheCaptureWaitsForTheHoldAcrossARestart(t *testing.T) {
	t.Parallel()
	s := rig.Start(t, impatient)
	order := s.NewOrder()
	order.HoldUntil = time.Now().Add(3 * time.Second).In(time.FixedZone("", 9*60*60))
	s.Place(order)
	s.Await(order.OrderID, "DeliveryScheduled")
	s.Settle()
	s.Kill(rig.Payment, 0)
	s.Restart(rig.Payment, 0)
	s.Completed(order)
	notBefore(t, "the capture", s.Record(order.OrderID).Calls(sandbox.Capture)[0].Time, order.HoldUntil)
}

func TestCancellingDuringTheHoldIsFree(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	id := order.OrderID
	order.HoldUntil = time.Now().Add(events.MaxHold - time.Minute)
	s.Place(order)
	s.Await(id, "DeliveryScheduled")
	s.Settle()
	equal(t, "money", s.Record(id).Money(), sandbox.Money{Held: 3700})
	held := "capture held until " + order.HoldUntil.Format(time.DateTime)
	says(t, rondo(t, s, 0, "watch", id, "--no-follow"), held)
	says(t, rondo(t, s, 0, "order", id), "is pending", held)

	s.Cancel(id)
	s.Cancelled(order, "requested", "")
	neverCalled(t, s, id, sandbox.Capture, sandbox.Refund)
}

func TestAHoldInThePastHoldsNothing(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	order.HoldUntil = time.Now().AddDate(-1, 0, 0)
	s.Place(order)
	s.Completed(order)
}

func TestABadHoldIsRejected(t *testing.T) {
	for name, value := range map[string]string{
		"over four days": strconv.Quote(time.Now().Add(events.MaxHold + time.Hour).Format(time.RFC3339)),
		"the last year":  `"9999-12-31T23:59:59Z"`,
		"no offset":      `"2020-01-31T09:00:00"`,
		"no such day":    `"2020-02-30T09:00:00Z"`,
		"words":          `"tomorrow"`,
		"a number":       `1580461200`,
	} {
		t.Run(name, func(t *testing.T) {
			s := shared(t)
			order := s.NewOrder()
			s.Publish(edited(t, s, order, `"currency"`, `"hold_until":`+value+`,"currency"`))
			rejected := rig.Await[events.OrderRejected](s, order.OrderID)
			equal(t, "reason", rejected.Reason, events.ReasonInvalid)
			equal(t, "field", rejected.Errors[0].Field, "hold_until")
			untouched(t, s, order)
		})
	}
}
