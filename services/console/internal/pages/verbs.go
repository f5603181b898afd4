package pages

import (
	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/services/console/internal/store"
)

// verbWords are a verb's names. The log uses the button's too, since a decision may be refused.
type verbWords struct {
	Label, All, Noun, Effect string
	Grave                    bool // it cannot be taken back
}

var verbs = map[operator.Verb]verbWords{
	operator.Retry: {"Retry", "Retry all", "review", "The call is made again now, with a full set of tries. If it fails again, a new review opens.", false},
	operator.Succeeded: {
		"Mark as done by hand", "Mark all as done by hand", "review",
		"Rondo takes your word for it, and does not ask the provider.", true,
	},
	operator.Failed:  {"Give up", "Give up all", "review", "Rondo stops trying.", true},
	operator.Replay:  {"Replay", "Replay all", "dead letter", "The service handles the message again, against today's state.", false},
	operator.Discard: {"Discard", "Discard all", "dead letter", "The message never takes effect.", true},
	operator.Close: {
		"Close case", "Close all", "case",
		"Nothing changes at a provider or in the order, and a difference that is found again opens a new case.", true,
	},
	operator.Accept: {
		"Accept difference", "Accept all", "case",
		"The case is closed with the difference left as it is, and that opens no other case.", true,
	},
	operator.Cancel: {
		"Cancel order", "Cancel all", "order",
		"Stock, money and booking are all given back. An order that completes first is left as it is.", true,
	},

	store.Refund: {Label: "Refund", Noun: "order", Grave: true, Effect: "The money goes back the way it came. Stock does not move."},
	store.Return: {Label: "Record a return", Noun: "order", Effect: "The units that you put back on sale can be ordered at once. No money moves."},
	store.Withdraw: {
		Label: "Withdraw", Noun: "order", Grave: true,
		Effect: "The parcel is stopped, what is left is refunded, and the units go back on sale. If the parcel has left, nothing changes.",
	},
	store.Transfer: {
		Label: "Record a transfer", Noun: "order",
		Effect: "Rondo takes your word that the money has arrived outside Stripe. An amount that differs from what is owed is refused, and opens a case.",
	},

	store.Signal: {Label: "Send signal", Noun: "run", Effect: "The run goes on from its await. If it has not come that far, the signal is kept until it does."},
	store.CancelRun: {
		Label: "Cancel run", Noun: "run", Grave: true,
		Effect: "No new step starts, and those that were done are undone in reverse. A run that passes its pivot first goes on.",
	},

	store.AddNote:  {Label: "Add a note", Noun: "order", Effect: "Everyone who opens the order sees the note. The customer does not."},
	store.SendMail: {Label: "Send a mail again", Noun: "order", Effect: "The customer gets a copy, unless what it says is no longer true."},
	store.Correct: {
		Label: "Correct and replay", Noun: "dead letter",
		Effect: "What you write is checked, and sent as a new message. The dead letter is discarded.",
	},

	store.ReceiveStock: {Label: "Receive stock", Noun: "change", Effect: "The units can be ordered at once. A SKU that is new is added."},
	store.CountStock: {
		Label: "Count stock", Noun: "change",
		Effect: "Count all that is on the shelf, also what is reserved, or sold and not yet shipped.",
	},

	store.AddUser:     {Label: "Add user", Noun: "user", Effect: "The user gets a random password, which is shown once."},
	store.SetPassword: {Label: "Change password", Noun: "user", Effect: "The user is signed out, and gets a random password, which is shown once."},
	store.SetRole:     {Label: "Change role", Noun: "user", Effect: "The new role counts at once."},
	store.RemoveUser: {
		Label: "Remove user", Noun: "user", Grave: true,
		Effect: "The user is signed out. Someone with single sign-on can come back until the provider takes their role away.",
	},

	// The audit log alone needs these.
	store.Reconcile: {Label: "Reconcile", Noun: "run"},
	store.SignIn:    {Label: "Sign in", Noun: "user"},
	store.StartRun:  {Label: "Start run", Noun: "run"},
	store.Publish:   {Label: "Publish", Noun: "input"},

	operator.AddKey:        {Label: "Add key", Noun: "change"},
	operator.RevokeKey:     {Label: "Revoke key", Noun: "change"},
	operator.AddWebhook:    {Label: "Add webhook", Noun: "change"},
	operator.ResendWebhook: {Label: "Resend webhook", Noun: "change"},
	operator.RemoveWebhook: {Label: "Remove webhook", Noun: "change"},
}

// parcelLeft is what it means to give up the cancelling of a booking.
var parcelLeft = verbWords{"It has left", "All have left", "review", "Rondo stops trying to cancel the booking.", true}

// wordsFor also words a decision that somebody has made up.
func wordsFor(verb operator.Verb) verbWords {
	if known, ok := verbs[verb]; ok {
		return known
	}
	return verbWords{Label: "“" + string(verb) + "”", Noun: "review"}
}
