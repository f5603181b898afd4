//go:build linux

// Bench measures Rondo beside its peers, on the same work, and prints one table.
// Run it with `make bench`. It reads /proc, so it needs Linux.
//
// To judge whether it is fair, read scenarios.go for what is measured,
// subjects.go for how each subject is run, and then the peers package.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/rondo-saga/rondo/bench/peers"
	"github.com/rondo-saga/rondo/internal/devstack"
	"github.com/rondo-saga/rondo/internal/load"
)

type options struct {
	Subjects  []string      `default:"${subjects}" enum:"${subjects}" help:"Any of ${subjects}."`
	Scenarios []string      `default:"${scenarios}" enum:"${scenarios}" help:"Any of ${scenarios}."`
	AllPeers  bool          `help:"Run the peers also where no target needs them."`
	Rounds    int           `default:"3" help:"How often each subject runs each scenario."`
	Warmup    time.Duration `default:"1.5s" help:"Load before the measuring begins."`
	Window    time.Duration `default:"10s" help:"How long a run is measured."`
	InFlight  int           `placeholder:"N" help:"Orders open at once under full load, in place of each subject's own best."`
	Stored    int           `default:"1000000" help:"Finished orders for the scenario stored."`
	Waiting   int           `default:"100000" help:"Orders that await payment for the scenario stored, and runs of a flow for waiting."`
	Imported  int           `default:"20000" help:"SKUs for the scenario import."`
	Env       []string      `sep:"none" placeholder:"NAME=VALUE" help:"A variable for the subjects' processes. May be repeated."`
	Rondo     string        `default:"bin/rondo" type:"path" help:"The rondo binary."`
}

func main() {
	var commands struct {
		Run    options       `cmd:"" default:"withargs" help:"Run the benchmark."`
		Peer   peers.Command `cmd:"" hidden:""`
		Flows  flowsCommand  `cmd:"" hidden:""`
		Broker brokerCommand `cmd:"" hidden:""`
	}
	command := kong.Parse(&commands, kong.BindTo(context.Background(), (*context.Context)(nil)), kong.Vars{
		"subjects":  "rondo,dbos,watermill,floor",
		"scenarios": "instant,stored,hot,everything,gateway,overload,slow,latency,idle,import,lines,flows,waiting",
	})
	command.FatalIfErrorf(command.Run())
}

func (o *options) Validate() error {
	switch {
	case o.Rounds < 1 || o.Stored < 1 || o.Waiting < 1 || o.Imported < 1 || o.Window <= 0 || o.Warmup < 0 || o.InFlight < 0:
		return errors.New("--rounds, --stored, --waiting, --imported and --window must be above 0, and --warmup and --in-flight not below")
	case slices.Contains(o.Scenarios, "overload") && !slices.Contains(o.Scenarios, "instant"):
		return errors.New("overload takes its rate from instant, so choose both")
	}
	return nil
}

// Run alternates the subjects, so that a slow minute on the machine falls on all
// of them. A run that fails does not stop the others, and an interrupt prints what there is.
func (o *options) Run(ctx context.Context) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	debug.SetGCPercent(400) // the harness shares the cores

	l, err := openLab(ctx, *o)
	if err != nil {
		return err
	}
	defer l.close()
	defer func() { fmt.Print(l.table.markdown()) }()

	var failures []error
	if slices.Contains(o.Scenarios, "stored") && slices.Contains(o.Subjects, rondo) {
		began := time.Now()
		if err := l.fill(ctx); err != nil {
			fmt.Fprintln(os.Stderr, "filling failed:", err)
			l.filled, failures = nil, append(failures, fmt.Errorf("fill the databases: %w", err))
		} else {
			fmt.Fprintf(os.Stderr, "stored %d finished orders and %d waiting ones (took %.0f s)\n", o.Stored, o.Waiting, time.Since(began).Seconds())
		}
	}
	// A machine's first seconds of load are slow, and would make each ratio to the first run look better.
	if o.Rounds > 1 {
		floor := subjects[len(subjects)-1]
		if _, err := l.measure(ctx, floor, setup{}, load.Pace{InFlight: floor.inFlight}, o.Warmup); err != nil {
			return fmt.Errorf("warm up: %w", err)
		}
	}
	for round := range o.Rounds {
		for _, sc := range scenarios {
			for i := range subjects {
				if s := subjects[(i+round)%len(subjects)]; o.includes(round, sc, s) {
					failures = append(failures, l.run(ctx, round, sc, s))
				}
				if ctx.Err() != nil {
					return errors.Join(failures...)
				}
			}
		}
	}
	return errors.Join(failures...)
}

func (o *options) includes(round int, sc scenario, s subject) bool {
	chosen := slices.Contains(o.Scenarios, sc.name) && slices.Contains(o.Subjects, s.name)
	compared := s.name == rondo || slices.Contains(sc.peers, s.name) || o.AllPeers && slices.Contains(sc.otherPeers, s.name)
	return chosen && compared && (!sc.once || round == o.Rounds-1)
}

// run adds one run to the table. It prints the figures at once too, so that not even a kill loses them.
func (l *lab) run(ctx context.Context, round int, sc scenario, s subject) error {
	began := time.Now()
	figures, err := sc.run(ctx, l, s)
	fmt.Fprintf(os.Stderr, "round %d, %s, %s (took %.0f s)\n", round+1, sc.name, s.name, time.Since(began).Seconds())
	if err != nil {
		fmt.Fprintln(os.Stderr, "  failed:", err)
		return fmt.Errorf("round %d, %s, %s: %w", round+1, sc.name, s.name, err)
	}
	l.table.add(s.name, figures)
	for _, f := range figures {
		fmt.Fprintf(os.Stderr, "%9s  %s\n", number(f.value), f.row)
	}
	return nil
}

// brokerCommand is NATS as a process of its own, so that its CPU can be told apart.
type brokerCommand struct {
	Dir string `arg:""`
}

func (c *brokerCommand) Run(ctx context.Context) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM)
	defer stop()
	broker, err := devstack.StartNATS(devstack.NATSConfig{Dir: c.Dir})
	if err != nil {
		return err
	}
	fmt.Println(broker.URL())
	<-ctx.Done()
	broker.Stop()
	return nil
}
