package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/rondo-saga/rondo/internal/catalog"
	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/internal/query"
	"github.com/rondo-saga/rondo/internal/terminal"
)

type deadLettersCommand struct {
	List    lettersList    `cmd:"" default:"withargs" help:"List the open dead letters, oldest first."`
	Show    lettersShow    `cmd:"" help:"Show a dead letter, open or closed, with its message."`
	Replay  lettersReplay  `cmd:"" help:"Have the messages handled again."`
	Discard lettersDiscard `cmd:"" help:"Close dead letters without handling them."`

	Services []string `name:"service" env:"-" default:"${services}" placeholder:"NAME" help:"The services to ask; Rondo's own by default."`
	outputFlags
	systemSettings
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
	hasBadName := slices.ContainsFunc(c.Services, func(name string) bool { return !subjectToken.MatchString(name) })
	if len(c.Services) == 0 || hasBadName {
		return errors.New("--service must be the name of a service, such as inventory")
	}
	if c.Namespace != catalog.Namespace && slices.Equal(c.Services, catalog.Services().Names()) {
		c.Services = []string{catalog.Flows.Name} // the only one that is known of a user's system
	}
	c.Services = slices.Compact(slices.Sorted(slices.Values(c.Services)))
	return nil
}

type letterFilter struct {
	Subject string `env:"-" placeholder:"TEXT" help:"Only those whose subject contains this."`
	Error   string `env:"-" placeholder:"TEXT" help:"Only those whose cause contains this."`
}

type lettersList struct{ letterFilter }

func (c *lettersList) Run(ctx context.Context, term terminal.Streams, parent *deadLettersCommand) error {
	rondo, err := parent.connect(ctx)
	if err != nil {
		return err
	}
	defer rondo.Close()
	open, unread := rondo.Letters(ctx, parent.Services, operator.LetterFilter(c.letterFilter))
	return writeList(term, parent.outputFlags, "open dead letters", open, unread, func() error { return writeLetterTable(term.Out, open) })
}

type lettersShow struct {
	ID  string `arg:"" help:"The dead letter's id."`
	Raw bool   `env:"-" help:"Write only the message's body, byte for byte, to a file or a pipe."`
}

func (c *lettersShow) Run(ctx context.Context, term terminal.Streams, parent *deadLettersCommand) error {
	if c.Raw && (parent.JSON || terminal.Interactive(term.Out)) {
		fmt.Fprintln(term.Err, "rondo: --raw writes to a file or a pipe, and does not go with --json")
		return exitStatus(exitUsage)
	}
	rondo, err := parent.connect(ctx)
	if err != nil {
		return err
	}
	defer rondo.Close()
	letter, err := rondo.ReadLetter(ctx, parent.Services, c.ID)
	switch {
	case errors.Is(err, query.ErrNotFound):
		return refuse(term, "there is no dead letter %q; `rondo dead-letters` lists them", c.ID)
	case err != nil:
		return err
	case parent.JSON:
		return terminal.WriteJSON(term.Out, letter)
	case c.Raw:
		_, err = term.Out.Write(letter.Body)
		return err
	}
	return writeLetter(term.Out, letter)
}
