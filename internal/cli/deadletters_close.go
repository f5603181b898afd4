package cli

import (
	"context"
	"errors"
	"fmt"
	"os/user"
	"time"

	"github.com/google/uuid"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/envelope"
)

type (
	lettersReplay  struct{ letterCloser }
	lettersDiscard struct{ letterCloser }
)

func (c *lettersReplay) Run(ctx context.Context, term terminal, parent *deadLettersCommand) error {
	return c.closeAll(ctx, term, parent, func(service, id string) events.Event {
		return events.ReplayRequested{Service: service, DeadLetterID: id, Operator: c.Operator}
	})
}

func (c *lettersDiscard) Run(ctx context.Context, term terminal, parent *deadLettersCommand) error {
	return c.closeAll(ctx, term, parent, func(service, id string) events.Event {
		return events.DiscardRequested{Service: service, DeadLetterID: id, Operator: c.Operator}
	})
}

// A letterCloser is what replay and discard have in common.
type letterCloser struct {
	IDs []string `arg:"" name:"id" optional:"" help:"The dead letters, in the order to take them."`
	All bool     `env:"-" help:"Take every open dead letter that passes the filters, oldest first."`
	letterFilter
	Operator string        `env:"-" placeholder:"NAME" help:"Who decides. Your user name by default."`
	Timeout  time.Duration `env:"-" default:"30s" help:"How long to wait for each answer."`
}

func (c *letterCloser) Validate() error {
	switch {
	case c.All == (len(c.IDs) > 0):
		return errors.New("give either the ids of dead letters or --all")
	case !c.All && c.letterFilter != letterFilter{}:
		return errors.New("--subject and --error go with --all")
	}
	return nil
}

// The results besides "replayed" and "discarded".
const (
	letterFailed     = "failed" // the replay ran, and the letter is still open
	letterRefused    = "refused"
	letterUnanswered = "unanswered"
)

// A letterOutcome is what came of one request.
type letterOutcome struct {
	ID      string `json:"dead_letter_id"`
	Service string `json:"service,omitzero"`
	Result  string `json:"result"`
	Detail  string `json:"detail,omitzero"`
}

func (o letterOutcome) write(term terminal, asJSON bool) error {
	if asJSON {
		return writeJSON(term.out, o)
	}
	line := o.ID + "  " + o.Result
	if o.Detail != "" {
		line += ": " + o.Detail
	}
	_, err := fmt.Fprintln(term.out, printable(line))
	return err
}

// closeAll takes one letter at a time, since one may depend on the one before.
func (c *letterCloser) closeAll(ctx context.Context, term terminal, parent *deadLettersCommand, request func(service, id string) events.Event) error {
	if c.Operator == "" {
		me, err := user.Current()
		if err != nil {
			return fmt.Errorf("say who decides, with --operator: %w", err)
		}
		c.Operator = me.Username
	}
	rondo, err := parent.connect(ctx)
	if err != nil {
		return err
	}
	defer rondo.close()
	letters, unread := c.choose(ctx, rondo, parent.Services)
	if len(letters) == 0 && unread == nil {
		fmt.Fprintln(term.err, "No open dead letters.")
	}
	answers, err := rondo.follow(ctx, fromNow)
	if err != nil {
		return err
	}
	defer answers.close()

	var refusal error
	for i, letter := range letters {
		outcome, err := c.closeOne(ctx, answers, letter, request(letter.Service, letter.DeadLetterID))
		if err != nil {
			return err
		}
		if err := outcome.write(term, parent.JSON); err != nil {
			return err
		}
		switch outcome.Result {
		case letterFailed, letterRefused:
			refusal = exitStatus(exitRefused)
		case letterUnanswered:
			if left := len(letters) - i - 1; left > 0 {
				fmt.Fprintf(term.err, "rondo: stopped, with %d more not sent\n", left)
			}
			return exitStatus(exitUndecided)
		}
	}
	if unread != nil {
		return fmt.Errorf("some dead letters may be left: %w", unread)
	}
	return refusal
}

// choose returns the letters that it could find, along with any error. An id
// that no service knows gives a letter without a service.
func (c *letterCloser) choose(ctx context.Context, rondo *client, services []string) ([]heldLetter, error) {
	if c.All {
		return rondo.openLetters(ctx, services, c.letterFilter)
	}
	var letters []heldLetter
	var errs []error
	seen := map[string]bool{}
	for _, id := range c.IDs {
		if seen[id] {
			continue
		}
		seen[id] = true
		found, err := rondo.findLetter(ctx, services, id)
		if err != nil && !errors.Is(err, errNotFound) {
			errs = append(errs, fmt.Errorf("%q: %w", id, err))
			continue
		}
		found.DeadLetterID = id
		letters = append(letters, heldLetter{found.Service, found.DeadLetter})
	}
	return letters, errors.Join(errs...)
}

// closeOne sends nothing for an unknown or closed letter, which would only make another.
func (c *letterCloser) closeOne(ctx context.Context, answers *feed, letter heldLetter, request events.Event) (letterOutcome, error) {
	outcome := func(result, format string, args ...any) (letterOutcome, error) {
		return letterOutcome{letter.DeadLetterID, letter.Service, result, fmt.Sprintf(format, args...)}, nil
	}
	switch {
	case letter.Service == "":
		return outcome(letterRefused, "there is no such dead letter")
	case letter.Decision != "":
		return outcome(letterRefused, "already %s by %s", letter.Decision, letter.Operator)
	}
	if err := checkRequest(request); err != nil {
		return letterOutcome{}, err
	}
	sent, err := envelope.New(cliSource, uuid.NewString(), "", request)
	if err == nil {
		err = answers.client.publish(ctx, sent)
	}
	if err != nil {
		return letterOutcome{}, err
	}

	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	for m, err := answers.next(ctx); err == nil; m, err = answers.next(ctx) {
		if m.causedBy() != sent.ID() {
			continue
		}
		switch answer := m.data.(type) {
		case events.DeadLetterClosed:
			return outcome(answer.Decision, "")
		case events.MessageDeadLettered:
			if answer.DeadLetterID == letter.DeadLetterID {
				return outcome(letterFailed, "%s", answer.Error)
			}
			return outcome(letterRefused, "%s (the request is now dead letter %s)", answer.Error, answer.DeadLetterID)
		}
	}
	return outcome(letterUnanswered, "the %s service has not answered; the request is stored, and it will act on it", letter.Service)
}
