package delivery

import (
	"cmp"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/saga"
)

// recall brings back the order's booking and how far it got, so that no call is made a second time.
func recall(b *Book, in saga.Input) saga.Effects {
	d := b.Get(in.Key)
	before := d.State
	if before != unbooked && before != booked {
		return saga.Effects{}
	}
	var booking events.DeliveryScheduled
	switch e := in.Event.(type) {
	case events.DeliveryScheduled:
		d.State, booking = booked, e
	case events.DeliveryCancelled:
		d.State, booking = cancelled, events.DeliveryScheduled(e)
	case events.DeliveryDispatched:
		d.State, d.Completed, booking = dispatched, true, events.DeliveryScheduled(e)
	case events.DispatchFailed:
		d.State, d.Completed = stranded, true
	case events.DeliveryFailed:
		d.State = failed
	case events.DeliverySkipped:
		d.State = skipped
	}
	if d.State == before {
		return saga.Effects{}
	}
	d.Parcel, d.Booking, d.TrackingNumber = nil, cmp.Or(booking.ProviderRef, d.Booking), cmp.Or(booking.TrackingNumber, d.TrackingNumber)
	fx := decide(b, saga.Input{Key: in.Key}) // the step that the record now calls for
	fx.DropCall = true
	return fx
}
