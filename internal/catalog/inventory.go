package catalog

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/phrase"
)

// InventoryAhead is the temporary consumer with which inventory looks ahead of an import.
const InventoryAhead = "inventory-ahead"

// Inventory holds stock.
var Inventory = &Publisher{
	Name: "inventory", Consumers: []string{"inventory", InventoryAhead}, Lane: "inventory",
	Queries: []Query{shopQuery[events.StockQuery, events.Stock](events.QueryStock)},
	Rights:  []Right{{Why: "It asks whether orders with unshipped units have been dispatched.", Subjects: []string{events.QueryDelivery}}},
	States: map[events.StepState]string{
		events.StateInProgress: "reserved", events.StateCompleted: "committed", events.StateCompensated: "released",
	},

	Events: declare(
		entry[events.InventoryReserved]{
			Kept: lineFields, Personal: nothing,
			Milestone: &Milestone{Bit: 3, State: events.StateInProgress},
			Gist:      func(e events.InventoryReserved) string { return lines(e.Items) },
		},
		entry[events.InventoryReservationFailed]{
			Tone: ToneRefusal, Kept: Fields{"reason", "failed_items", "sku", "requested", "available"}, Personal: nothing,
			Milestone: &Milestone{Bit: 11, State: events.StateFailed, Fails: reserve},
			Gist: func(e events.InventoryReservationFailed) string {
				return phrase.Because(e.Reason, phrase.List(e.FailedItems, "; ", func(item events.FailedItem) string {
					return fmt.Sprintf("%s wanted, %d available", units(item.Requested, item.SKU), item.Available)
				}))
			},
			Reason: func(e events.InventoryReservationFailed) string { return e.Reason },
		},
		entry[events.InventoryCommitted]{
			Kept: lineFields, Personal: nothing,
			Milestone: &Milestone{Bit: 8, State: events.StateCompleted},
			Gist:      func(e events.InventoryCommitted) string { return lines(e.Items) },
		},
		entry[events.InventoryReleased]{
			Tone: ToneUndoing, Kept: lineFields, Personal: nothing,
			Milestone: &Milestone{Bit: 22, State: events.StateCompensated},
			Gist:      func(e events.InventoryReleased) string { return lines(e.Items) },
		},
		entry[events.InventorySkipped]{
			Tone: ToneSkipped, Personal: nothing,
			Milestone: &Milestone{Bit: 21, State: events.StateSkipped},
		},
		entry[events.StockChanged]{
			Kept: Fields{"sku", "on_hand", "reserved", "available", "version", "unshipped", "missing"}, Personal: nothing,
			Gist: func(e events.StockChanged) string { return fmt.Sprintf("%d available", e.Available) },
		},
		entry[events.StockShort]{
			Tone: ToneRefusal, Kept: Fields{"sku", "missing"}, Personal: nothing,
			Gist: func(e events.StockShort) string { return fmt.Sprintf("%d missing", e.Missing) },
		},
		entry[events.ShipmentUpdated]{
			Kept: slices.Concat(shipmentFields, Fields{"fulfilment", "version"}), Personal: nothing,
			Gist: func(e events.ShipmentUpdated) string {
				return DescribeShipment(e.ShipmentID, e.Status, e.Items, e.TrackingNumber)
			},
			References: func(e events.ShipmentUpdated) []string { return []string{e.TrackingNumber} },
		},
		entry[events.InventoryReturned]{
			Tone: ToneUndoing, Kept: Fields{"return_id", "items", "not_restocked", "sku", "quantity"}, Personal: nothing,
			Gist: func(e events.InventoryReturned) string { return cmp.Or(lines(e.Items), "nothing") + " back in stock" },
		},
	),

	Reconciles: &Reconciliation{
		Place: 3,
		Compared: func(ours, theirs int) string {
			return phrase.Counted(ours, "SKU") + " against " + phrase.Counted(theirs, "reserved line")
		},
		Cases: map[string]string{
			events.CaseReservedDiffers:        "Find out who changed inventory's database, and correct the SKU's reserved column by the difference.\nUntil then too much or too little is on sale.",
			events.CaseUnshippedDiffers:       "Find out who changed inventory's database, and correct the SKU's unshipped column by the difference.\nThen count the shelf again.",
			events.CaseShipmentShort:          "The customer has paid for units that will not be sent. Refund them, or send them under a new order.",
			events.CaseShipmentLost:           "The customer has paid for a parcel that is lost. Refund it, or send it again under a new order.",
			events.CaseShipmentReturned:       "The parcel has come back undelivered. Record a return for its units, and refund it or send it again under a new order.",
			events.CaseShippedAfterWithdrawal: "The order was withdrawn and refunded, but the warehouse has reported on it. Call a parcel back, or ask the customer to pay.",
		},
	},
}

var reserve = &Step{
	Name: events.StepReserve, Failure: "the stock could not be reserved",
	Reasons: []string{events.ReasonOutOfStock, events.ReasonUnknownSKU},
}

var (
	lineFields     = Fields{"items", "sku", "quantity"}
	shipmentFields = Fields{"shipment_id", "status", "items", "sku", "quantity", "tracking_number", "carrier", "at"}
)

// DescribeShipment puts a shipment on one line.
func DescribeShipment(id string, status events.ShipmentStatus, items []events.Line, trackingNumber string) string {
	gist := phrase.Because(id+" "+string(status), lines(items))
	if trackingNumber != "" {
		gist += ", tracking number " + trackingNumber
	}
	return gist
}

func lines(items []events.Line) string {
	return phrase.List(items, ", ", func(item events.Line) string { return units(item.Quantity, item.SKU) })
}

func units(quantity int64, sku string) string { return fmt.Sprintf("%d × %s", quantity, sku) }
