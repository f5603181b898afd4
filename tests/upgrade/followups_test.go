package upgrade

import (
	"fmt"
	"testing"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// savedFollowUps are the orders that wait for something other than a step of checkout.
type savedFollowUps struct {
	Awaited       savedSale `json:"awaited"`
	Intent        string    `json:"intent"` // the awaited order's
	RefundPending savedSale `json:"refund_pending"`
	RefundRetried savedSale `json:"refund_retried"` // made, with the reply lost
	PartlyShipped savedSale `json:"partly_shipped"` // one unit of its first line has left
	Withdrawing   savedSale `json:"withdrawing"`
}

type savedSale struct {
	ID    string        `json:"id"`
	Total int64         `json:"total"`
	Lines []events.Line `json:"lines"`
}

const partRefund = 500

func saleOf(order events.Order) savedSale {
	sale := savedSale{ID: order.OrderID, Total: rig.Total(order)}
	for _, item := range order.Items {
		sale.Lines = append(sale.Lines, events.Line{SKU: item.SKU, Quantity: item.Quantity})
	}
	return sale
}

func stageFollowUps(s *rig.Stack) *savedFollowUps {
	sold := func() savedSale {
		order := s.NewOrder()
		s.Place(order)
		s.Completed(order)
		return saleOf(order)
	}
	f := &savedFollowUps{RefundPending: sold(), RefundRetried: sold(), PartlyShipped: sold(), Withdrawing: sold()}

	awaited := s.NewOrder()
	f.Awaited, f.Intent = saleOf(awaited), s.Waiting(awaited, sandbox.WayKonbini)
	awaited.Payment = events.Payment{Intent: f.Intent, PayBy: time.Now().Add(events.MaxPayBy / 2)}
	s.Place(awaited)
	s.Await(awaited.OrderID, "PaymentAwaited")
	s.AwaitCall(awaited.OrderID, sandbox.Lookup)

	s.Send(events.ShipmentReported{
		OrderID: f.PartlyShipped.ID, ShipmentID: "first", Status: events.ShipmentShipped,
		Items: []events.Line{{SKU: f.PartlyShipped.Lines[0].SKU, Quantity: 1}},
	})
	s.Await(f.PartlyShipped.ID, "ShipmentUpdated")

	stall := func(input events.Keyed, call sandbox.Call, kind sandbox.Kind) {
		s.Fault(sandbox.Fault{OrderID: input.Key(), Call: call, Kind: kind})
		s.Send(input)
		s.AwaitCall(input.Key(), call)
	}
	stall(events.RefundRequested{OrderID: f.RefundPending.ID, RefundID: "part", Amount: partRefund}, sandbox.Refund, sandbox.Pending)
	s.Await(f.RefundPending.ID, "RefundPending")
	stall(events.RefundRequested{OrderID: f.RefundRetried.ID, RefundID: "part", Amount: partRefund}, sandbox.Refund, sandbox.HoldReply)
	stall(events.CancellationRequested{OrderID: f.Withdrawing.ID, Withdraw: true}, sandbox.Cancel, sandbox.Unavailable)
	return f
}

// prolongWait sets a pay_by that no request may ask for. The services must have stopped.
func (f *savedFollowUps) prolongWait(s *rig.Stack) {
	for service, table := range map[string]string{rig.Order: "orders", rig.Payment: "payments", rig.Console: "orders"} {
		s.Exec(service, `UPDATE `+table+` SET pay_by = pay_by + '99 years' WHERE order_id = $1`, f.Awaited.ID)
	}
}

func (f *savedFollowUps) finish(t *testing.T, s *rig.Stack) {
	if got := s.Status(f.Awaited.ID); got.Status != events.StatusPending || !got.PayBy.After(time.Now()) {
		t.Errorf("the awaited order is %+v", got)
	}
	f.Awaited.wantStock(s, func(units int64) (onHand, reserved int64) { return rig.Stocked, units })
	s.Pay(f.Intent)
	send(s, events.PaymentReported{OrderID: f.Awaited.ID, Intent: f.Intent}) // the older the wait, the rarer Rondo's own looks
	s.Finished(f.Awaited.ID, events.StatusCompleted)
	f.Awaited.wantKept(t, s, 0)

	f.RefundPending.wantKept(t, s, partRefund)
	f.RefundRetried.wantKept(t, s, partRefund)
	f.shipTheRest(t, s)

	gone := f.Withdrawing
	s.Eventually("the withdrawal to end", func() bool { return s.Status(gone.ID).Withdrawn })
	gone.wantRefunded(t, s, gone.Total)
	gone.wantStock(s, func(int64) (onHand, reserved int64) { return rig.Stocked, 0 })
	if got := s.Record(gone.ID).Bookings; len(got) != 1 || got[0].Status != sandbox.BookingCancelled {
		t.Errorf("after the withdrawal the carrier has %+v", got)
	}
}

func (f *savedFollowUps) shipTheRest(t *testing.T, s *rig.Stack) {
	sale := f.PartlyShipped
	if got := s.Status(sale.ID).Fulfilment; got != events.FulfilmentPartial {
		t.Errorf("the partly shipped order is %s", got)
	}
	send(s, events.ShipmentReported{OrderID: sale.ID, ShipmentID: "rest", Status: events.ShipmentShipped})
	s.Eventually("the order to be shipped", func() bool { return s.Status(sale.ID).Fulfilment == events.FulfilmentShipped })
	parcels, shipped := s.Shipments(sale.ID), map[string]int64{}
	for _, parcel := range parcels {
		for _, line := range parcel.Items {
			shipped[line.SKU] += line.Quantity
		}
	}
	for _, line := range sale.Lines {
		if len(parcels) != 2 || shipped[line.SKU] != line.Quantity {
			t.Errorf("the parcels are %+v, want two with %+v between them", parcels, line)
		}
	}
	sale.wantKept(t, s, 0)
}

// wantKept checks a sale whose goods stay with the customer.
func (sale savedSale) wantKept(t *testing.T, s *rig.Stack, refunded int64) {
	t.Helper()
	sale.wantRefunded(t, s, refunded)
	sale.wantStock(s, func(units int64) (onHand, reserved int64) { return rig.Stocked - units, 0 })
}

func (sale savedSale) wantRefunded(t *testing.T, s *rig.Stack, refunded int64) {
	t.Helper()
	s.Eventually(fmt.Sprintf("%s to show %d refunded", sale.ID, refunded), func() bool { return s.Status(sale.ID).Refunded == refunded })
	if got, want := s.Record(sale.ID).Money(), (sandbox.Money{Captured: sale.Total, Refunded: refunded}); got != want {
		t.Errorf("%s: Stripe has %+v, want %+v", sale.ID, got, want)
	}
}

// wantStock waits until each line's SKU has the figures that follow from its units.
func (sale savedSale) wantStock(s *rig.Stack, figures func(units int64) (onHand, reserved int64)) {
	for _, line := range sale.Lines {
		onHand, reserved := figures(line.Quantity)
		s.Eventually(fmt.Sprintf("%s to have %d on hand, %d reserved and none unshipped", line.SKU, onHand, reserved), func() bool {
			got := s.Stock(line.SKU)
			return got.OnHand == onHand && got.Reserved == reserved && got.Unshipped == 0
		})
	}
}
