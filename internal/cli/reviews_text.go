package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/text"
)

// listedErrorLimit keeps a row of the list short, in bytes; show has the whole error.
const listedErrorLimit = 100

// A reviewGuide helps an operator with one kind of call.
type reviewGuide struct {
	check             string
	succeeded, failed string // what each decision stands for, where it is allowed
}

const giveUpPayment = "\nTo give up on the payment, cancel the order."

var reviewGuides = map[string]reviewGuide{
	"prepare":   {check: "Check that Stripe is up and takes the API key. Nothing is held on the card yet." + giveUpPayment},
	"authorize": {check: "Find the intent at Stripe. If it is uncaptured, the money is held, and a retry will see that." + giveUpPayment},
	"capture":   {check: "Find the intent at Stripe. If it has succeeded, the money is taken, and a retry will see that." + giveUpPayment},
	"void": {
		check:     "Find the intent at Stripe. Until it is canceled, money may be held on the card.\nCancel it there, or refund it if it was captured.",
		succeeded: "you have seen that no money is held or kept",
	},
	"refund": {
		check:     "Find the intent at Stripe, and look for a refund that has succeeded.\nIf there is none, refund it there or pay the customer back another way.",
		succeeded: "the customer has the whole amount back",
	},
	"book": {
		check:  "Ask the carrier for a booking under this order's id. If you give up, cancel any\nsuch booking yourself, also one that turns up later: Rondo will not know of it.",
		failed: "give the booking up, which cancels the order",
	},
	"cancel": {
		check:     "Find the booking at the carrier. Have it cancelled, or the parcel called back.",
		succeeded: "the carrier will not deliver the parcel",
	},
	"dispatch": {
		check:     "Find the booking at the carrier, and see whether the parcel has left. The customer has paid.",
		succeeded: "the carrier has the parcel",
		failed:    "give the dispatch up; the order stays completed, and nothing is refunded",
	},
}

func (g reviewGuide) meaning(decision string) string {
	switch decision {
	case events.DecisionSucceeded:
		return g.succeeded
	case events.DecisionFailed:
		return g.failed
	}
	return "make the call again now"
}

func writeReviewTable(w io.Writer, open []openReview, now time.Time) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "REVIEW\tORDER\tCALL\tATTEMPTS\tOPENED\tLAST ERROR")
	for _, r := range open {
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\t%s\n", printable(r.ReviewID), printable(r.OrderID), printable(r.Call),
			r.Attempts, clock(r.OpenedAt, now), text.Clip(printable(r.LastError), listedErrorLimit))
	}
	return table.Flush()
}

func (r openReview) text(now time.Time) string {
	var page strings.Builder
	row := func(name, value string) { fmt.Fprintf(&page, "  %-12s %s\n", name, printable(value)) }
	nextTry := "none is waiting: one is in flight, or a day has passed"
	if !r.NextTryAt.IsZero() {
		nextTry = clock(r.NextTryAt, now)
	}
	fmt.Fprintf(&page, "Review %s\n\n", printable(r.ReviewID))
	row("order", r.OrderID)
	row("call", r.Call)
	row("provider id", cmp.Or(r.ProviderRef, "none yet"))
	row("opened", clock(r.OpenedAt, now))
	row("attempts", fmt.Sprint(r.Attempts))
	row("next try", nextTry)
	row("last error", r.LastError)

	guide := reviewGuides[r.Call]
	fmt.Fprintf(&page, "\n%s\n\nYou can decide:\n", guide.check)
	for _, decision := range r.Decisions {
		fmt.Fprintf(&page, "\n  rondo reviews %s %s\n      %s\n", printable(decision), printable(shellWord(r.ReviewID)), guide.meaning(decision))
	}
	return page.String()
}

// closingWords say how a review ended.
func closingWords(e events.ReviewClosed) string {
	switch e.Decision {
	case events.DecisionAnswered:
		return "the provider answered"
	case events.DecisionWithdrawn:
		return "the call is no longer needed"
	}
	return e.Operator + " decided " + e.Decision
}
