package saga

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"
)

// levelling is what Rondo's services run with.
var levelling = Limits{Concurrency: 32, MaxConcurrency: 512}

// A crowd counts the requests that a provider has open.
type crowd struct {
	mu         sync.Mutex
	open, most int
}

func (c *crowd) add(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open += n
	c.most = max(c.most, c.open)
}

// takeMost returns the most that were open at once since it was last called.
func (c *crowd) takeMost() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	most := c.most
	c.most = 0
	return most
}

func (c *crowd) around(answer func() error) simulatedProvider {
	return func(context.Context, string, string) error {
		c.add(1)
		defer c.add(-1)
		return answer()
	}
}

func after(delay time.Duration) func() error {
	return func() error {
		time.Sleep(delay)
		return nil
	}
}

func TestTheLevelFollowsTheNeed(t *testing.T) {
	// 500 orders a second come for 4 s, and each makes three calls.
	for name, c := range map[string]struct {
		limits          Limits
		delay           time.Duration
		atLeast, atMost int // requests at once
		within          time.Duration
	}{
		"a quick provider is kept up with": {levelling, 100 * time.Millisecond, 150, 512, time.Second},
		"never above the most":             {levelling, time.Second, 400, 512, 16 * time.Second},
		"a slow provider is not pressed":   {levelling, 2 * time.Second, 32, 32, 7 * time.Minute},
		"a fixed bound stays":              {Limits{Concurrency: 32}, 100 * time.Millisecond, 32, 32, 30 * time.Second},
	} {
		onFakeClock(t, name, func(ctx context.Context, t *testing.T) {
			var requests crowd
			s := simulate(ctx, 1, c.limits, checkout, requests.around(after(c.delay)))
			s.place("", 2000)
			took, most := s.await(2000), requests.takeMost()
			if took > c.within || most < c.atLeast || most > c.atMost {
				t.Errorf("the last order took %v, with %d requests at once; want %v, with %d to %d", took, most, c.within, c.atLeast, c.atMost)
			}
		})
	}
}

func TestAProviderThatQueuesIsNotDrivenUntilCallsHang(t *testing.T) {
	onFakeClock(t, "50 a second", func(ctx context.Context, t *testing.T) {
		workers := make(chan struct{}, 5)
		s := simulate(ctx, 1, Limits{Concurrency: 32, MaxConcurrency: 512, Attempts: 1}, checkout[:1], func(context.Context, string, string) error {
			began := time.Now()
			workers <- struct{}{}
			time.Sleep(100 * time.Millisecond)
			<-workers
			if took := time.Since(began); took >= levelling.withDefaults().slowAfter() {
				t.Errorf("a request took %v", took)
			}
			return nil
		})
		s.place("", 2000)
		if took := s.await(2000); took > 40*time.Second || s.reviews > 0 {
			t.Errorf("40 seconds' work took %v, with %d reviews", took, s.reviews)
		}
	})
}

func TestTheLevelFallsBack(t *testing.T) {
	for name, c := range map[string]struct {
		answer error
		apart  time.Duration // the later orders
	}{
		"when calls fail":      {errors.New("HTTP 503"), 0},
		"when there are a few": {nil, 500 * time.Millisecond},
	} {
		onFakeClock(t, name, func(ctx context.Context, t *testing.T) {
			busyUntil := time.Now().Add(10 * time.Second)
			s := simulate(ctx, 1, levelling, checkout[:1], func(context.Context, string, string) error {
				time.Sleep(300 * time.Millisecond)
				if time.Now().Before(busyUntil) {
					return nil
				}
				return c.answer
			})
			s.place("early", 2000)
			if level := s.replicas[0].currentLevel(); level < 200 {
				t.Fatalf("under load, the level is %d", level)
			}
			time.Sleep(time.Until(busyUntil))
			for range 500 {
				s.place(time.Now().String(), 1)
				time.Sleep(c.apart)
			}
			time.Sleep(5 * time.Second)
			if level := s.replicas[0].currentLevel(); level != 32 {
				t.Errorf("the level is %d", level)
			}
		})
	}
}

func TestLargeRequestsGetNoAddedSlots(t *testing.T) {
	for bytes, want := range map[int]int{1 << 10: 512, 240 << 10: 32} {
		s := newSlots(levelling.withDefaults())
		s.setLevel(512)
		var taken []*slot
		for range 2 { // the second round shows that a release gives the memory back
			for _, each := range taken {
				s.release(each)
			}
			taken = nil
			for next := s.take(claim{bytes: bytes}); next != nil; next = s.take(claim{bytes: bytes}) {
				taken = append(taken, next)
			}
			if len(taken) != want {
				t.Errorf("requests of %d bytes got %d slots, want %d", bytes, len(taken), want)
			}
		}
	}
}
