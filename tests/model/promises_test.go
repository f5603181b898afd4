package model

import "github.com/rondo-saga/rondo/saga/sagatest"

const (
	oneOutcome     = "an order has one outcome"
	nothingLeft    = "a cancelled order holds no stock, money or booking"
	nothingMissing = "a completed order has its stock, money and booking"
	outcomeFirst   = "stock is taken and the parcel sent only after completion"
	neverOversold  = "the stock adds up, and is never oversold"
	oneBooking     = "an order is booked at most once"
	trueWord       = "a step that says it holds nothing holds nothing"
	inReverse      = "a failure is undone in reverse: booking, money, stock"
	holdKept       = "no money is taken before hold_until"
	handsOff       = "no request is sent for a free order, or about another's intent"
)

func promises() []sagatest.Promise[world] {
	return []sagatest.Promise[world]{
		{Name: neverOversold, Holds: func(w world) bool {
			return w.Reserved == w.count("reserved") && w.OnHand == 1-w.count("committed") && w.Reserved <= w.OnHand
		}},
		ofEachOrder(oneOutcome, func(o facts) bool { return !o.SecondOutcome }),
		ofEachOrder(nothingLeft, func(o facts) bool {
			return !o.Cancelled || !o.holdsStock() && !o.holdsMoney() && !o.holdsBooking()
		}),
		ofEachOrder(nothingMissing, func(o facts) bool {
			return !o.Completed || o.holdsStock() && (o.Intent == taken || o.Intent == free) && o.booked()
		}),
		ofEachOrder(outcomeFirst, func(o facts) bool { return o.Completed || o.Stock != "committed" && !o.Dispatched }),
		ofEachOrder(oneBooking, func(o facts) bool { return o.Bookings == 0 || o.Bookings == 1 && !o.Dispatched }),
		ofEachOrder(trueWord, func(o facts) bool {
			return (o.Payment != holdsNothing || !o.holdsMoney()) && (o.Delivery != holdsNothing || !o.booked())
		}),
		// OrderCancelling reaches all three at once, and a compensation that fails holds up no other.
		ofEachOrder(inReverse, func(o facts) bool {
			bookingFirst := o.Intent != voided && o.Intent != refunded || !o.holdsBooking() || o.Delivery == cannotUndo
			moneyFirst := o.Stock != "released" || !o.holdsMoney() || o.Payment == cannotUndo
			return o.Cancelling || bookingFirst && moneyFirst
		}),
		// Rondo captures only once it has a booking.
		ofEachOrder(holdKept, func(o facts) bool { return !o.Holding || o.Intent != taken || o.Bookings == 0 }),
		ofEachOrder(handsOff, func(o facts) bool { return o.Intent != meddled }),
	}
}

func ofEachOrder(name string, holds func(facts) bool) sagatest.Promise[world] {
	return sagatest.Promise[world]{Name: name, Holds: func(w world) bool { return holds(w.A) && holds(w.B) }}
}

// ended reports whether an order has its outcome, and all that follows from it.
func (o facts) ended() bool {
	if o.Completed {
		return o.Stock == "committed" && (o.Dispatched || o.Delivery == givenUp)
	}
	return o.Cancelled && (o.Created || o.Rejected)
}

func (o facts) holdsStock() bool { return o.Stock == "reserved" || o.Stock == "committed" }

// holdsMoney counts an intent that the customer could still pay. A shop's intent
// is the shop's to cancel if its order was never accepted.
func (o facts) holdsMoney() bool {
	return o.Created && (o.Intent == held || o.Intent == taken || o.Intent == challenged)
}

func (o facts) booked() bool { return o.Bookings > 0 || o.Dispatched }

func (o facts) holdsBooking() bool { return o.booked() && o.Delivery != givenUp }

func (w world) count(stock string) (orders int64) {
	for _, o := range []facts{w.A, w.B} {
		if o.Stock == stock {
			orders++
		}
	}
	return orders
}
