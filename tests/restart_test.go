package tests

import (
	"testing"

	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

func TestProcessesEndInTheMiddleOfAnOrder(t *testing.T) {
	t.Parallel()
	stack := rig.Start(t, impatient)

	for call, service := range map[sandbox.Call]string{sandbox.Capture: rig.Payment, sandbox.Book: rig.Delivery} {
		t.Run(service+" is killed before it hears the reply", func(t *testing.T) {
			s := stack.For(t)
			order := s.NewOrder()
			lift := s.Fault(sandbox.Fault{OrderID: order.OrderID, Call: call, Kind: sandbox.HoldReply})
			s.Place(order)
			s.AwaitCall(order.OrderID, call)
			s.Kill(service, 0)
			lift()
			s.Restart(service, 0)
			s.Completed(order)
			oneEffect(t, s.Record(order.OrderID), call)
		})
	}

	t.Run("the order is cancelled while inventory is stopped", func(t *testing.T) {
		s := stack.For(t)
		order := s.NewOrder()
		s.Stop(rig.Inventory, 0)
		s.Place(order)
		s.Cancel(order.OrderID)
		s.Await(order.OrderID, "PaymentSkipped")
		s.Await(order.OrderID, "DeliverySkipped")
		never(t, s, order.OrderID, "OrderCancelled")
		s.Restart(rig.Inventory, 0)
		s.Cancelled(order, "requested", "")
	})
}
