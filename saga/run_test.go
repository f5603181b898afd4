package saga_test

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rondo-saga/rondo/saga"
)

// eachPath runs a test with tries that begin at once, and with the sweeper alone.
func eachPath(t *testing.T, test func(r *rig, start func(saga.Participant[book]) replica)) {
	t.Run("fast path", func(t *testing.T) {
		r := newRig(t)
		test(r, r.start)
	})
	t.Run("sweeper", func(t *testing.T) {
		r := newRig(t)
		test(r, func(p saga.Participant[book]) replica {
			p.TurnOffFastPath()
			return r.start(p)
		})
	})
}

// slowPrinter reports each try, and holds it until it is released.
func slowPrinter(r *rig) (p printer, begun chan saga.Attempt, release chan struct{}) {
	begun, release = make(chan saga.Attempt, 100), make(chan struct{})
	p.do = func(ctx context.Context, a saga.Attempt) (saga.Result, error) {
		begun <- a
		select {
		case <-release:
		case <-r.Context().Done():
		}
		r, err := printAtOnce(ctx, a)
		return r, errors.Join(err, ctx.Err())
	}
	return p, begun, release
}

func TestACallIsRecordedThenMade(t *testing.T) {
	eachPath(t, func(r *rig, start func(saga.Participant[book]) replica) {
		p, begun, release := slowPrinter(r)
		start(shop(p))
		r.ask("request-1", "a")
		receive(r.T, begun)
		if s, err := saga.ReadState(r.Context(), r.db, "a"); err != nil || s != (saga.State{Call: "print", Tries: 1}) {
			r.Errorf("during the try the state is %+v, %v", s, err)
		}
		close(release)
		r.expectPrinted("a", poster{Asked: true, Ref: "poster a"})
		if r.count(`outbox_events WHERE convert_from(body, 'UTF8')::json->>'causationid' = 'request-1'`) != 1 {
			r.Error("the cause did not travel through the call")
		}

		r.ask("request-2", "a")
		r.awaitCount(`outbox_dead_letters WHERE error = 'a was asked for already'`, 1)
	})
}

func TestUnknownResultsAreTriedAgainUnderOneKey(t *testing.T) {
	eachPath(t, func(r *rig, start func(saga.Participant[book]) replica) {
		keys := make(chan string, 100)
		start(shop(printer{do: func(ctx context.Context, a saga.Attempt) (saga.Result, error) {
			if keys <- a.IdempotencyKey(); a.Number < 3 {
				return saga.Result{}, errors.New("out of\x00paper")
			}
			return printAtOnce(ctx, a)
		}}))
		r.ask("1", "a")
		r.expectPrinted("a", poster{Asked: true, Ref: "poster a", Unknowns: 2})
		if first := <-keys; len(keys) != 2 || <-keys != first || <-keys != first {
			r.Error("want three tries under one key")
		}
	})
}

func TestATryIsCutOffAtItsTimeout(t *testing.T) {
	r := newRig(t)
	p := shop(printer{do: func(ctx context.Context, _ saga.Attempt) (saga.Result, error) {
		<-ctx.Done()
		return saga.Result{}, ctx.Err()
	}})
	p.Limits = saga.Limits{Timeout: time.Millisecond}
	r.start(p)
	r.ask("1", "a")
	r.awaitCount(`saga_states WHERE last_error = 'context deadline exceeded'`, 1)
}

func TestADeadReplicasTryIsTakenOver(t *testing.T) {
	r := newRig(t)
	frozen, begun, thaw := slowPrinter(r)
	first := r.start(shop(frozen))
	r.ask("1", "a")
	lost := receive(t, begun)
	first.stop() // it sweeps no more, and its try hangs

	r.start(shop(printer{do: printAtOnce, lookup: func(a saga.Attempt) (saga.Result, bool, error) {
		return saga.Result{Ref: "found"}, a.IdempotencyKey() == lost.IdempotencyKey(), nil
	}}))
	if r.count(`saga_states WHERE in_flight AND tries = 1 AND due_at > now()`) != 1 {
		t.Fatal("the try has no lease")
	}
	_, err := r.db.Exec(t.Context(), `UPDATE saga_states SET due_at = now()`) // the lease runs out
	r.must(err)
	want := poster{Asked: true, Ref: "found", Unknowns: 1}
	r.expectPrinted("a", want)

	close(thaw)
	first.drain()
	r.expectPrinted("a", want)
}

func TestTriesInFlightAreBounded(t *testing.T) {
	const bound, total = 3, 40
	eachPath(t, func(r *rig, start func(saga.Participant[book]) replica) {
		slow, begun, release := slowPrinter(r)
		var inFlight atomic.Int32
		p := shop(printer{do: func(ctx context.Context, a saga.Attempt) (saga.Result, error) {
			defer inFlight.Add(-1)
			if n := inFlight.Add(1); n > bound {
				r.Errorf("%d tries in flight", n)
			}
			return slow.do(ctx, a)
		}})
		p.Limits.Concurrency = bound
		start(p)
		for i := range total {
			r.ask(strconv.Itoa(i), strconv.Itoa(i))
		}
		r.await("every slot to be taken", func() bool { return len(begun) == bound })
		r.awaitCount(`saga_states WHERE tries = 0`, total-bound)
		close(release)
		r.awaitCount(`posters WHERE ref = 'poster ' || id AND unknowns = 0`, total)
		if len(begun) != total {
			r.Errorf("%d tries, want %d", len(begun), total)
		}
	})
}

func TestTwoReplicasMakeEachCallOnce(t *testing.T) {
	const total = 50
	eachPath(t, func(r *rig, start func(saga.Participant[book]) replica) {
		p, begun, release := slowPrinter(r)
		close(release)
		start(shop(p))
		start(shop(p))
		for i := range 2 * total {
			r.ask(strconv.Itoa(i), strconv.Itoa(i/2))
		}
		r.awaitCount(`outbox_dead_letters`, total)
		r.awaitCount(`posters WHERE ref = 'poster ' || id`, total)
		if len(begun) != total {
			r.Errorf("%d tries, want %d", len(begun), total)
		}
	})
}

func TestADrainWaitsForTheTryInFlightAndBeginsNoOther(t *testing.T) {
	r := newRig(t)
	slow, begun, release := slowPrinter(r)
	p := shop(slow)
	p.Limits.Concurrency = 1
	node := r.start(p)
	r.ask("1", "a")
	receive(t, begun)
	r.ask("2", "b")
	r.awaitCount(`saga_states`, 2)

	node.stop()
	r.await("the drain to begin", func() bool { return node.Ready(t.Context()) != nil })
	close(release)
	node.drain()
	for _, row := range []string{
		`posters WHERE ref = 'poster a'`, `outbox_events WHERE epoch > 0`, `saga_states`, `saga_states WHERE key = 'b' AND tries = 0`,
	} {
		if n := r.count(row); n != 1 {
			t.Errorf("%d of %s, want 1", n, row)
		}
	}
}
