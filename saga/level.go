package saga

import "time"

// The level is how many slots a replica has. It moves between Limits.Concurrency and
// Limits.MaxConcurrency, by one with each try. So a round of quick answers doubles it, and
// a round of bad ones takes it back to the start: a provider in trouble is not pressed.

// maxRequestBytes bounds the requests in flight beyond Limits.Concurrency, since each stays in memory.
const maxRequestBytes = 4 << 20

// quick is the time within which an answer shows that no line is forming at the provider.
// It is far enough below slowAfter that one more doubling makes no try hang.
func (l Limits) quick() time.Duration { return l.Timeout / 10 }

// mostSlots is the highest level.
func (l Limits) mostSlots() int { return max(l.Concurrency, l.MaxConcurrency) }

// adjustLevel learns from a try that has ended, and still holds its slot.
func (s *slots) adjustLevel(tried tryEnd, took time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	result := resultOf(tried)
	inTrouble := result == resultUnknown || result == resultThrottled || took > s.limits.quick()
	switch inUse := s.inUse(s.free); {
	case inTrouble, inUse < s.level/4:
		s.setLevel(s.level - 1)
	case inUse >= s.level/2:
		s.setLevel(s.level + 1)
	}
}

// setLevel adds or removes ordinary slots. One that is in use goes when it is released.
func (s *slots) setLevel(level int) {
	level = min(max(level, s.limits.Concurrency), s.limits.mostSlots())
	s.free.ordinary += level - s.level
	s.level = level
}

// currentLevel is for those who do not hold the lock.
func (s *slots) currentLevel() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.level
}

func (s *slots) inUse(free room) int { return s.level - free.ordinary - free.spare }

// tooHeavy reports whether large requests have filled the memory that the added slots may use.
func (s *slots) tooHeavy(free room) bool {
	return free.requestBytes > maxRequestBytes && s.inUse(free) >= s.limits.Concurrency
}
