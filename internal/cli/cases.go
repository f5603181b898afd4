package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/internal/query"
	"github.com/rondo-saga/rondo/internal/terminal"
	"github.com/rondo-saga/rondo/internal/text"
	"github.com/rondo-saga/rondo/internal/words"
)

type casesCommand struct {
	List  casesList  `cmd:"" default:"withargs" help:"List the open cases, oldest first."`
	Show  casesShow  `cmd:"" help:"Show a case, open or closed, and what to check."`
	Close casesClose `cmd:"" help:"Record that a case has been dealt with. It changes nothing at a provider."`
	outputFlags
	clientSettings
}

func (casesCommand) Help() string {
	return `A case is a difference that reconciliation has found between Rondo's records and a provider's, or in the stock.
An order that has stalled, or whose parcel is owed or has left unpaid, has one too.

Examples:

  rondo cases
  rondo cases --closed --kind refund_failed
  rondo cases show CASE
  rondo cases close CASE --note 'refunded at Stripe'
  rondo cases close CASE --accept --note 'refunded by bank transfer'
  rondo cases close --all --accept --kind booking_without_order --note 'orders by phone'`
}

type caseFilter struct {
	Service string `env:"-" enum:",${reconcilers}" default:"" placeholder:"NAME" help:"Only those of ${reconcilers_help}."`
	Kind    string `env:"-" placeholder:"NAME" help:"Only those of this kind, such as refund_failed."`
	Order   string `env:"-" placeholder:"ID" help:"Only those of this order."`
}

type casesList struct {
	Closed bool `env:"-" help:"List the closed ones instead, latest first. It asks the console, which must be running."`
	caseFilter
}

func (c *casesList) Run(ctx context.Context, term terminal.Streams, parent *casesCommand) error {
	rondo, err := parent.connect(ctx)
	if err != nil {
		return err
	}
	defer rondo.Close()
	if c.Closed {
		closed, unread := rondo.ClosedCases(ctx, operator.CaseFilter(c.caseFilter))
		return writeList(term, parent.outputFlags, "closed cases", closed, unread, func() error { return writeClosedCaseTable(term.Out, closed, time.Now()) })
	}
	open, unread := rondo.Cases(ctx, operator.CaseFilter(c.caseFilter))
	return writeList(term, parent.outputFlags, "open cases", open, unread, func() error { return writeCaseTable(term.Out, open, time.Now()) })
}

func writeCaseTable(w io.Writer, open []operator.Case, now time.Time) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CASE\tKIND\tABOUT\tOPENED\tDETAIL")
	for _, c := range open {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", terminal.Printable(c.CaseID), terminal.Printable(c.Kind),
			terminal.Printable(cmp.Or(c.OrderID, c.SKU, c.ProviderRef)), clock(c.OpenedAt, now), terminal.Printable(c.Detail))
	}
	return table.Flush()
}

func writeClosedCaseTable(w io.Writer, closed []operator.ClosedCase, now time.Time) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CASE\tKIND\tORDER\tCLOSED\tBY\tNOTE")
	for _, c := range closed {
		if c.Accepted {
			c.Note = "accepted: " + c.Note
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", terminal.Printable(c.CaseID), terminal.Printable(c.Kind),
			terminal.Printable(c.OrderID), clock(c.ClosedAt, now), terminal.Printable(c.Operator), terminal.Printable(c.Note))
	}
	return table.Flush()
}

type casesShow struct {
	ID string `arg:"" help:"The case's id."`
}

func (c *casesShow) Run(ctx context.Context, term terminal.Streams, parent *casesCommand) error {
	rondo, err := parent.connect(ctx)
	if err != nil {
		return err
	}
	defer rondo.Close()
	found, err := rondo.Case(ctx, c.ID)
	switch {
	case errors.Is(err, query.ErrNotFound):
		return refuse(term, "no case has the id %q; `rondo cases` lists the open ones", c.ID)
	case err != nil:
		return err
	case parent.JSON:
		return terminal.WriteJSON(term.Out, found)
	}
	_, err = io.WriteString(term.Out, caseText(found, time.Now()))
	return err
}

func caseText(c operator.Case, now time.Time) string {
	var page strings.Builder
	row := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&page, "  %-12s %s\n", name, terminal.Printable(value))
		}
	}
	fmt.Fprintf(&page, "Case %s\n\n", terminal.Printable(c.CaseID))
	row("kind", c.Kind)
	row("order", c.OrderID)
	row("provider id", c.ProviderRef)
	row("SKU", c.SKU)
	row("detail", c.Detail)
	row("opened", clock(c.OpenedAt, now))
	row("last seen", clock(c.SeenAt, now))
	if c.ClosedAt.IsZero() {
		fmt.Fprintf(&page, "\n%s\n\nThen close it:\n\n  rondo cases close %s --note 'what you did'\n", words.CaseCheck(c.Kind), terminal.Printable(text.ShellWord(c.CaseID)))
		page.WriteString("\nA difference that is found again opens a new case. If it is to stay, add --accept.\n")
	} else {
		row("closed", clock(c.ClosedAt, now)+", by "+c.Operator)
		if c.Accepted {
			row("accepted", "the difference may stay")
		}
		row("note", c.Note)
	}
	return page.String()
}
