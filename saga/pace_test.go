package saga

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"
)

var checkout = []CallSpec{{Name: "prepare"}, {Name: "authorize"}, {Name: "capture", Urgent: true}}

// onFakeClock runs a test whose simulation ends with it.
func onFakeClock(t *testing.T, name string, test func(context.Context, *testing.T)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer time.Sleep(time.Minute)
			defer cancel()
			test(ctx, t)
		})
	})
}

// A limit reports whether it lets a request through. Providers seldom say how they count.
type limit func() bool

func bucket(perSecond int) limit { return rate.NewLimiter(rate.Limit(perSecond), perSecond).Allow }

func noBursts(perSecond int) limit { return rate.NewLimiter(rate.Limit(perSecond), 1).Allow }

func slidingWindow(perSecond int) limit {
	var admitted []time.Time
	return func() bool {
		if n := len(admitted); n >= perSecond && time.Since(admitted[n-perSecond]) < time.Second {
			return false
		}
		admitted = append(admitted, time.Now())
		return true
	}
}

func fixedWindow(perSecond int) limit {
	admitted := map[int64]int{}
	return func() bool {
		admitted[time.Now().Unix()]++
		return admitted[time.Now().Unix()] <= perSecond
	}
}

// A limitedProvider takes 200 ms to answer, and throttles what admit does not let through.
type limitedProvider struct {
	mu                  sync.Mutex
	admit               func(endpoint string) bool
	requests, throttled int
}

func limitedTo(kind func(int) limit, account, perEndpoint int) *limitedProvider {
	all, endpoints := kind(account), map[string]limit{}
	return &limitedProvider{admit: func(endpoint string) bool {
		if endpoints[endpoint] == nil {
			endpoints[endpoint] = kind(perEndpoint)
		}
		return endpoints[endpoint]() && all()
	}}
}

func (p *limitedProvider) answer(_ context.Context, endpoint, _ string) error {
	p.mu.Lock()
	admitted := p.admit(endpoint)
	if p.requests++; !admitted {
		p.throttled++
	}
	p.mu.Unlock()
	if !admitted {
		time.Sleep(20 * time.Millisecond)
		return &UnknownError{Err: errors.New("HTTP 429"), Throttled: true}
	}
	time.Sleep(200 * time.Millisecond)
	return nil
}

func (p *limitedProvider) counts() (requests, throttled int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.requests, p.throttled
}

func TestABurstRunsCloseToTheProvidersLimit(t *testing.T) {
	const orders = 3000
	for name, c := range map[string]struct {
		replicas, account int
		kind              func(int) limit
		want              float64 // of the ceiling
	}{
		"live":             {1, 100, bucket, 0.9},
		"live, 2 replicas": {2, 100, bucket, 0.9},
		"live, 4 replicas": {4, 100, bucket, 0.9},
		// Four tries a second are few to find a limit with. Runs vary from 89% to 96%, as the replicas interleave.
		"test mode, 2 replicas": {2, 25, bucket, 0.85},
		// A window, unlike a bucket, keeps no credit for the time spent below the limit.
		"sliding window": {1, 100, slidingWindow, 0.75},
		"fixed window":   {1, 100, fixedWindow, 0.75},
	} {
		onFakeClock(t, name, func(ctx context.Context, t *testing.T) {
			p := limitedTo(c.kind, c.account, 25)
			s := simulate(ctx, c.replicas, levelling, checkout, p.answer)
			go s.place("", orders)
			ceiling := min(25, float64(c.account)/3)
			share := orders / s.await(orders).Seconds() / ceiling
			requests, throttled := p.counts()
			t.Logf("%.1f%% of the ceiling, %.1f%% throttled", 100*share, 100*float64(throttled)/float64(requests))
			if share < c.want || 20*throttled >= requests || s.reviews > 0 {
				t.Errorf("want %.0f%% of the ceiling, under 5%% throttled, and no review; %d opened", 100*c.want, s.reviews)
			}
		})
	}
}

func TestAProviderThatAllowsNoBurstsIsServed(t *testing.T) {
	onFakeClock(t, "5 a second", func(ctx context.Context, t *testing.T) {
		admit := noBursts(5)
		s := simulate(ctx, 1, Limits{}, checkout[:1], func(context.Context, string, string) error {
			if !admit() {
				return &UnknownError{Err: errors.New("HTTP 429"), Throttled: true}
			}
			return nil
		})
		s.place("", 300)
		if took := s.await(300); took > 2*time.Minute || s.reviews > 0 {
			t.Errorf("a minute's work took %v, with %d reviews", took, s.reviews)
		}
	})
}

func TestReplicasSpeedUpAgain(t *testing.T) {
	for name, c := range map[string]struct {
		admit  limit
		within time.Duration
	}{
		"after a minute of nothing but 429": {func() bool { return false }, 30 * time.Second},
		"after a low limit is lifted":       {nil, time.Minute},
	} {
		onFakeClock(t, name, func(ctx context.Context, t *testing.T) {
			admit, lifted := c.admit, time.Now().Add(time.Minute)
			if admit == nil {
				admit = bucket(5)
			}
			p := &limitedProvider{admit: func(string) bool { return time.Now().After(lifted) || admit() }}
			s := simulate(ctx, 2, Limits{}, checkout, p.answer)
			s.place("", 1000)
			time.Sleep(time.Until(lifted))
			if _, throttled := p.counts(); throttled > 400 {
				t.Errorf("%d requests were throttled", throttled)
			}
			if took := s.await(1000); took > c.within || s.reviews > 0 {
				t.Errorf("the orders took another %v, with %d reviews; want %v at most", took, s.reviews, c.within)
			}
		})
	}
}

func TestAProviderThatOnlyThrottlesComesUpForReview(t *testing.T) {
	onFakeClock(t, "20 orders", func(ctx context.Context, t *testing.T) {
		p := &limitedProvider{admit: func(string) bool { return false }}
		s := simulate(ctx, 1, Limits{}, checkout, p.answer)
		s.place("", 20)
		time.Sleep(12 * time.Minute)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.reviews != 20 {
			t.Errorf("%d reviews", s.reviews)
		}
	})
}

func TestThereIsNoCapUnlessOneIsSet(t *testing.T) {
	for name, c := range map[string]struct {
		rate            int
		atLeast, atMost time.Duration
	}{"none": {0, 0, 2 * time.Second}, "set": {10, 29 * time.Second, 32 * time.Second}} {
		onFakeClock(t, name, func(ctx context.Context, t *testing.T) {
			s := simulate(ctx, 1, Limits{Rate: c.rate}, checkout, func(context.Context, string, string) error { return nil })
			s.place("", 100)
			if took := s.await(100); took < c.atLeast || took > c.atMost {
				t.Errorf("300 calls took %v", took)
			}
		})
	}
}

func TestCallsThatHangLeaveRoomForOthers(t *testing.T) {
	for name, calls := range map[string][]CallSpec{
		"ordinary": {{Name: "book"}, {Name: "dispatch", Urgent: true}},
		"urgent":   {{Name: "dispatch", Urgent: true}},
	} {
		onFakeClock(t, name, func(ctx context.Context, t *testing.T) {
			var mu sync.Mutex
			var inFlight int
			count := func(n int) {
				mu.Lock()
				defer mu.Unlock()
				if inFlight += n; inFlight > 32 {
					t.Errorf("%d requests in flight", inFlight)
				}
			}
			s := simulate(ctx, 1, Limits{}, calls, func(ctx context.Context, endpoint, key string) error {
				count(1)
				defer count(-1)
				if strings.HasPrefix(key, "hangs") && endpoint == calls[len(calls)-1].Name {
					<-ctx.Done()
				}
				return ctx.Err()
			})
			began := time.Now()
			s.place("hangs", 130)
			// Through the first tries, the retries and the reviews.
			for customer := 1; time.Since(began) < 20*time.Minute; customer++ {
				want := time.Second
				if time.Since(began) < 12*time.Second {
					want += s.limits.slowAfter() // until those that came before it have shown that they hang
				}
				s.place(time.Now().String(), 1)
				if took := s.await(customer); took > want {
					t.Fatalf("after %v, an order took %v", time.Since(began), took)
				}
				time.Sleep(1700 * time.Millisecond)
			}
		})
	}
}

func TestASlowProviderStillGetsEveryCallThrough(t *testing.T) {
	onFakeClock(t, "10 s a call", func(ctx context.Context, t *testing.T) {
		// With one attempt, a try that was cut short and counted would open a review.
		s := simulate(ctx, 1, Limits{Attempts: 1}, checkout[:1], func(ctx context.Context, endpoint, _ string) error {
			if endpoint != "lookup" {
				select {
				case <-ctx.Done():
				case <-time.After(10 * time.Second):
				}
			}
			return ctx.Err()
		})
		s.place("", 240)
		if took := s.await(240); took > 110*time.Second || s.reviews > 0 {
			t.Errorf("ten rounds of 24 took %v, with %d reviews", took, s.reviews)
		}
	})
}
