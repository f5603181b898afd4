//go:build compose

package chaos

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/envelope"
	"github.com/rondo-saga/rondo/internal/secrets"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// TestCluster runs the production and cluster overlays on Docker, with every
// wait at its default. Run it with `make test-cluster`.
func TestCluster(t *testing.T) {
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	d := deploy(ctx, t)
	d.checkSecrets(ctx, t)

	// The load must outlast the faults, of which the restarts take the longest.
	c := config{seed: 1, orders: 6000, least: 300 * time.Second, checkoutOnly: true}
	// One name for the target puts the faults one after another.
	r := newRun(c, d.system, []fault{
		{"leading node stopped", target{name: "cluster", strike: d.stopLeader}, 5 * time.Second, 15 * time.Second},
		{"leading node cut off", target{name: "cluster", strike: d.cutOffLeader}, 25 * time.Second, 25 * time.Second},
		{"all replicas restarted in turn", target{name: "cluster", strike: d.restartInTurn}, 45 * time.Second, 0},
	})
	r.playAndAudit(ctx, t, "--nats-url", "tls://operator@"+d.nodes[0], "--nats-ca", d.secret("operator/ca.pem"),
		"--nats-password-file", d.secret("operator/nats-password"))
	if r.endedEarly == c.orders {
		t.Error("the load ended before the faults did")
	}

	must(t, retry(ctx, d.replicated))
	for service, db := range d.databases {
		var epoch int
		must(t, db.QueryRow(ctx, `SELECT epoch FROM outbox_marker`).Scan(&epoch))
		if epoch != 1 {
			t.Errorf("%s took the stream for lost %d times", service, epoch-1)
		}
	}
	checkShopConsumer(ctx, t, r)
}

// leader returns the container of the node that leads the stream, and that node's name.
func (d *deployment) leader(ctx context.Context) (id, node string, _ error) {
	err := retry(ctx, func(ctx context.Context) error {
		info, err := d.stream(ctx)
		if err != nil {
			return err
		}
		// Under load a follower is seldom quite current. It is enough that the last fault's node is back.
		away := func(peer *jetstream.PeerInfo) bool { return peer.Active == 0 || peer.Active > 2*time.Second }
		if node = info.Cluster.Leader; node == "" || slices.ContainsFunc(info.Cluster.Replicas, away) {
			return fmt.Errorf("the stream lacks a node: %+v", info.Cluster)
		}
		return nil
	})
	if err != nil {
		return "", "", err
	}
	id, err = d.containers(ctx, strings.TrimSuffix(node, "-1"))
	return id, node, err
}

func (d *deployment) stream(ctx context.Context) (*jetstream.StreamInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	stream, err := d.js.Stream(ctx, streamName)
	if err != nil {
		return nil, err
	}
	return stream.CachedInfo(), nil
}

// replicated returns an error unless the stream and each durable consumer are on three nodes, all current.
func (d *deployment) replicated(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	stream, err := d.stream(ctx)
	if err != nil {
		return err
	}
	groups := map[string]*jetstream.ClusterInfo{streamName: stream.Cluster}
	for _, name := range append([]string{"shop", rig.Console, rig.Notification}, rig.Consumers...) {
		consumer, err := d.js.Consumer(ctx, streamName, name)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		groups[name] = consumer.CachedInfo().Cluster
	}
	for name, g := range groups {
		if g == nil || g.Leader == "" || len(g.Replicas) != 2 || !g.Replicas[0].Current || !g.Replicas[1].Current {
			return fmt.Errorf("%s is not on three nodes: %+v", name, g)
		}
	}
	return nil
}

func (d *deployment) stopLeader(ctx context.Context, last func()) error {
	id, node, err := d.leader(ctx)
	if err != nil {
		return err
	}
	return d.without(ctx, node, last, []string{"stop", id}, []string{"start", id})
}

func (d *deployment) cutOffLeader(ctx context.Context, last func()) error {
	id, node, err := d.leader(ctx)
	if err != nil {
		return err
	}
	network := d.project + "_default"
	return d.without(ctx, node, last, []string{"network", "disconnect", network, id},
		[]string{"network", "connect", "--alias=nats", "--alias=" + node, network, id})
}

// without keeps a node away until the other two have completed an order, and for the fault's length.
func (d *deployment) without(ctx context.Context, node string, last func(), remove, restore []string) error {
	if _, err := d.run(ctx, "docker", remove...); err != nil {
		return err
	}
	began, lasted := time.Now(), make(chan struct{})
	go func() { last(); close(lasted) }()
	err := retry(ctx, func(ctx context.Context) error {
		var completed bool
		err := d.databases[rig.Order].QueryRow(ctx,
			`SELECT EXISTS (SELECT FROM orders WHERE status = 'completed' AND created_at > $1)`, began).Scan(&completed)
		if err == nil && !completed {
			err = fmt.Errorf("no new order has completed without %s", node)
		}
		return err
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(d.log, "docker %s: without %s, a new order had completed after %.1fs\n", strings.Join(remove[:min(2, len(remove)-1)], " "), node, time.Since(began).Seconds())
	<-lasted
	_, err = d.run(ctx, "docker", restore...)
	return err
}

func (d *deployment) restartInTurn(ctx context.Context, _ func()) error {
	for _, service := range secrets.Services {
		ids, err := d.containers(ctx, service)
		if err != nil {
			return err
		}
		if len(strings.Fields(ids)) != 2 {
			return fmt.Errorf("%s has the containers %q, want two", service, ids)
		}
		for id := range strings.FieldsSeq(ids) {
			if _, err := d.run(ctx, "docker", "restart", "--time=30", id); err != nil {
				return err
			}
			if err := retry(ctx, func(ctx context.Context) error {
				_, err := d.run(ctx, "docker", "exec", id, "rondo", "health")
				return err
			}); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkShopConsumer reads the ready-made consumer for the first time, and wants every outcome.
func checkShopConsumer(ctx context.Context, t *testing.T, r *run) {
	consumer, err := r.sys.js.Consumer(ctx, streamName, "shop")
	must(t, err)
	messages, err := consumer.Messages()
	must(t, err)
	defer messages.Stop()
	for ended := map[string]bool{}; len(ended) < r.orders; {
		m, err := messages.Next(jetstream.NextMaxWait(rig.Patience))
		if err != nil {
			t.Fatalf("the shop's consumer has the outcomes of %d orders: %v", len(ended), err)
		}
		must(t, m.Ack())
		switch m.Subject() {
		case events.OrderCompleted{}.EventType(), events.OrderCancelled{}.EventType():
			e, err := envelope.Parse(m.Subject(), m.Headers(), m.Data())
			must(t, err)
			ended[e.Subject()] = true
		}
	}
}
