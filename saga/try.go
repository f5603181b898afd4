package saga

import (
	"context"
	"errors"
	"time"
)

// try makes a try in the slot that it was given, and learns from how it ends.
func (s *slots) try(ctx context.Context, taken *slot, p Provider, a Attempt) tryEnd {
	ctx, cut := context.WithCancelCause(ctx)
	defer cut(nil)
	began, stopWatching := time.Now(), s.watch(taken, cut)
	result, err := a.Try(ctx, &pacedProvider{Provider: p, slots: s})
	tried := tryEnd{Attempt: a, Result: result, Err: err, Slow: stopWatching()}
	if tried.Err != nil && errors.Is(context.Cause(ctx), errCutShort) {
		tried.Err = errCutShort
	}
	s.adjustPace(taken, tried)
	s.adjustLevel(tried, time.Since(began))
	return tried
}

func (s *slots) adjustPace(taken *slot, tried tryEnd) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.free.paces[taken.call]
	switch resultOf(tried) {
	case resultUnknown:
		return // an outage says nothing about the limit
	case resultThrottled:
		s.throttledAt = time.Now()
		p.throttled(taken.reservedAt, s.throttledAt)
	default:
		// A short wait only means that a batch began several tries at once. On a busy
		// machine, speeding up for that would take the rate far beyond what has been tried.
		heldBack := taken.start.Sub(taken.reservedAt) > reserveAhead/4
		p.answered(heldBack, time.Since(s.throttledAt))
	}
	s.free.paces[taken.call] = p
}

// pacedProvider keeps to the pace between a try's lookup and its request. A provider
// that allows no bursts would otherwise answer every lookup, and throttle every request.
type pacedProvider struct {
	Provider
	slots    *slots
	lookedUp bool
}

func (p *pacedProvider) Lookup(ctx context.Context, a Attempt) (Result, bool, error) {
	p.lookedUp = true
	return p.Provider.Lookup(ctx, a)
}

func (p *pacedProvider) Do(ctx context.Context, a Attempt) (Result, error) {
	if !p.lookedUp {
		return p.Provider.Do(ctx, a)
	}
	p.slots.mu.Lock()
	start := p.slots.free.reserveStart(a.Call, time.Now())
	p.slots.mu.Unlock()
	time.Sleep(min(time.Until(start), p.slots.limits.slowAfter()/2)) // never so long that it seems to hang
	if err := ctx.Err(); err != nil {
		return Result{}, err // another replica may have taken the call over
	}
	return p.Provider.Do(ctx, a)
}
