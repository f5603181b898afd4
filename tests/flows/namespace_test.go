package flows

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/outbox"
	service "github.com/rondo-saga/rondo/services/flows"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// testAnotherNamespace works a library user's system, on the broker that Rondo uses too.
func testAnotherNamespace(d desk) {
	id := d.ID("run")
	d.run(1, words("flows list --namespace travel"), "there is no stream TRAVEL")
	hostTravel(d)
	d.run(3, words("flows start tour", id), "unknown_flow")

	d.namespace = "travel"
	d.run(0, words("flows start tour", id, "--input", `{"refuse": "undo guide"}`))
	d.awaitApproval(id)
	d.run(0, words("flows list"), id+" tour 1")
	d.run(0, words("flows draw tour"), "await approved")
	d.run(3, words("flows signal", id, "other"), "unknown_signal")
	d.run(0, words("flows signal", id, "approved", "--refuse", "no"))
	review := d.awaitReview(id)
	d.run(0, words("reviews"), review)
	d.run(0, words("reviews succeeded", review), "applied")
	d.ends(id, events.RunStateUndone, "do guide")
	d.run(0, words("watch --no-follow", id), "flows RunUndone no at approved")

	must(d.t, d.NATS().Publish("travel.event.shop.RunRequested", []byte("junk")))
	d.Eventually("the dead letter to be discarded", func() bool {
		return strings.Contains(d.run(0, words("dead-letters discard --all")), "discarded")
	})
}

func hostTravel(d desk) {
	dir := d.t.TempDir()
	write(d.t, dir, "tour.yaml", fmt.Sprintf("name: tour\nversion: 1\nsteps: [{name: guide, do: '%s/do', undo: '%[1]s/undo'}, await: approved]", d.workers.URL))

	server := d.Database(rig.Flows)
	config := server.Config()
	config.ConnConfig.Database, config.MaxConns = "travel_"+strings.ToLower(rand.Text()), 8
	_, err := server.Exec(d.t.Context(), "CREATE DATABASE "+config.ConnConfig.Database)
	must(d.t, err)
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	must(d.t, err)

	node, err := outbox.Open(d.t.Context(), outbox.Config{
		Namespace: "travel", Service: "flows", DB: pool, NATS: d.NATS(), Logger: slog.New(slog.DiscardHandler),
	})
	must(d.t, err)
	stopped := make(chan error)
	go func() { stopped <- service.Run(d.t.Context(), node, service.Config{Dir: dir}) }()
	d.t.Cleanup(func() {
		must(d.t, <-stopped)
		pool.Close()
		_, err := server.Exec(context.Background(), "DROP DATABASE "+config.ConnConfig.Database+" WITH (FORCE)")
		must(d.t, err)
	})
	d.Eventually("travel to be ready", func() bool { return node.Ready(d.t.Context()) == nil })
}
