package upgrade

import (
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

func (m *manifest) order(s *rig.Stack, stage string, ends events.Status) events.Order {
	order, onHand := s.NewOrder(), map[string]int64{}
	for _, item := range order.Items {
		if onHand[item.SKU] = rig.Stocked; ends == events.StatusCompleted {
			onHand[item.SKU] -= item.Quantity
		}
	}
	m.Orders = append(m.Orders, savedOrder{stage, order.OrderID, ends, onHand})
	return order
}

// stageCheckouts brings an order to each stage, and stops everything there.
func (m *manifest) stageCheckouts(s *rig.Stack) (brokerDir string) {
	const completed, cancelled = events.StatusCompleted, events.StatusCancelled
	stall := func(order events.Order, call sandbox.Call, kind sandbox.Kind) (release func()) {
		release = s.Fault(sandbox.Fault{OrderID: order.OrderID, Call: call, Kind: kind})
		s.Place(order)
		s.AwaitCall(order.OrderID, call)
		return release
	}

	done := m.order(s, "finished", completed)
	s.Place(done)
	s.Finished(done.OrderID, completed)
	for _, call := range []sandbox.Call{sandbox.Prepare, sandbox.Authorize, sandbox.Book, sandbox.Dispatch} {
		stall(m.order(s, "waiting to try "+string(call)+" again", completed), call, sandbox.Unavailable)
	}
	stall(m.order(s, "captured, with the result unknown", completed), sandbox.Capture, sandbox.HoldReply)
	unwinding := m.order(s, "unwinding", cancelled)
	unwinding.ShippingAddress.PostalCode = sandbox.PostalOutOfArea
	stall(unwinding, sandbox.Void, sandbox.Unavailable)
	reviewed := m.order(s, "under review", completed)
	stall(reviewed, sandbox.Dispatch, sandbox.Refuse)
	m.Review = s.Opened(reviewed.OrderID, 1)

	unreadable := s.Structured(s.Envelope(events.StockReceived{}))
	s.Publish(unreadable)
	s.Eventually("a dead letter", func() bool { return len(s.DeadLetters(unreadable.Data)) == 1 })
	m.DeadLetter = s.DeadLetters(unreadable.Data)[0].ID

	unsent, unread := m.order(s, "booked, with the event unsent", completed), m.order(s, "not yet read", completed)
	late, held := m.order(s, "past its deadline", cancelled), m.order(s, "on hold", completed)
	release := stall(unsent, sandbox.Book, sandbox.Hold)
	late.HoldUntil, held.HoldUntil = time.Now().Add(events.MaxHold/2), time.Now().Add(10*time.Second)
	s.Place(late)
	s.Place(held)
	s.Await(late.OrderID, "DeliveryScheduled")
	s.Await(held.OrderID, "DeliveryScheduled")
	s.AwaitRead()
	s.AwaitSent()

	s.KillAll(rig.Order)
	s.Place(unread)
	brokerDir = s.StopBroker()
	release()
	s.Eventually("an unsent event", func() bool { return s.Count(rig.Delivery, `outbox_events WHERE epoch = 0`) > 0 })
	s.KillAll(rig.Inventory, rig.Payment, rig.Delivery, rig.Notification, rig.Console, rig.Flows, rig.Gateway)
	s.KillAll(rig.Sandbox) // last, or the errors of calls would store its address
	s.Exec(rig.Order, `UPDATE saga_states SET wake_at = now() WHERE key = $1`, late.OrderID)
	// Or the capture would race the deadline on a later date.
	s.Exec(rig.Payment, `UPDATE saga_states SET wake_at = 'now'::timestamptz + '100 years' WHERE key = $1`, late.OrderID)
	s.Exec(rig.Payment, `UPDATE payments SET hold_until = 'now'::timestamptz + '100 years' WHERE order_id = $1`, late.OrderID)
	return brokerDir
}
