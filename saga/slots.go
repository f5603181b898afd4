package saga

import "sync"

// A rank is a call's claim to a slot. Lower goes first.
type rank int

const (
	rankUrgent rank = iota
	rankSwept       // it was at the head of the line in the table
	rankBegun       // it follows another call of its instance
	rankNew
)

// slots bounds the tries in flight on one replica, and keeps a call that has
// just been decided from jumping the line of those that wait in the table.
type slots struct {
	mu     sync.Mutex
	free   int
	worst  rank // the worst rank that may take a slot
	closed bool
	taken  sync.WaitGroup
}

func (s *slots) take(r rank) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.free == 0 || r > s.worst {
		return false
	}
	s.free--
	s.taken.Add(1)
	return true
}

// release reports whether calls are waiting for the slot.
func (s *slots) release() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free++
	s.taken.Done()
	return s.worst != rankNew
}

// short reports whether the number of slots is what holds calls back.
func (s *slots) short() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.free == 0 || s.worst != rankNew
}

// admit sets the worst rank that may take a slot, and returns how many are free.
func (s *slots) admit(worst rank) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.worst = worst
	return s.free
}

// drain gives out no more slots, and waits for those that are taken.
func (s *slots) drain() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.taken.Wait()
}
