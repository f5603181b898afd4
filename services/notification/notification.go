// Package notification mails the customer when an order is completed, dispatched or cancelled.
package notification

import (
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/saga"
)

// Book is what a batch works on.
type Book = saga.Rows[notice]

// Kinds returns the kinds of mail. Each is also the name of the call that sends it.
func Kinds() []string {
	return []string{events.MailCompleted, events.MailDispatched, events.MailCancelled}
}

// A state is how far one mail has come. It only moves down this list, which is why no mail goes twice.
type state string

const (
	waiting state = ""
	sending state = "sending"
	sent    state = "sent"
	failed  state = "failed"
	skipped state = "skipped" // it was never tried, and never will be
)

// A notice is what one order's customer has been told, and is still to be told.
type notice struct {
	// OutcomeMail is the one that says completed or cancelled.
	OutcomeMail  state `db:"outcome_mail"`
	DispatchMail state `db:"dispatch_mail"`
	// GiveUpAt belongs to the mail that is being sent.
	GiveUpAt time.Time `db:"give_up_at"`

	// What has been heard, in any order. The first word on each stands.
	Outcome    string `db:"outcome"` // the kind of its mail
	Reason     reason `db:"reason"`
	Funds      funds  `db:"funds"`
	Dispatched bool   `db:"dispatched"`

	// These are personal, and kept only while a mail is waiting, until EraseAt at most.
	Purchase       *purchase `db:"purchase"`
	TrackingNumber string    `db:"tracking_number"`
	EraseAt        time.Time `db:"erase_at"`
}

// A purchase is as much of an order as a mail needs.
type purchase struct {
	Email       string              `json:"email"`
	Locale      string              `json:"locale,omitzero"`
	Name        string              `json:"name"`
	Currency    string              `json:"currency"`
	Items       []events.Item       `json:"items"`
	Adjustments []events.Adjustment `json:"adjustments,omitempty"`
	Total       int64               `json:"total"`
	// ShopsIntent means that the shop's checkout authorised the payment.
	ShopsIntent bool `json:"shops_intent,omitzero"`
}

// A letter is the request of a call. It is put into words at each try, so a mended template helps mail that is waiting.
type letter struct {
	purchase
	Reason         reason `json:"reason,omitzero"`
	Funds          funds  `json:"funds,omitzero"`
	TrackingNumber string `json:"tracking_number,omitzero"`
}

// A reason is as much of a cancellation's cause as a customer is told. No
// provider's code gets through: one that says "stolen card" would coach a thief.
type reason string

const (
	requested     reason = "requested"
	outOfStock    reason = "out_of_stock"
	unpaid        reason = "payment"
	unconfirmed   reason = "authentication"
	outOfArea     reason = "out_of_area"
	undeliverable reason = "delivery"
	otherReason   reason = "other"
)

var allReasons = []reason{requested, outOfStock, unpaid, unconfirmed, outOfArea, undeliverable, otherReason}

// reasonOf goes by the reason first: a step can still fail after a cancellation.
func reasonOf(e events.OrderCancelled) reason {
	switch e.Reason {
	case events.ReasonRequested:
		return requested
	case events.ReasonDeadline:
		return otherReason
	case events.ReasonAuthenticationRequired:
		return unconfirmed
	case "out_of_area":
		return outOfArea
	}
	switch e.FailedStep {
	case events.StepReserve:
		return outOfStock
	case events.StepAuthorize, events.StepCapture:
		return unpaid
	case events.StepBook:
		return undeliverable
	}
	return otherReason
}

// funds says what became of a cancelled order's money.
type funds string

const (
	untouched funds = "untouched"
	released  funds = "released"
	refunded  funds = "refunded"
	unknown   funds = "unknown" // the shop's own intent, which Rondo left alone
	free      funds = "free"
)

var allFunds = []funds{untouched, released, refunded, unknown, free}

func (p *purchase) funds(reported funds) funds {
	switch {
	case p.Total == 0:
		return free
	case p.ShopsIntent && reported == untouched:
		return unknown
	}
	return reported
}
