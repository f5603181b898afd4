package tests

import (
	"testing"

	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

func TestAStuckOrderDoesNotKeepOthersOutOfTheWindow(t *testing.T) {
	t.Parallel()
	s := rig.Start(t, rig.Config{Env: []string{"RONDO_ORDER_WINDOW=1"}})
	stuck, next := s.NewOrder(), s.NewOrder()
	release := s.Hold(stuck.OrderID, sandbox.Authorize)
	s.Place(stuck)
	s.AwaitCall(stuck.OrderID, sandbox.Authorize)

	s.Place(next)
	s.Await(next.OrderID, "DeliveryDispatched")
	release()
	s.Await(stuck.OrderID, "DeliveryDispatched")
	s.Settle()
	s.Completed(stuck)
	s.Completed(next)
}
