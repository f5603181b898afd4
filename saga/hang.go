package saga

import "time"

// Nothing tells in advance which call will hang, so those that do could fill every slot
// for a whole timeout, round after round. Once they hold half of the ordinary slots, the
// replica is jammed. The spare slots then go to the newest calls, whatever their rank,
// and a try that hangs in one is cut short. Its call waits for an ordinary slot, where
// it has the whole timeout.

func (l Limits) spareSlots() int { return l.Concurrency / 4 }

// slowAfter is when a try counts as hanging.
func (l Limits) slowAfter() time.Duration { return l.Timeout / 4 }

// newFor is how long a waiting call counts as new: long enough for a jam to be noticed.
func (l Limits) newFor() time.Duration { return 2 * l.slowAfter() }

func (s *slots) jammed(now time.Time) bool { return now.Before(s.jammedUntil) }

// isJammed is jammed for those who do not hold the lock.
func (s *slots) isJammed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.jammed(time.Now())
}

// watch has a try cut short if it hangs in a spare slot during a jam. The function
// that it returns ends the watch, and reports whether the try was slow.
func (s *slots) watch(taken *slot, cut func(error)) (stop func() (slow bool)) {
	ended := false
	timer := time.AfterFunc(s.limits.slowAfter(), func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !ended {
			taken.cut = cut
			s.noteHanging(taken)
		}
	})
	return func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		ended = true
		return !timer.Stop()
	}
}

// noteHanging needs the lock.
func (s *slots) noteHanging(taken *slot) {
	s.hanging[taken] = true
	now, ordinary := time.Now(), s.level-s.limits.spareSlots()
	wasJammed := s.jammed(now)
	if 2*len(s.hanging) >= ordinary {
		s.jammedUntil = now.Add(s.limits.Timeout) // until the next round has shown whether it hangs too
	}
	switch {
	case wasJammed && taken.spare:
		taken.cut(errCutShort)
	case !wasJammed && s.jammed(now):
		for hung := range s.hanging {
			if hung.spare {
				hung.cut(errCutShort)
			}
		}
	}
}
