package tests

import (
	"testing"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// A flight is the work that an outage strikes: one order waiting in each call,
// forwards and in compensation, and one more that is yet to be placed.
type flight struct {
	t    *testing.T
	s    *rig.Stack
	held []heldOrder
	late events.Order
}

type heldOrder struct {
	id             string
	call           sandbox.Call
	release, check func()
}

func takeOff(t *testing.T, s *rig.Stack) *flight {
	t.Helper()
	f := &flight{t: t, s: s, late: s.NewOrder()}
	for _, call := range []sandbox.Call{
		sandbox.Refund, sandbox.Void, sandbox.Cancel, sandbox.Authorize, sandbox.Book, sandbox.Capture, sandbox.Dispatch,
	} {
		order := s.NewOrder()
		release := s.Hold(order.OrderID, call)
		f.held = append(f.held, heldOrder{order.OrderID, call, release, placeThrough(t, s, order, call)})
	}
	for _, o := range f.held {
		s.AwaitCall(o.id, o.call)
	}
	return f
}

// release lets the providers act and answer.
func (f *flight) release() {
	for _, o := range f.held {
		o.release()
	}
}

// awaitEnds waits for every order's last event, and sends no query.
func (f *flight) awaitEnds() {
	f.t.Helper()
	for _, o := range f.held {
		if f.s.Await(o.id, "OrderCompleted", "OrderCancelled").Name() == "OrderCompleted" {
			f.s.Await(o.id, "InventoryCommitted")
			f.s.Await(o.id, "DeliveryDispatched")
		}
	}
	f.s.Await(f.late.OrderID, "InventoryCommitted")
	f.s.Await(f.late.OrderID, "DeliveryDispatched")
}

// land checks that every order has ended as it would have on a quiet day.
func (f *flight) land() {
	f.t.Helper()
	f.awaitEnds()
	f.s.AwaitReady(0, rig.Services...)
	f.check()
}

func (f *flight) check() {
	f.t.Helper()
	f.s.Settle()
	for _, o := range f.held {
		o.check()
		oneEffect(f.t, f.s.Record(o.id), o.call)
		never(f.t, f.s, o.id, "ReviewOpened")
	}
	f.s.Completed(f.late)
	f.s.Unharmed()
}

// onNetwork makes the test parallel and gives it a stack whose links it can break.
func onNetwork(t *testing.T, config rig.Config) (*rig.Stack, *rig.Network) {
	t.Helper()
	t.Parallel()
	return rig.StartOnNetwork(t, config)
}

func toBroker(link rig.Link) bool   { return link.Peer == rig.Broker }
func toPostgres(link rig.Link) bool { return link.Peer == rig.Postgres }
