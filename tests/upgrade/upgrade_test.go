// Package upgrade opens what earlier versions have left, with orders in flight, and finishes it.
package upgrade

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/tests/internal/rig"
	"github.com/rondo-saga/rondo/tests/internal/visitor"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	repository = "../.."
	century    = "876000h"
)

// A manifest says what a fixture holds, and how that must end.
type manifest struct {
	Orders     []savedOrder        `json:"orders"`
	Review     events.ReviewOpened `json:"review"`      // of a dispatch
	DeadLetter string              `json:"dead_letter"` // inventory's
	User       string              `json:"user"`
	Password   string              `json:"password"`
	Migrations map[string]string   `json:"migrations"` // the hash of each file

	// The first format has none of these.
	FollowUps *savedFollowUps `json:"follow_ups"`
	Feed      *savedFeed      `json:"feed"`
	Runs      *savedRuns      `json:"runs"`
}

type savedOrder struct {
	Stage  string           `json:"stage"`
	ID     string           `json:"id"`
	Ends   events.Status    `json:"ends"`
	OnHand map[string]int64 `json:"on_hand"` // by SKU, at the end
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eachFixture(t *testing.T, test func(t *testing.T, dir string, m manifest)) {
	files, err := filepath.Glob("testdata/*/manifest.json")
	if err != nil || len(files) == 0 {
		t.Fatalf("no fixtures: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(filepath.Dir(file)), func(t *testing.T) {
			content, err := os.ReadFile(file)
			must(t, err)
			var m manifest
			must(t, json.Unmarshal(content, &m))
			test(t, filepath.Dir(file), m)
		})
	}
}

func hash(t *testing.T, migration string) string {
	content, err := os.ReadFile(filepath.Join(repository, migration))
	must(t, err)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.ReplaceAll(string(content), "\r\n", "\n"))))
}

func TestMigrationsAreNotEdited(t *testing.T) {
	eachFixture(t, func(t *testing.T, _ string, m manifest) {
		if len(m.Migrations) == 0 {
			t.Fatal("the fixture names no migration")
		}
		for migration, was := range m.Migrations {
			if hash(t, migration) != was {
				t.Errorf("%s has changed, and no database that has had it will run it again: add a migration instead", migration)
			}
		}
	})
}

func TestFixturesAreFinished(t *testing.T) {
	eachFixture(t, func(t *testing.T, dir string, m manifest) {
		w, config := startWorkers(t, ""), rig.Config{Mail: true, Console: true}
		firstFormat := filepath.Base(dir) == "1"
		if !firstFormat {
			config = withEverything(dir, w, "RONDO_FEED_RETENTION="+century)
		}
		s := rig.Start(t, config)
		open(t, s, dir)
		if !firstFormat {
			m.FollowUps.finish(t, s)
			m.Runs.finish(t, s, w)
			m.Feed.readOn(t, s, m.FollowUps.Awaited.ID)
		}
		finish(t, s, m)
		liveOn(t, s, m)
	})
}

// withEverything configures every service, with the flows of a fixture.
func withEverything(dir string, w *workers, setting string) rig.Config {
	return rig.Config{
		Mail: true, Console: true, Gateway: true, Flows: true,
		Env: []string{"RONDO_FLOWS_DIR=" + filepath.Join(dir, "flows"), "WORKER=" + w.URL, setting},
	}
}

// open replaces all that the stack holds.
func open(t *testing.T, s *rig.Stack, dir string) {
	s.KillAll(slices.Concat(s.Services(), []string{rig.Sandbox})...)
	for name, target := range map[string]string{"nats": s.StopBroker(), "sandbox": s.SandboxDir()} {
		must(t, os.RemoveAll(target))
		must(t, os.CopyFS(target, os.DirFS(filepath.Join(dir, name))))
	}
	for _, service := range s.Services() {
		dump, err := os.ReadFile(filepath.Join(dir, service+".sql"))
		must(t, err)
		s.Empty(service)
		s.Exec(service, string(dump))
		s.Database(service).Reset() // a dump changes its session's settings
		// An upgrade leaves the tables where they are, so it gets no replay that might mend what it breaks.
		s.Exec(service, `UPDATE outbox_restore SET home = tableoid`)
	}
	s.StartBroker()
	s.Launch(rig.Sandbox)
	s.AwaitAllReady(rig.Sandbox)
	must(t, s.Providers().LiftAll(t.Context()))
	s.Launch(s.Services()...)
	s.AwaitAllReady(s.Services()...)
}

// send uses a source of its own, since the rig's ids are in the fixture's inboxes.
func send(s *rig.Stack, input events.Event) {
	envelope := s.Envelope(input)
	envelope.Source = "/upgrade"
	s.Publish(s.Structured(envelope))
}

func finish(t *testing.T, s *rig.Stack, m manifest) {
	send(s, rig.Decision(m.Review, events.DecisionRetry))
	send(s, events.DiscardRequested{Service: rig.Inventory, DeadLetterID: m.DeadLetter, Operator: rig.Operator})
	s.Await(m.DeadLetter, "DeadLetterClosed")

	for _, order := range m.Orders {
		s.Finished(order.ID, order.Ends)
		for sku, want := range order.OnHand {
			if got := s.Stock(sku); got.OnHand != want || got.Reserved != 0 {
				t.Errorf("%s: the stock is %+v, want %d on hand and none reserved", order.Stage, got, want)
			}
		}
	}
	s.AwaitRead()
	for _, service := range s.Services() {
		if n := s.Count(service, `outbox_dead_letters WHERE closed_at IS NULL`); n > 0 {
			t.Errorf("%s has %d dead letters", service, n)
		}
		if log := s.Logs(service); strings.Contains(log, "the database was restored") {
			t.Errorf("the upgrade was taken for a restore:\n%s", log)
		}
	}
	v := visitor.New(t, "http://"+s.HTTPAddr(rig.Console, 0))
	v.SignIn(m.User, m.Password)
	s.Eventually("the console to index the stored orders", func() bool { return s.Count(rig.Console, `orders WHERE NOT indexed`) == 0 })
	if file := v.Get("/export.csv?of=movements&from=2000-01-01&to=2999-01-01").HTML; !strings.Contains(file, `"capture"`) {
		t.Errorf("the movements of the stored orders are %q", file)
	}
}
