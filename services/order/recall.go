package order

import (
	"cmp"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/saga"
)

// recall puts an order's outcome on record before its steps are heard again, so
// that a cancellation, a deadline and a capture cannot race a second time.
func recall(b *Book, in saga.Input, deadline time.Duration) (fx saga.Effects) {
	o := b.Get(in.Key)
	status := o.Status
	switch e := in.Event.(type) {
	case events.OrderCreated:
		fx.WakeAt = o.request(e.Order, in.Now, deadline).WakeAt
	case events.OrderCancelling:
		if fx.StopTimer = true; status != events.StatusCancelled {
			o.Status, o.Reason = events.StatusCancelling, cmp.Or(o.Reason, e.Reason)
		}
	case events.OrderCompleted:
		o.Status, o.Total, o.Currency, fx.StopTimer = events.StatusCompleted, e.Total, e.Currency, true
	case events.OrderCancelled:
		o.Status, o.Reason, o.FailedStep, fx.StopTimer = events.StatusCancelled, e.Reason, e.FailedStep, true
	}
	if o.Status != status {
		o.StatusAt = in.Now
	}
	return fx
}
