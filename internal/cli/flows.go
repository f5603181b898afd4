package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/internal/query"
	"github.com/rondo-saga/rondo/internal/terminal"
)

type flowsCommand struct {
	List   flowsList   `cmd:"" default:"withargs" help:"List runs, newest first."`
	Show   flowsShow   `cmd:"" help:"Show a run, with each step's state, tries and last error."`
	Start  flowsStart  `cmd:"" help:"Start a run of a flow's latest version."`
	Signal flowsSignal `cmd:"" help:"Send a run the signal that it awaits, or will."`
	Cancel flowsCancel `cmd:"" help:"Cancel a run, and wait until it is undone."`
	Check  flowsCheck  `cmd:"" help:"Find the mistakes in flow files, and explore every way in which a run can go."`
	Draw   flowsDraw   `cmd:"" help:"Draw a flow or a run as a Mermaid flowchart."`
	outputFlags
	systemSettings
}

func (flowsCommand) Help() string {
	return `Examples:

  rondo flows check flows/trip.yaml
  rondo flows start trip t-1 --input '{"wants_car": true}'
  rondo flows signal t-1 approved --data '{"by": "ada"}'
  rondo flows show t-1
  rondo flows list --stuck
  rondo flows draw --run t-1 --namespace travel`
}

type flowsList struct {
	Flow   string `env:"-" placeholder:"NAME" help:"Only runs of this flow."`
	Status string `env:"-" enum:",running,completed,undoing,undone" default:"" placeholder:"STATUS" help:"Only those that are running, completed, undoing or undone."`
	Stuck  bool   `env:"-" help:"Only those that wait for a review."`
	Limit  uint   `env:"-" default:"100" help:"The most to list; 0 lists all."`
}

func (c *flowsList) Run(ctx context.Context, term terminal.Streams, parent *flowsCommand) error {
	rondo, err := parent.connect(ctx)
	if err != nil {
		return err
	}
	defer rondo.Close()
	runs, hasMore, err := c.read(ctx, rondo)
	switch {
	case err != nil:
		return err
	case len(runs) == 0:
		fmt.Fprintln(term.Err, "No runs.")
	case parent.JSON:
		for _, run := range runs {
			err = cmp.Or(err, terminal.WriteJSON(term.Out, run))
		}
	default:
		err = writeRunTable(term.Out, runs, time.Now())
	}
	if hasMore {
		fmt.Fprintln(term.Err, "There are more; --limit 0 lists all.")
	}
	return err
}

func (c *flowsList) read(ctx context.Context, rondo *operator.Client) (runs []events.RunSummary, hasMore bool, _ error) {
	q := events.RunsQuery{Flow: c.Flow, Status: events.RunState(c.Status), Stuck: c.Stuck}
	for {
		if c.Limit > 0 {
			q.Limit = int(min(c.Limit-uint(len(runs)), events.MaxListLimit))
		}
		page, err := rondo.Runs(ctx, q)
		runs = append(runs, page.Runs...)
		if isLast := err != nil || !page.HasMore || len(page.Runs) == 0; isLast || uint(len(runs)) == c.Limit {
			return runs, page.HasMore, err
		}
		q.After = runs[len(runs)-1].RunID
	}
}

type flowsShow struct {
	ID string `arg:"" name:"run" help:"The run's id, or its beginning if that has 8 characters or more."`
}

func (c *flowsShow) Run(ctx context.Context, term terminal.Streams, parent *flowsCommand) error {
	run, err := parent.findRun(ctx, term, c.ID)
	switch {
	case err != nil:
		return err
	case parent.JSON:
		return terminal.WriteJSON(term.Out, run)
	}
	_, err = io.WriteString(term.Out, runText(run, time.Now()))
	return err
}

func (c *flowsCommand) findRun(ctx context.Context, term terminal.Streams, id string) (events.RunStatus, error) {
	rondo, err := c.connect(ctx)
	if err != nil {
		return events.RunStatus{}, err
	}
	defer rondo.Close()
	if id, err = runIDs(ctx, rondo).guess(term, id, c.outputFlags); err != nil {
		return events.RunStatus{}, err
	}
	return askRun(ctx, term, rondo, id)
}

func askRun(ctx context.Context, term terminal.Streams, rondo *operator.Client, id string) (events.RunStatus, error) {
	run, err := rondo.Run(ctx, id)
	if errors.Is(err, query.ErrNotFound) {
		return run, refuse(term, "there is no run %q; if it was rejected, `rondo watch` with its id shows why", id)
	}
	return run, err
}
