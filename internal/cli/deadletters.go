package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/query"
)

type deadLettersCommand struct {
	List    lettersList    `cmd:"" default:"withargs" help:"List the open dead letters, oldest first."`
	Show    lettersShow    `cmd:"" help:"Show a dead letter, open or closed, with its message."`
	Replay  lettersReplay  `cmd:"" help:"Have the messages handled again."`
	Discard lettersDiscard `cmd:"" help:"Close dead letters without handling them."`

	Services []string `name:"service" env:"-" default:"order,inventory,payment,delivery,notification,console" placeholder:"NAME" help:"The services to ask; Rondo's own by default."`
	outputFlags
	clientSettings
}

func (deadLettersCommand) Help() string {
	return `A dead letter is a message that a service could not use. It is kept until someone replays or discards it.

Examples:

  rondo dead-letters
  rondo dead-letters show ID
  rondo dead-letters replay ID
  rondo dead-letters discard --all --service order --error 'not valid JSON'`
}

var subjectToken = regexp.MustCompile(`^[\w-]+$`)

func (c *deadLettersCommand) Validate() error {
	if len(c.Services) == 0 || slices.ContainsFunc(c.Services, func(name string) bool { return !subjectToken.MatchString(name) }) {
		return errors.New("--service must be the name of a service, such as inventory")
	}
	c.Services = slices.Compact(slices.Sorted(slices.Values(c.Services)))
	return nil
}

// A heldLetter is a dead letter and the service that holds it.
type heldLetter struct {
	Service string `json:"service"`
	events.DeadLetter
}

// A wholeLetter has the message too.
type wholeLetter struct {
	Service string `json:"service"`
	events.DeadLetterPart
}

type letterFilter struct {
	Subject string `env:"-" placeholder:"TEXT" help:"Only those whose subject contains this."`
	Error   string `env:"-" placeholder:"TEXT" help:"Only those whose cause contains this."`
}

func (f letterFilter) passes(letter events.DeadLetter) bool {
	return strings.Contains(letter.Subject, f.Subject) && strings.Contains(letter.Error, f.Error)
}

// isExcused passes over a service that Rondo runs without, unless it alone was asked.
func isExcused(asked []string, service string, err error) bool {
	return (service == "console" || service == "notification") && len(asked) > 1 && errors.Is(err, query.ErrNoAnswer)
}

// openLetters returns what it could read, oldest first, along with any error.
func (c *client) openLetters(ctx context.Context, services []string, filter letterFilter) ([]heldLetter, error) {
	var found []heldLetter
	var errs []error
	for _, service := range services {
		var next events.ListQuery
		for more := true; more; {
			page, err := ask[events.DeadLetters](ctx, c, events.QueryDeadLetters(service), next)
			if !isExcused(services, service, err) {
				errs = append(errs, err)
			}
			for _, letter := range page.DeadLetters {
				if next.After = letter.DeadLetterID; filter.passes(letter) {
					found = append(found, heldLetter{service, letter})
				}
			}
			more = page.HasMore
		}
	}
	slices.SortFunc(found, func(a, b heldLetter) int { return strings.Compare(a.DeadLetterID, b.DeadLetterID) })
	return found, errors.Join(errs...)
}

// findLetter returns a letter with the first part of its message. The error is
// errNotFound only if every service has said so.
func (c *client) findLetter(ctx context.Context, services []string, id string) (wholeLetter, error) {
	var errs []error
	for _, service := range services {
		part, err := ask[events.DeadLetterPart](ctx, c, events.QueryDeadLetter(service), events.DeadLetterQuery{DeadLetterID: id})
		if err == nil {
			return wholeLetter{service, part}, nil
		}
		if !errors.Is(err, errNotFound) && !isExcused(services, service, err) {
			errs = append(errs, err)
		}
	}
	return wholeLetter{}, cmp.Or(errors.Join(errs...), errNotFound)
}

func (c *client) readLetter(ctx context.Context, services []string, id string) (wholeLetter, error) {
	letter, err := c.findLetter(ctx, services, id)
	for err == nil && letter.NextOffset > 0 {
		var part events.DeadLetterPart
		next := events.DeadLetterQuery{DeadLetterID: id, Offset: letter.NextOffset}
		part, err = ask[events.DeadLetterPart](ctx, c, events.QueryDeadLetter(letter.Service), next)
		letter.Header, letter.Body = append(letter.Header, part.Header...), append(letter.Body, part.Body...)
		letter.NextOffset = part.NextOffset
	}
	return letter, err
}

type lettersList struct{ letterFilter }

func (c *lettersList) Run(ctx context.Context, term terminal, parent *deadLettersCommand) error {
	rondo, err := parent.connect(ctx)
	if err != nil {
		return err
	}
	defer rondo.close()
	open, unread := rondo.openLetters(ctx, parent.Services, c.letterFilter)
	return writeOpen(term, parent.outputFlags, "dead letters", open, unread, func() error { return writeLetterTable(term.out, open) })
}

type lettersShow struct {
	ID  string `arg:"" help:"The dead letter's id."`
	Raw bool   `env:"-" help:"Write only the message's body, byte for byte, to a file or a pipe."`
}

func (c *lettersShow) Run(ctx context.Context, term terminal, parent *deadLettersCommand) error {
	if c.Raw && (parent.JSON || isTerminal(term.out)) {
		fmt.Fprintln(term.err, "rondo: --raw writes to a file or a pipe, and does not go with --json")
		return exitStatus(exitUsage)
	}
	rondo, err := parent.connect(ctx)
	if err != nil {
		return err
	}
	defer rondo.close()
	letter, err := rondo.readLetter(ctx, parent.Services, c.ID)
	switch {
	case errors.Is(err, errNotFound):
		return term.refuse("there is no dead letter %q; `rondo dead-letters` lists them", c.ID)
	case err != nil:
		return err
	case parent.JSON:
		return writeJSON(term.out, letter)
	case c.Raw:
		_, err = term.out.Write(letter.Body)
		return err
	}
	return writeLetter(term.out, letter)
}
