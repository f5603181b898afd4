package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/flowchart"
	"github.com/rondo-saga/rondo/internal/flowcheck"
	"github.com/rondo-saga/rondo/internal/flowtree"
	"github.com/rondo-saga/rondo/internal/terminal"
	"github.com/rondo-saga/rondo/services/flows"
)

type flowsCheck struct {
	Paths []string `arg:"" name:"file" help:"Flow files, or folders of them."`
}

func (flowsCheck) Help() string {
	return `It needs no broker and none of the files' variables, and calls no worker. It exits with 1 if anything is wrong.`
}

// A checkReport is about a flow in which nothing is wrong.
type checkReport struct {
	Flow       string `json:"flow"`
	Version    int    `json:"version"`
	States     int    `json:"states"`
	Exhaustive bool   `json:"exhaustive"`
}

func (c *flowsCheck) Run(term terminal.Streams, parent *flowsCommand) (failed error) {
	for _, path := range c.Paths {
		trees, err := flows.Inspect(path)
		for _, tree := range trees {
			err = errors.Join(err, checkFlow(term.Out, parent.outputFlags, tree))
		}
		if err != nil {
			fmt.Fprintln(term.Err, err)
			failed = exitStatus(exitFailed)
		}
	}
	return failed
}

func checkFlow(w io.Writer, flags outputFlags, tree *flowtree.Tree) error {
	name := terminal.Printable(fmt.Sprintf("%s, version %d", tree.Name, tree.Version))
	report, err := flowcheck.Check(tree)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	case flags.JSON:
		return terminal.WriteJSON(w, checkReport{tree.Name, tree.Version, report.States, report.Exhaustive})
	case report.Exhaustive:
		_, err = fmt.Fprintf(w, "%s: ok. In all %d states, a run can end, with all done or all undone, in order and each at most once.\n", name, report.States)
	default:
		_, err = fmt.Fprintf(w, "%s: nothing is wrong in a sample of %d states. The flow is too wide to explore whole.\n", name, report.States)
	}
	return err
}

type flowsDraw struct {
	Flow  string `arg:"" name:"flow" optional:"" help:"A flow's file, or the name of one that is being served."`
	RunID string `name:"run" env:"-" placeholder:"ID" help:"Draw this run, with the state of each step."`
}

func (c *flowsDraw) Validate() error {
	if (c.Flow == "") == (c.RunID == "") {
		return errors.New("give either a flow or --run")
	}
	return nil
}

func (c *flowsDraw) Run(ctx context.Context, term terminal.Streams, parent *flowsCommand) (err error) {
	var run events.RunStatus
	switch {
	case c.RunID != "":
		run, err = parent.findRun(ctx, term, c.RunID)
	case c.namesFile():
		run.Shape, err = shapeInFile(c.Flow)
	default:
		run.Shape, err = parent.askShape(ctx, term, c.Flow)
	}
	if err == nil {
		_, err = io.WriteString(term.Out, flowchart.Mermaid(run.Shape, run.Steps))
	}
	return err
}

func (c *flowsDraw) namesFile() bool {
	info, err := os.Stat(c.Flow)
	return err == nil && !info.IsDir() || strings.Contains(c.Flow, "/") || slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(c.Flow))
}

func shapeInFile(path string) (events.FlowShape, error) {
	trees, err := flows.Inspect(path)
	if err != nil {
		return events.FlowShape{}, err
	}
	if len(trees) > 1 {
		return events.FlowShape{}, fmt.Errorf("%s has several flows; name one file", path)
	}
	return trees[0].Shape(), nil
}

// askShape returns the latest version of a flow that is being served.
func (c *flowsCommand) askShape(ctx context.Context, term terminal.Streams, name string) (latest events.FlowShape, _ error) {
	rondo, err := c.connect(ctx)
	if err != nil {
		return latest, err
	}
	defer rondo.Close()
	served, err := rondo.Flows(ctx)
	var others []string
	for _, shape := range served {
		others = append(others, shape.Name)
		if shape.Name == name && shape.Version > latest.Version {
			latest = shape
		}
	}
	if err == nil && latest.Version == 0 {
		return latest, refuse(term, "there is no file or flow %q; those being served are %q", name, slices.Compact(slices.Sorted(slices.Values(others))))
	}
	return latest, err
}
