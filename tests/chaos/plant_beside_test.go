package chaos

import (
	"context"
	"slices"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/tests/internal/rig"
	"github.com/rondo-saga/rondo/tests/internal/trip"
)

// besidePlants spoil what runs beside the saga: mail, flows, an import and memory. Each call of completed gives another order.
func (r *run) besidePlants(ctx context.Context, clean *books, completed func() string) []plant {
	server := r.sys.mail
	first := func(id string) announcement { return clean.announced[id][0] }
	return []plant{
		{"a mail is announced and never came", mailMissing, completed(), func(id string) error {
			delete(server.mails, first(id).messageID)
			return nil
		}},
		{"a mail is forgotten", mailMissing, completed(), func(id string) error { delete(r.shop.announced, id); return nil }},
		{"a mail comes under a second id", mailNotDue, completed(), func(id string) error {
			server.take(id, "<completed.other@example.com>", true)
			return nil
		}},
		{"a completed order is mailed as cancelled", mailNotDue, completed(), func(id string) error {
			r.shop.announced[id] = append(slices.Clone(clean.announced[id]), announcement{letter: letter{kind: events.MailCancelled}})
			return nil
		}},
		{"a mail is announced twice", mailedTwice, completed(), func(id string) error {
			r.shop.announced[id] = append(slices.Clone(clean.announced[id]), first(id))
			return nil
		}},
		{"a mail comes again long after", mailedTwice, completed(), func(id string) error {
			got := server.mails[first(id).messageID]
			got.lastAt = first(id).at.Add(lateCopy + time.Second)
			server.mails[first(id).messageID] = got
			return nil
		}},
		{"every mail comes twice", mailedTwice, "the mail server", func(string) error {
			for messageID, got := range clean.mails {
				got.answered++
				server.mails[messageID] = got
			}
			return nil
		}},
		// tests/flows plants a fault for each of the rules.
		{"a run has no outcome", brokenRun, "", func(string) error { r.dossiers = append(r.dossiers, trip.Dossier{}); return nil }},
		{"a count of an import is lost", outOfOrder, importedSKU(0, 1), r.sql(ctx, rig.Inventory, `UPDATE stock SET on_hand = 0 WHERE sku = $1`)},
		{"a replica leaks", growing, rig.Order, func(service string) error {
			r.footprints[service] = drawFootprint(2*warmOrders, 2*warmOrders, func(ended int) int { return 60 + ended/200 })
			return nil
		}},
	}
}
