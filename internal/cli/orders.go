package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/internal/phrase"
	"github.com/rondo-saga/rondo/internal/terminal"
)

type ordersCommand struct {
	Text   string `arg:"" optional:"" help:"The beginning of an id; part of a name, e-mail address, phone number, postal code or value in metadata; or a whole SKU or reference."`
	Status string `env:"-" enum:",pending,completed,cancelling,cancelled,rejected" default:"" placeholder:"STATUS" help:"Only those that are pending, completed, cancelling, cancelled or rejected."`
	Need   string `env:"-" enum:",stuck,retrying,review,open,unpaid,refunded,disputed" default:"" placeholder:"NEED" help:"Only those that are stuck, retrying, under review, open, unpaid, refunded or disputed."`
	Step   string `env:"-" enum:",${steps}" default:"" placeholder:"STEP" help:"Only those that failed at this step: ${steps}."`
	Reason string `env:"-" placeholder:"CODE" help:"Only those that failed for this reason, such as card_declined."`
	From   date   `env:"-" placeholder:"DATE" help:"The first day on which they were placed, in local time."`
	To     date   `env:"-" placeholder:"DATE" help:"The last day, which is included."`
	Sort   string `env:"-" enum:"newest,oldest,largest,due" default:"newest" help:"Which come first: the newest, the oldest, the largest, or those whose payment is due soonest."`
	Limit  int    `env:"-" default:"50" help:"The most to list."`
	outputFlags
	clientSettings
}

func (ordersCommand) Help() string {
	return `It asks the console, which must be running. Spaces, hyphens, width and letter case make no difference to the text.

Examples:

  rondo orders yamada
  rondo orders 090-1234-5678 --from 2026-12-01
  rondo orders --need unpaid --sort due --json`
}

// A date is the beginning of a day in local time.
type date time.Time

// UnmarshalText takes a date alone.
func (d *date) UnmarshalText(text []byte) error {
	day, err := time.ParseInLocation(time.DateOnly, string(text), time.Local)
	if err != nil {
		return errors.New("must be a date such as 2026-12-01")
	}
	*d = date(day)
	return nil
}

func (c *ordersCommand) search() operator.OrderSearch {
	search := operator.OrderSearch{
		Text: c.Text, Status: events.Status(c.Status), Need: c.Need, FailedStep: c.Step, Reason: c.Reason, From: time.Time(c.From), Sort: c.Sort,
	}
	if to := time.Time(c.To); !to.IsZero() {
		search.Until = to.AddDate(0, 0, 1)
	}
	return search
}

func (c *ordersCommand) Run(ctx context.Context, term terminal.Streams) error {
	rondo, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer rondo.Close()

	var found operator.OrderList
	for page, err := range rondo.Search(ctx, c.search()) {
		if err != nil {
			return err
		}
		if found.Orders == nil {
			found = page
		} else {
			found.Orders, found.HasMore = append(found.Orders, page.Orders...), page.HasMore
		}
		if len(found.Orders) >= c.Limit {
			break
		}
	}
	if len(found.Orders) > c.Limit {
		found.Orders, found.HasMore = found.Orders[:c.Limit], true
	}
	if err := c.write(term, found.Orders); err != nil {
		return err
	}

	for _, id := range found.DeadLetters {
		fmt.Fprintf(term.Err, "A request that matches became the dead letter %s.\n", terminal.Printable(id))
	}
	switch {
	case found.HasMore:
		fmt.Fprintln(term.Err, "More orders match: narrow the search, or raise --limit.")
	case !found.ErasedUntil.IsZero():
		fmt.Fprintf(term.Err, "No order matches. Personal data has been erased from finished orders placed up to %s.\n", phrase.Moment(found.ErasedUntil))
	case len(found.Orders) == 0:
		fmt.Fprintln(term.Err, "No order matches.")
	}
	return nil
}

func (c *ordersCommand) Validate() error {
	if c.Limit < 1 {
		return errors.New("--limit must be at least 1")
	}
	return nil
}

func (c *ordersCommand) write(term terminal.Streams, orders []operator.ListedOrder) (err error) {
	if c.JSON || len(orders) == 0 {
		for _, o := range orders {
			err = cmp.Or(err, terminal.WriteJSON(term.Out, o))
		}
		return err
	}
	table := tabwriter.NewWriter(term.Out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ORDER\tPLACED\tSTATUS\tTOTAL\tCUSTOMER")
	for _, o := range orders {
		var total string
		if o.Currency != "" {
			total = phrase.Money(o.Total, o.Currency)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", terminal.Printable(o.OrderID), o.PlacedAt.Local().Format(time.DateTime),
			terminal.Printable(standingOf(o)), total, terminal.Printable(strings.TrimSpace(o.Name+" "+o.Email)))
	}
	return table.Flush()
}

// standingOf is an order's status, with what else there is to know.
func standingOf(o operator.ListedOrder) string {
	words := []string{string(o.Status)}
	add := func(applies bool, word string) {
		if applies {
			words = append(words, word)
		}
	}
	add(o.Reason != "", o.Reason)
	add(o.Stuck, "stuck")
	add(o.NeedsReview, "under review")
	add(o.Owed > 0 && o.PayBy.IsZero(), "owed")
	add(!o.PayBy.IsZero(), "to pay by "+phrase.Moment(o.PayBy))
	add(o.Withdrawn, "withdrawn")
	add(o.Refunded > 0, phrase.Money(o.Refunded, o.Currency)+" refunded")
	add(o.Disputed, "disputed")
	return strings.Join(words, ", ")
}
