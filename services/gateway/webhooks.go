package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/rondo-saga/rondo/internal/catalog"
	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/internal/phrase"
	"github.com/rondo-saga/rondo/internal/settings"
	"github.com/rondo-saga/rondo/internal/terminal"
	"github.com/rondo-saga/rondo/services/gateway/internal/webhook"
)

type webhooksCommand struct {
	List   webhooksList   `cmd:"" default:"withargs" help:"List the webhooks, with their backlogs and last errors."`
	Add    webhooksAdd    `cmd:"" help:"Post events to a URL from now on, and print the secret that signs them."`
	Resend webhooksResend `cmd:"" help:"Try a webhook's backlog again at once, also what was given up."`
	Remove webhooksRemove `cmd:"" help:"Remove a webhook with its backlog."`
}

func (webhooksCommand) Help() string {
	return `Examples:

  rondo webhooks add https://shop.example/rondo --events OrderCompleted,OrderCancelled
  rondo webhooks resend 1 --last 24h`
}

type webhooksList struct{ gatewayDatabase }

func (c *webhooksList) Run(ctx context.Context, term terminal.Streams) error {
	return c.open(ctx, func(db *pgxpool.Pool) error {
		all, err := webhook.List(ctx, db)
		if err == nil && len(all) == 0 {
			fmt.Fprintln(term.Err, "No webhooks.")
		}
		table := tabwriter.NewWriter(term.Out, 0, 0, 2, ' ', 0)
		for _, w := range all {
			fmt.Fprintf(table, "%d\t%s\t%s\t%s\n",
				w.ID, terminal.Printable(withoutPassword(w.URL)), eventList(w.Events), terminal.Printable(backlog(w)))
		}
		return errors.Join(err, table.Flush())
	})
}

func eventList(names []string) string { return cmp.Or(strings.Join(names, ","), "all events") }

func withoutPassword(address string) string {
	if parsed, err := url.Parse(address); err == nil {
		return parsed.Redacted()
	}
	return address
}

func backlog(w webhook.Status) string {
	if w.Waiting+w.GivenUp == 0 {
		return "up to date"
	}
	text := fmt.Sprintf("%d waiting, %d given up, %v behind", w.Waiting, w.GivenUp, w.Behind.Round(time.Second))
	if w.FailedAt != nil {
		text += "; last failed at " + w.FailedAt.Format(time.RFC3339) + ": " + w.LastError
	}
	return text
}

type webhooksAdd struct {
	URL    string   `arg:"" help:"Where to post, by http or https."`
	Events []string `env:"-" placeholder:"NAME" help:"Only these events, such as OrderCompleted,OrderCancelled."`
	accessChange
}

func (c *webhooksAdd) Run(ctx context.Context, term terminal.Streams) error {
	if _, ok := settings.ParseURL(c.URL, "http", "https"); !ok {
		return errors.New("the URL must be one of http or https, such as https://shop.example/rondo")
	}
	names, err := eventNames(c.Events)
	if err != nil {
		return err
	}
	var id int64
	var secret string
	err = c.commit(ctx, operator.AddWebhook, func(tx pgx.Tx) (_ changed, err error) {
		id, secret, err = webhook.Add(ctx, tx, c.URL, names)
		return changedWebhook(id, eventList(names)), err
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(term.Err, "Added webhook %d.\n", id)
	_, err = fmt.Fprintln(term.Out, secret)
	return err
}

// eventNames takes names or whole types, and refuses one that would never be sent.
func eventNames(given []string) (names []string, _ error) {
	sent := slices.Clone(catalog.Shared)
	for _, service := range catalog.HeardByShop() {
		sent = append(sent, service.Events...)
	}
	for _, text := range given {
		name := catalog.NameOf(strings.TrimSpace(text))
		i := slices.IndexFunc(sent, func(e *catalog.Event) bool { return strings.EqualFold(e.Name, name) })
		if i < 0 {
			return nil, fmt.Errorf("--events: Rondo publishes no event %q", text)
		}
		names = append(names, sent[i].Name)
	}
	return names, nil
}

type webhookID struct {
	ID int64 `arg:"" help:"The webhook's number in the list."`
	accessChange
}

func changedWebhook(id int64, detail string) changed {
	return changed{strconv.FormatInt(id, 10), detail}
}

type webhooksResend struct {
	webhookID
	Last *time.Duration `env:"-" placeholder:"DURATION" help:"Also send every event of this last period, even if the receiver has taken it."`
}

func (c *webhooksResend) Run(ctx context.Context, term terminal.Streams) error {
	var last time.Duration
	if c.Last != nil {
		last = *c.Last
	}
	var counted string
	err := c.commit(ctx, operator.ResendWebhook, func(tx pgx.Tx) (changed, error) {
		queued, err := webhook.Resend(ctx, tx, c.ID, last)
		counted = phrase.Counted(int(queued), "event")
		return changedWebhook(c.ID, counted), err
	})
	if err == nil {
		_, err = fmt.Fprintf(term.Out, "Sending %s again.\n", counted)
	}
	return err
}

type webhooksRemove struct{ webhookID }

func (c *webhooksRemove) Run(ctx context.Context) error {
	return c.commit(ctx, operator.RemoveWebhook, func(tx pgx.Tx) (changed, error) {
		return changedWebhook(c.ID, ""), webhook.Remove(ctx, tx, c.ID)
	})
}
