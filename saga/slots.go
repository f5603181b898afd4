package saga

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rondo-saga/rondo/internal/instance"
)

// reserveAhead is how long a try may hold a slot before its pace lets it start. It bridges
// the sweep and the commit that come before the next one.
const reserveAhead = 250 * time.Millisecond

// A rank is a call's place in the line for a slot. Lower goes first.
type rank int

const (
	rankUrgent rank = iota
	rankSwept       // it was at the head of the line in the table
	rankBegun       // it follows another call of its instance
	rankNew
)

// A claim is a due call's request for a slot.
type claim struct {
	call   string
	rank   rank
	swept  bool // the sweeper chose it; otherwise it has just been decided
	slow   bool // its last try hung
	waited time.Duration
	bytes  int // of its request
}

func claimOf(s *instance.State, swept bool, now time.Time) claim {
	c := claim{call: s.Call, rank: rankNew, swept: swept, slow: s.Slow, waited: now.Sub(s.DueAt), bytes: len(s.Request)}
	switch {
	case s.Urgent:
		c.rank = rankUrgent
	case swept:
		c.rank = rankSwept
	case s.Since.Before(now):
		c.rank = rankBegun
	}
	return c
}

// slots decides which tries a replica begins. It bounds those in flight, paces each kind
// of call, and keeps a call that has just been decided from jumping the line in the table.
//
// A quarter of the first slots are spare. They serve like any other until calls begin to
// hang, and are then kept for new calls: see hang.go. More are added as level.go says.
type slots struct {
	limits Limits

	mu    sync.Mutex
	level int // how many slots there are
	free  room
	// What the last sweep found waiting in the table.
	worst  rank            // the worst rank that may take a slot
	queued map[string]bool // the kinds of call that wait for their pace

	hanging     map[*slot]bool
	jammedUntil time.Time
	throttledAt time.Time // the latest throttled try, of any call

	closed bool
	taken  sync.WaitGroup
}

// room is what a replica has left to give.
type room struct {
	ordinary, spare int             // ordinary is negative while the level has fallen below what is in use
	requestBytes    int             // of the slots that are taken
	paces           map[string]pace // by call, since a provider may limit each endpoint
	ceiling         pace            // Limits.Rate, over all calls
}

// A slot is the right to make one try.
type slot struct {
	call              string
	spare             bool
	bytes             int
	reservedAt, start time.Time
	cut               func(error) // ends the try, once that hangs
}

func newSlots(limits Limits) *slots {
	spare := limits.spareSlots()
	return &slots{
		limits: limits, level: limits.Concurrency, worst: rankNew, hanging: map[*slot]bool{},
		free: room{ordinary: limits.Concurrency - spare, spare: spare, paces: map[string]pace{}, ceiling: pace{rate: float64(limits.Rate)}},
	}
}

// nextStart returns when the paces let a call's next try start.
func (r *room) nextStart(call string, now time.Time) time.Time {
	start := now
	for _, next := range []time.Time{r.paces[call].next, r.ceiling.next} {
		if next.After(start) {
			start = next
		}
	}
	return start
}

// reserveStart returns that time, and keeps it from other tries.
func (r *room) reserveStart(call string, now time.Time) time.Time {
	start, p := r.nextStart(call, now), r.paces[call]
	p.reserve(start)
	r.paces[call] = p
	r.ceiling.reserve(start)
	return start
}

// take returns a slot, or nil if the call must wait.
func (s *slots) take(c claim) *slot {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := s.give(&s.free, c, time.Now())
	if taken == nil {
		return nil
	}
	s.taken.Add(1)
	if c.slow {
		s.noteHanging(taken)
	}
	return taken
}

// give takes a slot out of free, if the claim is good for one.
func (s *slots) give(free *room, c claim, now time.Time) *slot {
	tooSoon := free.nextStart(c.call, now).Sub(now) > reserveAhead
	jumpsLine := s.queued[c.call] && !c.swept
	if s.closed || tooSoon || jumpsLine || s.tooHeavy(*free) {
		return nil
	}
	inTurn := c.swept || c.rank <= s.worst
	maySpare := inTurn
	if s.jammed(now) {
		maySpare = !c.swept || c.waited < s.limits.newFor()
	}

	given := slot{call: c.call, bytes: c.bytes, reservedAt: now}
	switch {
	case free.ordinary > 0 && inTurn:
		free.ordinary--
	case free.spare > 0 && maySpare && !c.slow:
		free.spare--
		given.spare = true
	default:
		return nil
	}
	free.requestBytes += given.bytes
	given.start = free.reserveStart(c.call, now)
	return &given
}

// release reports whether calls are waiting for the slot.
func (s *slots) release(taken *slot) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if taken.spare {
		s.free.spare++
	} else {
		s.free.ordinary++
	}
	s.free.requestBytes -= taken.bytes
	delete(s.hanging, taken)
	s.taken.Done()
	return s.worst != rankNew
}

// short reports whether calls are being held back.
func (s *slots) short() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.inUse(s.free) >= s.level || s.worst != rankNew
}

// choose notes who waits in the table. It returns the keys of those that could have a
// slot now, and how soon another may be able to. In a jam, newest competes for the spare slots.
func (s *slots) choose(line, newest []waiter) (keys []string, next time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, free := time.Now(), s.free
	free.paces = maps.Clone(free.paces)
	s.worst, s.queued, next = rankNew, map[string]bool{}, sweepEvery
	offer := func(w waiter) {
		if wait := free.nextStart(w.Call, now).Sub(now); wait > reserveAhead {
			s.queued[w.Call], next = true, min(next, wait-reserveAhead/2)
		} else if s.give(&free, claim{call: w.Call, swept: true, slow: w.Slow, waited: -w.DueIn}, now) != nil {
			keys = append(keys, w.Key)
		}
	}

	if s.jammed(now) {
		free.spare = 0
	}
	for _, w := range line {
		switch {
		case w.DueIn > 0:
			next = min(next, w.DueIn)
			continue
		case w.Urgent:
			s.worst = rankSwept
		default:
			s.worst = min(s.worst, rankBegun)
		}
		offer(w)
	}
	if s.jammed(now) {
		free.spare = s.free.spare
		for _, w := range newest {
			if !slices.Contains(keys, w.Key) {
				offer(w)
			}
		}
	}
	return keys, next
}

// drain gives out no more slots, and waits for those that are taken.
func (s *slots) drain() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.taken.Wait()
}
