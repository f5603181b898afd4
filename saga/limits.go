package saga

import (
	"cmp"
	"time"

	"github.com/rondo-saga/rondo/internal/retry"
)

// Limits pace the calls to a provider. A field that is zero takes its default.
type Limits struct {
	// Concurrency bounds the tries in flight on one replica. The default is 32.
	Concurrency int
	// MaxConcurrency, if it is higher, lets that bound find its own level. The bound rises while
	// its room is needed and tries are answered within a tenth of Timeout, and falls otherwise.
	MaxConcurrency int
	// Timeout bounds one try, its lookup included. The default is 15 seconds. While many
	// tries hang, some are cut short after a quarter of it, once, to let other calls through.
	Timeout time.Duration
	// Attempts is how many tries are made before a review opens. The default is 8.
	Attempts int
	// Backoff is the wait after the first try. It doubles up to BackoffMax, which is
	// also the pace under review. The defaults are 1 second and 5 minutes.
	Backoff, BackoffMax time.Duration
	// Rate caps the tries that one replica begins in a second; one with a lookup counts
	// twice. By default there is no cap, and the replica slows down when it is throttled.
	Rate int
}

const (
	// leaseMargin is the time that a replica has, beyond the try itself, for the
	// commits before and after it.
	leaseMargin = 2 * time.Second
	// maxRetryAfter keeps one wild header from parking a call for good.
	maxRetryAfter = time.Hour
	// slowTriesFor is how long a call is still tried under review. Providers keep
	// an idempotency key for about that long.
	slowTriesFor = 24 * time.Hour
)

func (l Limits) withDefaults() Limits {
	l.Concurrency = cmp.Or(l.Concurrency, 32)
	l.Timeout = cmp.Or(l.Timeout, 15*time.Second)
	l.Attempts = cmp.Or(l.Attempts, 8)
	l.Backoff = cmp.Or(l.Backoff, time.Second)
	l.BackoffMax = cmp.Or(l.BackoffMax, 5*time.Minute)
	return l
}

// within returns a participant's limits, with those that a call sets for itself in their place.
func (l Limits) within(all Limits) Limits {
	all.Timeout, all.Attempts = cmp.Or(l.Timeout, all.Timeout), cmp.Or(l.Attempts, all.Attempts)
	all.Backoff, all.BackoffMax = cmp.Or(l.Backoff, all.Backoff), cmp.Or(l.BackoffMax, all.BackoffMax)
	return all.withDefaults()
}

// lease is how long a try belongs to the replica that began it.
func (l Limits) lease() time.Duration { return l.withDefaults().Timeout + leaseMargin }

// backoff returns the wait after a number of tries.
func (l Limits) backoff(tries int) time.Duration {
	return retry.Backoff(l.Backoff, l.BackoffMax, tries)
}
