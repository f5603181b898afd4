package crash

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// An action is something that a service does for an order. It is named by its
// content and not by its place, since batches differ from run to run.
type action struct{ service, name string }

// An action's name begins with its kind.
const (
	hears     = "committing that it heard "
	records   = "committing the result of "
	marks     = "committing that it sent "
	other     = "committing other work"
	publishes = "publishing "
	calls     = "calling "
)

// A side says whether the other end has acted. Either way the service has no reply.
type side string

const (
	before side = "before"
	after  side = "after"
)

// A point is a moment at which a service can crash.
type point struct {
	action
	side side
}

func (p point) String() string { return fmt.Sprintf("%s %s %s", p.service, p.side, p.name) }

// count returns how many actions of a kind were completed.
func count(points []point, kind string) (n int) {
	for _, p := range points {
		if p.side == after && strings.HasPrefix(p.name, kind) {
			n++
		}
	}
	return n
}

// A step is an action for one order. A commit may carry several.
type step struct {
	orderID string
	action
}

// A trap stops the proxy that reaches its point, until the process is dead.
type trap struct {
	orderID  string
	point    point
	sprung   chan struct{}
	released chan struct{}
	release  func()
}

func newTrap(orderID string, p point) *trap {
	released := make(chan struct{})
	return &trap{orderID, p, make(chan struct{}), released, sync.OnceFunc(func() { close(released) })}
}

func (tr *trap) await(t *testing.T) {
	t.Helper()
	t.Cleanup(tr.release)
	select {
	case <-tr.sprung:
	case <-time.After(rig.Patience):
		t.Fatalf("%s never reached its crash: %s", tr.orderID, tr.point)
	}
}
