// Package settings holds the flags that several services share, and the types of their values.
//
// Each field of a struct is a flag, and a variable named after it: CallTimeout is --call-timeout
// and RONDO_CALL_TIMEOUT. The tags are those of github.com/alecthomas/kong.
package settings

import (
	"time"

	"github.com/rondo-saga/rondo/saga"
)

// Schedule is for a service that reconciles.
type Schedule struct {
	ReconcileEvery time.Duration `default:"6h" help:"Time from the end of one scheduled reconciliation to the next."`
}

// Reconcile is for a service that reconciles with a provider.
type Reconcile struct {
	Schedule
	ReconcileLookBack time.Duration `default:"336h" help:"How long an order is compared with the provider's records, from when it began."`
}

// Calls is for a service that calls a provider, and opens a review if it must.
type Calls struct {
	CallConcurrency Concurrency `default:"auto" help:"Provider calls in flight on one replica; auto finds a level from 32 to 512."`
	CallAttempts    Count       `default:"8" help:"Tries of a provider call before a review opens."`
	CallRate        RateCap     `default:"0" help:"Most provider calls that one replica begins in a second; 0 is no cap."`
	Pace
}

// Limits returns the settings as saga takes them.
func (s Calls) Limits() saga.Limits {
	limits := s.Pace.Limits()
	limits.Concurrency, limits.MaxConcurrency = s.CallConcurrency.bounds()
	limits.Attempts, limits.Rate = int(s.CallAttempts), int(s.CallRate)
	return limits
}

// Pace is for a service that tries a call again.
type Pace struct {
	CallTimeout    time.Duration `default:"15s" help:"Limit on one try of a provider call."`
	CallBackoff    time.Duration `default:"1s" help:"Wait before the second try; it doubles from there."`
	CallBackoffMax time.Duration `default:"5m" help:"Longest wait between two tries, and the pace under review."`
}

// Limits lets the longest wait cap the first one too.
func (s Pace) Limits() saga.Limits {
	return saga.Limits{Timeout: s.CallTimeout, Backoff: min(s.CallBackoff, s.CallBackoffMax), BackoffMax: s.CallBackoffMax}
}

// Erasure is for a service that stores events.
type Erasure struct {
	EraseAfter time.Duration `default:"168h" help:"How long personal data is kept: by the console from when a finished order was placed, and by the gateway from each event's time."`
}

// DatabaseSecrets go with a --database-url.
type DatabaseSecrets struct {
	DatabaseURLFile      SecretFile `name:"database-url-file" default:"" placeholder:"FILE" help:"A file that holds --database-url."`
	DatabasePassword     string     `default:"" placeholder:"PASSWORD" help:"Replaces the password in --database-url."`
	DatabasePasswordFile SecretFile `default:"" placeholder:"FILE" help:"A file that holds --database-password."`
}
