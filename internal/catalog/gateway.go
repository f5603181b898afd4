package catalog

import (
	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/phrase"
)

// Gateway turns HTTP into the shop's inputs and queries, and Rondo's events into webhooks.
var Gateway = &Publisher{
	Name: "gateway", Consumers: []string{"gateway"}, Optional: true, ActsForShop: true,

	Events: declare(
		entry[events.PaymentHinted]{
			Tone: ToneInput, Kept: Fields{"intent", "object"}, Personal: nothing,
			Gist: func(e events.PaymentHinted) string { return e.Intent },
		},
		entry[events.AccessChanged]{
			Kept: Fields{"change", "name", "detail", "operator"}, Personal: Fields{"note"},
			Gist: func(e events.AccessChanged) string {
				return phrase.Because(e.Change+" "+e.Name+", by "+e.Operator, e.Note)
			},
		},
	),
}

// OnRecord lists the services that the gateway asks whether they have taken a request already.
var OnRecord = List{Inventory, Payment}

// QueryOnRecord is the subject of that question. It is between Rondo's own services, and no part of the contract.
func QueryOnRecord(service string) string { return "rondo.query." + service + ".on_record" }
