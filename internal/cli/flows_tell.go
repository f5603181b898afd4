package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/internal/secrets"
	"github.com/rondo-saga/rondo/internal/terminal"
)

type flowsStart struct {
	Flow    string        `arg:"" help:"The flow's name."`
	ID      string        `arg:"" name:"run" optional:"" help:"The run's id, which no second run can have. A new one by default."`
	Input   jsonArgument  `env:"-" placeholder:"JSON" help:"The run's input: JSON, @FILE, or @- for standard input."`
	Wait    bool          `env:"-" help:"Wait for the end, and exit with 0 only if the run has completed."`
	Timeout time.Duration `env:"-" default:"1m" help:"How long to wait."`
	operator.Signature
}

func (c *flowsStart) Run(ctx context.Context, term terminal.Streams, parent *flowsCommand) error {
	input, err := c.Input.read(term.In)
	if err != nil {
		return fmt.Errorf("--input: %w", err)
	}
	request := events.RunRequested{Flow: c.Flow, RunID: cmp.Or(c.ID, uuid.NewString()), Input: input}
	if err := operator.Validate(request); err != nil { // it needs no broker to say so
		return err
	}
	rondo, err := parent.connectAs(ctx, c.Signature)
	if err != nil {
		return err
	}
	defer rondo.Close()
	run, err := parent.tell(ctx, term, rondo, request, c.Timeout, func(run events.RunStatus) bool {
		return !c.Wait || run.Status == events.RunStateCompleted || run.Status == events.RunStateUndone
	})
	if err == nil && c.Wait && run.Status == events.RunStateUndone {
		return exitStatus(exitRefused)
	}
	return err
}

type flowsSignal struct {
	ID      string        `arg:"" name:"run" help:"The run's id, or 8 characters or more of its beginning and three dots."`
	Signal  string        `arg:"" help:"The signal's name."`
	Data    jsonArgument  `env:"-" placeholder:"JSON" help:"What becomes the await's result: JSON, @FILE, or @- for standard input."`
	Refuse  string        `env:"-" placeholder:"CODE" help:"Make the await a refusal with this code."`
	Timeout time.Duration `env:"-" default:"30s" help:"How long to wait for the answer."`
	operator.Signature
}

func (c *flowsSignal) Run(ctx context.Context, term terminal.Streams, parent *flowsCommand) error {
	data, err := c.Data.read(term.In)
	if err != nil {
		return fmt.Errorf("--data: %w", err)
	}
	rondo, err := parent.connectAs(ctx, c.Signature)
	if err != nil {
		return err
	}
	defer rondo.Close()
	if c.ID, err = runIDs(ctx, rondo).whole(term, c.ID); err != nil {
		return err
	}
	// A signal for an unknown id is kept for a while, in case its run is on the way. Here it is more likely a slip.
	if _, err := askRun(ctx, term, rondo, c.ID); err != nil {
		return err
	}
	signal := events.RunSignalled{RunID: c.ID, Signal: c.Signal, Data: data, Refuse: c.Refuse}
	_, err = parent.tell(ctx, term, rondo, signal, c.Timeout, func(events.RunStatus) bool { return true })
	return err
}

type flowsCancel struct {
	ID      string        `arg:"" name:"run" help:"The run's id, or 8 characters or more of its beginning and three dots."`
	Timeout time.Duration `env:"-" default:"30s" help:"How long to wait for the outcome."`
	operator.Signature
}

func (c *flowsCancel) Run(ctx context.Context, term terminal.Streams, parent *flowsCommand) error {
	rondo, err := parent.connectAs(ctx, c.Signature)
	if err != nil {
		return err
	}
	defer rondo.Close()
	if c.ID, err = runIDs(ctx, rondo).whole(term, c.ID); err != nil {
		return err
	}
	isUndone := func(run events.RunStatus) bool { return run.Status == events.RunStateUndone }
	_, err = parent.tell(ctx, term, rondo, events.RunCancellationRequested{RunID: c.ID}, c.Timeout, isUndone)
	return err
}

// tell sends an input and reports what came of it. It returns no error only once the run is as wanted.
func (c *flowsCommand) tell(ctx context.Context, term terminal.Streams, rondo *operator.Client,
	input events.OfRun, timeout time.Duration, isAsWanted func(events.RunStatus) bool,
) (*events.RunStatus, error) {
	if err := operator.Validate(input); err != nil {
		return nil, err
	}
	outcome, err := rondo.TellRun(ctx, input, timeout, isAsWanted)
	if err != nil {
		return nil, err
	}
	if c.JSON {
		err = terminal.WriteJSON(term.Out, outcome)
	} else {
		_, err = io.WriteString(term.Out, runOutcomeText(outcome, time.Now()))
	}
	switch {
	case err != nil, outcome.Result == operator.ResultApplied:
		return outcome.Run, err
	case outcome.Result == operator.ResultRefused:
		return nil, exitStatus(exitRefused)
	}
	return nil, exitStatus(exitUndecided)
}

// A jsonArgument is JSON itself, or @ and the file that holds it.
type jsonArgument string

// read returns nil if the argument was not given.
func (a jsonArgument) read(stdin io.Reader) (jsontext.Value, error) {
	content, err := []byte(a), error(nil)
	switch path, isFile := strings.CutPrefix(string(a), "@"); {
	case a == "":
		return nil, nil
	case isFile && path == "-":
		content, err = io.ReadAll(stdin)
	case isFile:
		content, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, err
	}
	value := jsontext.Value(secrets.Text(content))
	if broken, ok := errors.AsType[*jsontext.SyntacticError](value.Format()); ok {
		line := 1 + strings.Count(string(value[:min(int(broken.ByteOffset), len(value))]), "\n")
		return nil, fmt.Errorf("line %d: not valid JSON (%w); to name a file, put @ before it", line, broken.Err)
	}
	return value, nil
}
