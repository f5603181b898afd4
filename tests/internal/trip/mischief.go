package trip

import (
	"maps"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"
)

// mischief is a bad network between Rondo and the workers.
type mischief struct {
	callTimeout time.Duration

	mu     sync.Mutex
	random *rand.Rand
	counts map[string]int
	late   int // requests that have yet to arrive
}

const (
	unharmed    = "unharmed"
	lostRequest = "lost"
	lostReply   = "reply lost"
	garbled     = "reply garbled"
	lateRequest = "late"
)

func (m *mischief) interfere(_ Request, serve func() Reply) Reply {
	fate, delay := m.draw()
	switch fate {
	case lostRequest:
		return Reply{Status: http.StatusServiceUnavailable}
	case lostReply:
		serve()
		return Reply{}
	case garbled:
		serve()
		return Reply{http.StatusOK, "<html>"}
	case lateRequest:
		// A proxy has given up, and the request arrives after all, perhaps when its step has been undone.
		time.AfterFunc(delay, func() {
			serve()
			m.mu.Lock()
			defer m.mu.Unlock()
			m.late--
		})
		return Reply{Status: http.StatusGatewayTimeout}
	}
	return serve()
}

func (m *mischief) draw() (fate string, delay time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	fate = unharmed
	if fates, n := []string{lostRequest, lostReply, garbled, lateRequest}, m.random.IntN(30); n < len(fates) {
		fate = fates[n]
	}
	if m.counts[fate]++; fate == lateRequest {
		m.late++
	}
	return fate, 2 * m.callTimeout >> m.random.IntN(9)
}

func (m *mischief) quiet() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.late == 0
}

func (m *mischief) tally() map[string]int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.counts)
}
