// Package inventory keeps stock, holds it for orders until their outcome, and follows
// their units from there: into parcels, and back through returns and withdrawals.
package inventory

import (
	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/outbox"
	"github.com/rondo-saga/rondo/saga"
)

// Book is what a batch works on. Its orders share the stock rows.
type Book struct {
	Reservations saga.Rows[reservation]
	Stock        saga.Rows[stock]
	// Moves holds each SKU's recent moves in stream order, so that an input which comes late can be
	// put before them. It has at least those that were stored after the batch's inputs. See moves.go.
	Moves map[string][]move
	// Importing says that the batch is part of an import, or closely follows one. See ahead.go.
	Importing bool `json:",omitzero"`
}

type state string

const (
	waiting   state = ""          // for OrderCreated
	reserved  state = "reserved"  // every line is held
	committed state = "committed" // the units have left on_hand
	released  state = "released"  // they were held, and are free again
	failed    state = "failed"    // some line could not be held, so none is
	skipped   state = "skipped"   // told to undo first; the row keeps a late OrderCreated from reserving
)

// A departure says when the units of a sale leave the shelf.
type departure string

const (
	untracked  departure = ""         // an older release made the sale, and its units have long left
	onDispatch departure = "assumed"  // at DeliveryDispatched
	onReport   departure = "reported" // as they are reported shipped or short
)

type reservation struct {
	State state `db:"state"`
	// Lines has each SKU once, as have the other lists of lines.
	Lines     []events.Line `db:"lines"`
	Completed bool          `db:"completed"`

	Departure departure `db:"departure"`
	// Unshipped is the order's share of the stock's figure.
	Unshipped []events.Line `db:"unshipped"`
	Shipments []shipment    `db:"shipments"`
	// Version counts the order's ShipmentUpdated events.
	Version   int64         `db:"version"`
	Returns   []goodsReturn `db:"returns"`
	Withdrawn bool          `db:"withdrawn"`
	// PutBack is what the withdrawal put back into stock, less what was reported gone after all.
	PutBack []events.Line `db:"put_back"`
	// Parked holds, in stream order, the requests that came before the order's outcome.
	Parked []request `db:"parked"`
	// Refused has the stream's times of the requests whose refusal a restore has recalled. One that
	// was parked has its answer under another cause, so the replay brings it again.
	Refused []int64 `db:"refused"`
}

type stock struct {
	OnHand   int64 `db:"on_hand"`
	Reserved int64 `db:"reserved"`
	// Unshipped units are sold, and so not on hand, but still on the shelf.
	Unshipped int64 `db:"unshipped"`
	// Missing is how many of the reserved and unshipped units the shelf lacks. While there are any, none is available.
	Missing int64 `db:"missing"`
	// Version is 0 for a SKU that was never received or counted.
	Version int64 `db:"version"`
	// Counted is the newest count that has been applied, by the stream's order.
	Counted stockInput `db:"counted"`
	// Changed is the place in the stream of the newest message that has changed on_hand.
	Changed outbox.Place `db:"changed"`
}

func (s *stock) known() bool      { return s.Version > 0 }
func (s *stock) available() int64 { return s.OnHand - s.Reserved }

// net is the shelf less the unshipped units. Unlike on_hand, it can be less than is reserved, and negative.
func (s *stock) net() int64 { return s.OnHand - s.Missing }

// setNet keeps on_hand from falling below what is reserved, and calls the difference missing.
func (s *stock) setNet(units int64) {
	s.OnHand = max(units, s.Reserved)
	s.Missing = s.OnHand - units
}

func (s *stock) setOnHand(units int64) {
	if units != s.OnHand || !s.known() {
		s.OnHand = units
		s.Version++
	}
}

func (s *stock) report(sku string) events.Stock {
	return events.Stock{
		SKU: sku, OnHand: s.OnHand, Reserved: s.Reserved, Available: s.available(), Version: s.Version,
		Unshipped: s.Unshipped, Missing: s.Missing,
	}
}
