package chaos

import (
	"maps"
	"time"

	"github.com/rondo-saga/rondo/events"
)

// A letter names a mail of one order by its kind, and by the refund, shipment or payment that it is about.
type letter struct{ kind, id string }

// An announcement is a MailSent.
type announcement struct {
	letter
	messageID string
	at        time.Time // when the stream first stored it
}

// lateCopy is how long after MailSent a try that had begun may still arrive. It outlasts any freeze.
const lateCopy = time.Minute

// mail wants each mail that is due sent and announced once, and no other. SMTP cannot
// be asked what it has taken, so a copy may come under the same Message-ID until the announcement.
func (a *auditor) mail(orders []*purchase) {
	if a.mails == nil {
		return
	}
	unannounced, repeated := maps.Clone(a.mails), 0
	for _, p := range orders {
		id, due, sent := p.OrderID, a.mailDue(p), map[letter]bool{}
		for _, said := range a.announced[id] {
			got := a.mails[said.messageID]
			delete(unannounced, said.messageID)
			_, allowed := due[said.letter]
			a.require(allowed, mailNotDue, id, "%+v", said)
			a.require(!sent[said.letter], mailedTwice, id, "%+v is announced again", said)
			a.require(got.orderID == id && got.kind == said.kind && got.answered > 0, mailMissing, id, "%+v is announced, and the server has %+v", said, got)
			a.require(got.lastAt.Before(said.at.Add(lateCopy)), mailedTwice, id, "%+v is announced, and the server has %+v", said, got)
			if sent[said.letter] = true; got.answered > 1 {
				repeated++
			}
		}
		for l, required := range due {
			a.require(sent[l] || !required, mailMissing, id, "%+v", l)
		}
	}
	// A mail whose answer was lost is dropped unannounced if it becomes untrue before its next try.
	byID := map[string]*purchase{}
	for _, p := range orders {
		byID[p.OrderID] = p
	}
	for messageID, got := range unannounced {
		p := byID[got.orderID]
		a.require(p != nil && a.mayBeDropped(p, got.kind), mailNotDue, got.orderID, "%s is not announced: %+v", messageID, got)
	}
	// A fault loses only the answers that are under way.
	a.require(repeated <= len(a.mails)/4, mailedTwice, "the mail server", "%d of %d mails came again after a yes", repeated, len(a.mails))
}

func (a *auditor) mayBeDropped(p *purchase, kind string) bool {
	for l, required := range a.mailDue(p) {
		if l.kind == kind && !required {
			return true
		}
	}
	return false
}

// mailDue follows the table in docs/providers.md. A mail is false if later news may have made it untrue before it could go.
func (a *auditor) mailDue(p *purchase) map[letter]bool {
	id, due := p.OrderID, map[letter]bool{}
	switch row := a.orders[id]; {
	case row.Reason == events.ReasonUnknownOrder || p.Customer.Email == "":
		return nil
	case row.Status == events.StatusCancelled:
		due[letter{kind: events.MailCancelled}] = true
	case row.Status == events.StatusCompleted:
		due[letter{kind: events.MailCompleted}] = true
		if !p.undeliverable {
			due[letter{kind: events.MailDispatched}] = !a.withdrawn(p)
		}
	}
	if p.payWithin > 0 {
		due[letter{kind: events.MailAwaitingPayment}] = false
	}
	if p.holdFor > 0 {
		due[letter{kind: events.MailHeld}] = false
	}
	outdated := map[letter]bool{}
	for _, e := range a.news[id] {
		switch e := e.(type) {
		case events.OrderWithdrawn:
			due[letter{kind: events.MailWithdrawn}] = true
		case events.LatePaymentReturned:
			due[letter{events.MailPaymentReturned, e.ProviderRef}] = true
		case events.RefundSucceeded:
			if e.Origin != events.OriginWithdrawal {
				due[letter{events.MailRefunded, e.RefundID}] = true
			}
		case events.RefundFailed:
			outdated[letter{events.MailRefunded, e.RefundID}] = true
		case events.ShipmentUpdated:
			if parcel := (letter{events.MailParcel, e.ShipmentID}); e.Status == events.ShipmentShipped || e.Status == events.ShipmentDelivered {
				due[parcel] = true
			} else {
				outdated[parcel] = true
			}
		}
	}
	for l := range outdated {
		if due[l] {
			due[l] = false
		}
	}
	return due
}
