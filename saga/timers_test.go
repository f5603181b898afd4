package saga_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rondo-saga/rondo/saga"
)

func TestTimersThatFailHoldUpNoOther(t *testing.T) {
	r := newRig(t)
	p := shop(printer{})
	p.Rules.Decide = func(b *book, in saga.Input) (fx saga.Effects) {
		if _, woken := in.Event.(saga.Woken); woken {
			b.Get(in.Key).Ref = in.Key
			return fx
		}
		b.Get(in.Key).Asked, fx.WakeAt = true, in.Now.Add(time.Hour)
		return fx
	}
	r.start(p)
	const broken = 256 // as many as are read at once
	for i := range broken {
		r.ask(fmt.Sprint(i), fmt.Sprint("broken ", i))
	}
	r.ask("last", "sound")
	r.awaitCount(`saga_states`, broken+1)
	_, err := r.db.Exec(t.Context(), `
		ALTER TABLE posters ADD CHECK (ref NOT LIKE 'broken%');
		UPDATE saga_states SET wake_at = now() - CASE key WHEN 'sound' THEN interval '1 minute' ELSE interval '2 minutes' END`)
	r.must(err)
	r.awaitCount(`posters WHERE ref = 'sound'`, 1)
}

func TestLookingForADueTimerUsesTheIndexBeforeThereAreStatistics(t *testing.T) {
	r := newRig(t)
	r.start(shop(printer{}))
	var plan string
	r.must(r.db.QueryRow(t.Context(), `EXPLAIN (FORMAT JSON) `+saga.SelectAnyDue).Scan(&plan))
	if !strings.Contains(plan, "saga_states_wake") {
		t.Errorf("its plan is %s", plan)
	}
}
