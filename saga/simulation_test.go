package saga

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/rondo-saga/rondo/internal/instance"
)

// A simulation runs the real call machine and slots on a fake clock. It stands in for
// what needs a database: the table, the sweeper's queries and the batches.
type simulation struct {
	ctx      context.Context
	limits   Limits
	rules    Rules[struct{}]
	provider simulatedProvider
	replicas []*simulatedReplica

	mu      sync.Mutex
	random  *rand.Rand
	table   map[string]*instance.State
	lines   map[string][]string // for each call, the keys that wait, by DueAt
	ended   map[string]time.Time
	reviews int
}

type simulatedReplica struct {
	*slots
	wake chan struct{}
}

// A simulatedProvider answers a request to an endpoint: a call's name, or "lookup".
type simulatedProvider func(ctx context.Context, endpoint, key string) error

func (p simulatedProvider) Do(ctx context.Context, a Attempt) (Result, error) {
	return Result{}, p(ctx, a.Call, a.Key)
}

func (p simulatedProvider) Lookup(ctx context.Context, a Attempt) (Result, bool, error) {
	return Result{}, false, p(ctx, "lookup", a.Key)
}

type placed struct{}

func (placed) EventType() string { return "simulation.placed" }

// commitTime is how long a batch takes.
const commitTime = 20 * time.Millisecond

// simulate starts replicas that make the calls in turn for each order, until ctx ends.
func simulate(ctx context.Context, replicas int, limits Limits, calls []CallSpec, p simulatedProvider) *simulation {
	s := &simulation{
		ctx: ctx, limits: limits.withDefaults(), provider: p, random: rand.New(rand.NewPCG(1, 2)),
		table: map[string]*instance.State{}, lines: map[string][]string{}, ended: map[string]time.Time{},
	}
	s.rules = Rules[struct{}]{Calls: calls, Decide: func(_ *struct{}, in Input) (fx Effects) {
		switch e := in.Event.(type) {
		case placed:
			fx.Call = &Call{Name: calls[0].Name}
		case Result:
			if next := 1 + slices.IndexFunc(calls, func(c CallSpec) bool { return c.Name == e.Call }); next < len(calls) {
				fx.Call = &Call{Name: calls[next].Name}
			} else {
				s.ended[in.Key] = in.Now
			}
		}
		return fx
	}}
	for range replicas {
		r := &simulatedReplica{newSlots(s.limits), make(chan struct{}, 1)}
		s.replicas = append(s.replicas, r)
		go s.sweep(r)
	}
	return s
}

// place orders a few milliseconds apart, named by the prefix and a number.
func (s *simulation) place(prefix string, orders int) {
	for i := range orders {
		s.apply(s.replicas[i%len(s.replicas)], prefix+strconv.Itoa(i), placed{})
		time.Sleep(2 * time.Millisecond)
	}
}

// await returns how long it took until so many orders had ended, or an hour.
func (s *simulation) await(orders int) time.Duration {
	began := time.Now()
	for ; time.Since(began) < time.Hour; time.Sleep(50 * time.Millisecond) {
		s.mu.Lock()
		ended := len(s.ended)
		s.mu.Unlock()
		if ended >= orders {
			break
		}
	}
	return time.Since(began)
}

func (s *simulation) apply(r *simulatedReplica, key string, e Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	env := stepEnv{Now: time.Now(), Limits: s.limits, Jitter: s.random.Float64(), NewReviewID: func() string {
		s.reviews++
		return "review"
	}}
	state := cmp.Or(s.table[key], &instance.State{})
	s.table[key] = state
	s.leaveLine(key, state)
	defer s.joinLine(key, state)
	_, isSwept := e.(swept)
	if !isSwept {
		if _, err := s.rules.Step(&struct{}{}, instance.Ref{Key: key, State: state}, e, env); err != nil {
			panic(err)
		}
	}
	if state.Call == "" {
		delete(s.table, key)
	}
	if state.NextTry().IsZero() {
		return
	}
	if state.Due(env.Now) {
		if taken := r.take(claimOf(state, isSwept, env.Now)); taken != nil {
			beginTry(state, env.Now, env.Limits)
			go s.try(r, taken, LatestAttempt(state, key))
			return
		}
	}
	r.wakeSweeper()
}

func (s *simulation) try(r *simulatedReplica, taken *slot, a Attempt) {
	time.Sleep(max(commitTime, time.Until(taken.start)))
	ctx, cancel := context.WithTimeout(s.ctx, s.limits.Timeout)
	defer cancel()
	tried := r.try(ctx, taken, s.provider, a)
	waiting := r.release(taken)
	if errors.Is(s.ctx.Err(), context.Canceled) {
		return
	}
	if s.apply(r, a.Key, tried); waiting {
		r.wakeSweeper()
	}
}

func (r *simulatedReplica) wakeSweeper() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func (s *simulation) sweep(r *simulatedReplica) {
	for s.ctx.Err() == nil {
		keys, next := r.choose(s.waiters(r.isJammed(), r.currentLevel()))
		time.Sleep(commitTime)
		for _, key := range keys {
			s.apply(r, key, swept{})
			next = 0
		}
		select {
		case <-s.ctx.Done():
		case <-r.wake:
		case <-time.After(next - commitTime):
		}
	}
}

func (s *simulation) placeInLine(key string, state *instance.State) int {
	i, _ := slices.BinarySearchFunc(s.lines[state.Call], key, func(other, key string) int {
		return cmp.Or(s.table[other].DueAt.Compare(state.DueAt), cmp.Compare(other, key))
	})
	return i
}

func (s *simulation) joinLine(key string, state *instance.State) {
	if !state.NextTry().IsZero() {
		s.lines[state.Call] = slices.Insert(s.lines[state.Call], s.placeInLine(key, state), key)
	}
}

func (s *simulation) leaveLine(key string, state *instance.State) {
	if !state.NextTry().IsZero() {
		i := s.placeInLine(key, state)
		s.lines[state.Call] = slices.Delete(s.lines[state.Call], i, i+1)
	}
}

// waiters answers as selectWaiters and selectNewest do.
func (s *simulation) waiters(jammed bool, level int) (line, newest []waiter) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	var urgent []waiter
	for _, call := range s.rules.Calls {
		for i, key := range s.lines[call.Name] {
			atHead := i <= level
			if !atHead && !jammed {
				break
			}
			state := s.table[key]
			w := waiter{Key: key, Call: state.Call, Urgent: state.Urgent, Slow: state.Slow, DueIn: state.DueAt.Sub(now)}
			if atHead && w.Urgent {
				urgent = append(urgent, w)
			} else if atHead {
				line = append(line, w)
			}
			if jammed && !w.Slow && w.DueIn <= 0 && -w.DueIn <= s.limits.newFor() {
				newest = append(newest, w)
			}
		}
	}
	slices.SortFunc(line, func(a, b waiter) int { return cmp.Compare(a.DueIn, b.DueIn) })
	slices.SortFunc(newest, func(a, b waiter) int { return cmp.Compare(b.DueIn, a.DueIn) })
	return append(urgent, line...), newest[:min(len(newest), s.limits.spareSlots())]
}
