//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/bench/peers"
	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/devstack"
	"github.com/rondo-saga/rondo/internal/load"
	"github.com/rondo-saga/rondo/saga/flow"
)

// The scenarios of flows reuse the load of orders: a run takes an order's id, and has no other input.

// flowSubjects run five steps that do nothing. --in-flight tries another number of runs at once.
var flowSubjects = map[string]subject{
	rondo: {name: rondo, start: startFlows("steps", events.RunCompleted{}), inFlight: 768},
	dbos:  {name: dbos, start: startWorkflows, inFlight: 32},
}

func flows(ctx context.Context, l *lab, s subject) ([]figure, error) {
	s = flowSubjects[s.name]
	busy, err := l.fullLoad(ctx, s, setup{lines: 1})
	if err != nil {
		return nil, err
	}
	times, err := l.timeOrders(ctx, s, setup{lines: 1})
	if err != nil {
		return nil, err
	}
	each := func(cpu time.Duration) float64 { return cpu.Seconds() * 1000 / busy.orders }
	return []figure{
		{rowRuns, busy.rate()},
		{rowRunP50, load.Percentile(times, 50)},
		{rowRunP99, load.Percentile(times, 99)},
		{"CPU per run, all processes, ms", each(busy.stack() + busy.harness)},
		{"· its host, ms", each(busy.allServices())},
		{"· its PostgreSQL, ms", each(busy.postgres)},
		{"· its NATS, ms", each(busy.broker)},
	}, nil
}

// waiting watches a host whose runs have all come to an await.
func waiting(ctx context.Context, l *lab, _ subject) (figures []figure, _ error) {
	s := subject{name: rondo, start: startFlows("wait", events.RunStarted{})}
	err := l.try(ctx, s, setup{lines: 1}, func(ctx context.Context, t *trial) error {
		if err := cmp.Or(t.run.Offer(ctx, load.Pace{Orders: l.Waiting, InFlight: 768}, t.place), t.run.Drain(ctx)); err != nil {
			return err
		}
		idle, err := t.idle(ctx)
		peak, failed := t.services[0].peakMB()
		figures = []figure{{rowWaitingCPU, idle}, {rowWaitingMemory, peak}, {"· runs waiting", float64(l.Waiting)}}
		return cmp.Or(err, failed)
	})
	return figures, err
}

// startFlows stops a run's clock when the harness hears the given event of it.
func startFlows(name string, last events.Event) func(context.Context, *trial) error {
	return func(ctx context.Context, t *trial) error {
		conn, err := t.startBroker(ctx)
		if err != nil {
			return err
		}
		free, err := devstack.Listen(0)
		if err != nil {
			return err
		}
		if err := free.Close(); err != nil {
			return err
		}
		p, _, err := t.spawnSelf(ctx, "flows", t.lab.Env, "flows", t.site.urls[services[0]], conn.ConnectedUrl(), free.Addr().String())
		if err != nil {
			return err
		}
		t.services = append(t.services, p)
		if err := eventually(ctx, func() error { return askReady(ctx, free.Addr().String()) }); err != nil {
			return err
		}

		shop, err := load.NewShop(conn, t.catalog)
		if err != nil {
			return err
		}
		t.place = func(o events.Order) error { return shop.Send(events.RunRequested{Flow: name, RunID: o.OrderID}) }
		t.auditRuns = `
			SELECT count(*) FROM flow_runs WHERE flow = 'wait' AND wake_at IS NOT NULL
			OR status = 'completed' AND (SELECT count(*) FROM json_array_elements(steps) AS s WHERE s->>'state' = 'done') = 5`
		_, err = conn.Subscribe(last.EventType(), func(m *nats.Msg) {
			var e struct {
				RunID string `json:"subject"`
			}
			if json.Unmarshal(m.Data, &e) == nil {
				t.complete(e.RunID)
			}
		})
		return err
	}
}

func startWorkflows(ctx context.Context, t *trial) error {
	env := append([]string{"GOGC=400", "PEER_DATABASES=" + services[0] + "=" + t.site.urls[services[0]]}, t.lab.Env...)
	t.auditRuns = `
		SELECT count(*) FROM dbos.workflow_status AS w
		WHERE status = 'SUCCESS' AND (SELECT count(*) FROM dbos.operation_outputs WHERE workflow_uuid = w.workflow_uuid) = 5`
	p, _, err := t.spawnSelf(ctx, dbos, env, "peer", "dbos-steps")
	if err != nil {
		return err
	}
	t.services = append(t.services, p)
	t.place = func(o events.Order) error {
		_, err := fmt.Fprintf(p.input, "{\"order_id\":%q}\n", o.OrderID)
		return err
	}
	return nil
}

// complete notes that an order's money is taken, or that a run is over.
func (t *trial) complete(id string) {
	t.run.Complete(id)
	if t.auditRuns != "" {
		t.run.End(id, "completed")
	}
}

func (t *trial) countRuns(ctx context.Context) error {
	return t.site.with(ctx, services[0], func(conn *pgx.Conn) error {
		var whole int
		err := conn.QueryRow(ctx, t.auditRuns).Scan(&whole)
		if placed := len(t.run.Timings()); err == nil && whole != placed {
			return fmt.Errorf("%d of %d runs are on record in full", whole, placed)
		}
		return err
	})
}

// flowsCommand is a host of flows, as a user would write one.
type flowsCommand struct {
	Database string `arg:""`
	NATS     string `arg:""`
	HTTP     string `arg:""`
}

func (c *flowsCommand) Run(ctx context.Context) error {
	type nothing struct{}
	var steps []flow.Node[nothing]
	for _, name := range peers.IdleSteps {
		steps = append(steps, flow.Step[nothing]{Name: name, Harmless: true, Do: func(context.Context, flow.Try, *nothing) error { return nil }})
	}
	fmt.Println("starting")
	return flow.Serve(ctx, flow.Config{
		Namespace: "rondo", DatabaseURL: c.Database, NATSURL: c.NATS, HTTP: c.HTTP,
	}, flow.Define("steps", 1, steps...), flow.Define("wait", 1, flow.Await[nothing]("approval", 48*time.Hour)))
}
