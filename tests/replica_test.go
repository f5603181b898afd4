package tests

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

var twoReplicas = rig.Config{Replicas: 2}

// sideline keeps the second replica of each service away until join is called,
// so that the test knows which one has the work.
func sideline(s *rig.Stack, network *rig.Network) (join func()) {
	mend := network.Cut(func(link rig.Link) bool { return link.Replica == 1 })
	s.AwaitUnready(1, rig.Services...)
	return func() {
		mend()
		s.AwaitReady(1, rig.Services...)
	}
}

func TestOneOfTwoReplicasIsStopped(t *testing.T) {
	t.Parallel()
	s := rig.Start(t, twoReplicas)
	f := takeOff(t, s)
	s.Place(f.late)
	var exits []func()
	for _, service := range rig.Services {
		exits = append(exits, s.Terminate(service, 1))
	}
	f.release()
	for _, exited := range exits {
		exited()
	}
	f.land()
}

func TestSIGTERMLetsTheCallsInFlightFinish(t *testing.T) {
	// With a single try, one that is cut short would open a review.
	s, network := onNetwork(t, rig.Config{
		Replicas: 2, Env: []string{"RONDO_CALL_ATTEMPTS=1", "RONDO_CALL_TIMEOUT=" + rig.Patience.String()},
	})
	join := sideline(s, network)
	f := takeOff(t, s)

	paymentExited, deliveryExited := s.Terminate(rig.Payment, 0), s.Terminate(rig.Delivery, 0)
	s.AwaitUnready(0, rig.Payment, rig.Delivery)
	f.release()
	paymentExited()
	deliveryExited()
	// No replica of theirs is at work now, so the drain has published these.
	for _, o := range f.held {
		s.Await(o.id, results[o.call])
		equal(t, "tries of "+string(o.call), len(s.Record(o.id).Calls(o.call)), 1)
	}

	join()
	s.Place(f.late)
	f.awaitEnds()
	f.check()
}

func TestReplicasFreezeInsideTheirCalls(t *testing.T) {
	s, network := onNetwork(t, twoReplicas)
	join := sideline(s, network)
	f := takeOff(t, s)
	var wakes []func()
	for _, service := range rig.Services {
		wakes = append(wakes, s.Freeze(service, 0))
	}

	// The other replica takes over while Stripe is still working on the frozen one's request.
	join()
	s.Place(f.late)
	capture := f.held[slices.IndexFunc(f.held, func(o heldOrder) bool { return o.call == sandbox.Capture })]
	s.AwaitAnswer(capture.id, sandbox.Capture, http.StatusConflict)
	f.release()
	f.awaitEnds()

	// They wake to replies and messages that are long out of date. A drain sees them through.
	for i, service := range rig.Services {
		wakes[i]()
		s.AwaitReady(0, service)
		s.Stop(service, 0)
	}
	f.check()
}

func TestAReplicaFreezesInsideATransaction(t *testing.T) {
	s, network := onNetwork(t, twoReplicas)
	join := sideline(s, network)
	f := takeOff(t, s)

	// The test's own lock stops the replica halfway, and passes to it once it is frozen.
	lock, err := s.Database(rig.Inventory).Begin(t.Context())
	must(t, err)
	defer func() { _ = lock.Rollback(t.Context()) }()
	_, err = lock.Exec(t.Context(), `SELECT FROM stock WHERE sku = $1 FOR UPDATE`, f.late.Items[0].SKU)
	must(t, err)
	s.Place(f.late)
	// Behind this very lock: a replica's own sessions also wait for each other now and then.
	blocked := fmt.Sprintf(`pg_stat_activity WHERE %d = ANY(pg_blocking_pids(pid))`, lock.Conn().PgConn().PID())
	s.Eventually("inventory to wait for the lock", func() bool { return s.Count(rig.Inventory, blocked) > 0 })
	wake := s.Freeze(rig.Inventory, 0)
	must(t, lock.Commit(t.Context()))

	join()
	f.release()
	f.awaitEnds()

	// The woken replica finds its transaction gone, and must then work alone.
	wake()
	s.Stop(rig.Inventory, 1)
	f.land()
}
