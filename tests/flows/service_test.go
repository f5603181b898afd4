package flows

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/flowtree"
	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/tests/internal/rig"
	"github.com/rondo-saga/rondo/tests/internal/trip"
)

const (
	token   = "hush"
	awkward = `{"note":"a\u0000b","id":9007199254740993}`
)

// startWorkers plays testdata/served. A run's input says what goes wrong in it, as in {"refuse": "undo hotel"}.
func startWorkers(t *testing.T) *trip.Workers {
	t.Helper()
	asks := func(r trip.Request, what string) bool {
		return strings.Contains(string(r.Input), fmt.Sprintf(`%q:"%s %s"`, what, r.Verb, r.Step))
	}
	w := &trip.Workers{
		Judge: func(r trip.Request) trip.Reply {
			switch {
			case asks(r, "refuse"):
				return trip.Refusal("no")
			case asks(r, "overflow"):
				return trip.Reply{Status: http.StatusOK, Body: `"` + strings.Repeat("x", flowtree.MaxResultBytes) + `"`}
			}
			return trip.Reply{Status: http.StatusOK, Body: awkward}
		},
		Interfere: func(r trip.Request, serve func() trip.Reply) trip.Reply {
			if hasToken := r.Header.Get("Authorization") == "Bearer "+token; hasToken != (r.Step == "flight") {
				t.Errorf("%s of %s came with %v", r.Verb, r.Step, r.Header)
			}
			if asks(r, "fail") {
				return trip.Reply{Status: http.StatusInternalServerError, Body: "out of \x00 \x1b[31morder"}
			}
			return serve()
		},
	}
	w.Listen(t)
	return w
}

// A desk is one test's way to a system: its commands, and its workers' records.
type desk struct {
	*rig.Stack
	t         *testing.T
	workers   *trip.Workers
	namespace operator.Namespace // empty for Rondo
}

// run wants a command to exit with a status, and to print each of the texts.
func (d desk) run(status int, args []string, texts ...string) string {
	d.t.Helper()
	if d.namespace != "" {
		args = append(args, "--namespace", string(d.namespace))
	}
	return expect(d.t, d.Rondo(args[0], args[1:]...), status, texts...)
}

func expect(t *testing.T, got rig.Result, status int, texts ...string) string {
	t.Helper()
	printed := strings.Join(strings.Fields(got.Out+got.Err), " ")
	for _, text := range texts {
		if !strings.Contains(printed, text) {
			t.Fatalf("want %q, got %+v", text, got)
		}
	}
	if got.Code != status || strings.Contains(printed, token) || strings.Contains(printed, "\x1b") {
		t.Fatalf("want exit status %d and no secret or escape, got %+v", status, got)
	}
	return got.Out
}

func words(line string, more ...string) []string { return append(strings.Fields(line), more...) }

func (d desk) await(id, what string, is func(events.RunStatus) bool) (run events.RunStatus) {
	d.t.Helper()
	client, err := operator.New(d.NATS(), operator.CommandTimeout)
	must(d.t, err)
	client.Namespace = d.namespace
	d.Eventually(id+" "+what, func() bool {
		var err error
		run, err = client.Run(d.t.Context(), id)
		return err == nil && is(run)
	})
	return run
}

func (d desk) awaitReview(id string) string {
	d.t.Helper()
	return d.await(id, "to need a review", func(run events.RunStatus) bool { return len(run.Reviews) > 0 }).Reviews[0].ReviewID
}

func (d desk) awaitApproval(id string) {
	d.t.Helper()
	d.await(id, "to wait", func(run events.RunStatus) bool {
		return slices.ContainsFunc(run.Steps, func(step events.RunStep) bool { return step.State == events.RunStepWaiting })
	})
}

// ends waits for a run's end, and compares the workers' record, whose order the chaos run checks.
func (d desk) ends(id string, status events.RunState, effects ...string) {
	d.t.Helper()
	d.await(id, "to be "+string(status), func(run events.RunStatus) bool { return run.Status == status })
	var got []string
	for _, e := range d.workers.Record(id) {
		got = append(got, e.String())
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(effects))) {
		d.t.Errorf("the workers have done %q for %s, want %q", got, id, effects)
	}
}

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestTheService(t *testing.T) {
	t.Parallel()
	w, dir := startWorkers(t), t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/served")))
	s := rig.Start(t, rig.Config{Flows: true, Console: true, Env: []string{"RONDO_FLOWS_DIR=" + dir, "WORKER=" + w.URL, "TOKEN=" + token}})
	w.Subscribe(t, s.NATS())

	t.Run("side by side", func(t *testing.T) {
		for name, test := range map[string]func(desk){
			"completing": testCompleting, "cancelling": testCancelling, "rejections": testRejections,
			"a refused undo": testRefusedUndo, "tries that run out": testTriesRunOut, "a large result": testLargeResult,
			"a broken condition": testBrokenCondition, "publishing": testPublishing, "another namespace": testAnotherNamespace,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(desk{Stack: s.For(t), t: t, workers: w})
			})
		}
	})
	// The other services hear the runs' inputs, events and decisions too.
	for _, service := range s.Services() {
		if n := s.Count(service, "outbox_dead_letters"); n > 0 {
			t.Errorf("%s has %d dead letters", service, n)
		}
	}
	d := desk{Stack: s, t: t, workers: w}
	testDeadLetter(d)
	testNewVersion(d, dir)
}

func testCompleting(d desk) {
	id := d.ID("旅 #/")
	input := write(d.t, d.t.TempDir(), "input.json", "\uFEFF{\r\n\"wants_car\": true}\r\n")
	d.run(0, words("flows start trip", id, "--input", "@"+input), "is running")
	d.awaitApproval(id)
	d.run(0, words("flows draw --run", id), `("approval<br>waiting")`)
	d.run(0, words("flows list --flow trip --status running --limit 0"), id+" trip 1")
	d.run(3, words("flows signal", id, "aproved"), "refused: unknown_signal")
	d.run(0, words("flows signal", id, "approved", "--data", `{"by": "ada"}`))
	d.ends(id, events.RunStateCompleted, "do flight", "do hotel", "do car", "do charge")
	d.run(0, words("flows show", id), "is completed", "flight done "+awkward)
	d.run(0, words("flows show --json", id), `"status":"completed"`, `"result":`+awkward)
	d.run(3, words("flows cancel", id), "refused: completed")

	record := d.workers.Record(id)
	saw := record[trip.Position(record, trip.Do, "charge")].Saw
	if got := fmt.Sprintf("%d %s %s %s", len(saw), saw["flight"], saw["hotel"], saw["approval"]); got != "4 "+awkward+" "+awkward+` {"by":"ada"}` {
		d.t.Errorf("charge was told %s", saw)
	}
}

func testCancelling(d desk) {
	id := d.ID("run")
	d.run(0, words("flows start trip", id, "--input", `{"wants_car": false}`))
	d.awaitApproval(id)
	d.run(0, words("flows cancel --operator ada", id), "is undone: requested", "flight undone")
	d.ends(id, events.RunStateUndone, "do flight", "do hotel", "undo flight", "undo hotel")
	d.run(0, words("flows cancel", id), "is undone")
	d.run(0, words("watch --no-follow --json", id), `"rondooperator":"ada"`)
	d.run(0, words("watch --no-follow", id), "shop RunRequested trip", "flows RunUndone requested")
}

func testRejections(d desk) {
	id := d.ID("run")
	d.run(3, words("flows start tirp", id), "refused: unknown_flow")
	d.run(3, words("flows show", id), "there is no run")
	d.run(3, words("flows signal", id, "approved"), "there is no run")
	d.run(3, words("flows cancel", id), "refused: unknown_run")
	d.run(1, words("flows start note", id, "--input", "{\n'a': 1}"), "line 2: not valid JSON")

	id = d.ID("run")
	d.run(3, words("flows start note --wait", id, "--input", `{"refuse": "do send"}`), "is undone: no at send")
	d.run(3, words("flows start note", id), "refused: duplicate_run_id")
	d.ends(id, events.RunStateUndone, "do write", "undo write")
	d.run(0, words("flows start note --wait"), "is completed")
	d.run(0, words("flows list --limit 1"), "There are more")
	d.run(0, words("flows draw note"), `[["send<br>pivot"]]`)
	d.run(3, words("flows draw tirp"), `["note" "trip"]`)
}

func testRefusedUndo(d desk) {
	id := d.ID("run")
	d.run(0, words("flows start trip", id, "--input", `{"wants_car": true, "refuse": "undo car"}`))
	d.awaitApproval(id)
	d.run(0, words("flows signal", id, "approved", "--refuse", "too_dear"))
	review := d.awaitReview(id)
	d.run(4, words("flows cancel --timeout 2s", id))
	d.run(0, words("flows list --stuck"), id, "undoing: too_dear at approval, needs a review")
	d.run(0, words("reviews --call undo"), review+" "+id+" trip/1/car/undo")
	d.run(0, words("reviews show", review), "run "+id, "the step has been undone by hand")
	d.run(3, words("reviews failed", review), "allows only retry or succeeded")
	d.run(0, words("reviews succeeded", review), "applied")
	d.ends(id, events.RunStateUndone, "do flight", "do hotel", "do car", "undo flight", "undo hotel")
}

func testTriesRunOut(d desk) {
	id := d.ID("run")
	d.run(0, words("flows start trip", id, "--input", `{"wants_car": true, "fail": "do hotel"}`))
	review := d.awaitReview(id)
	d.run(0, words("flows signal", id, "approved"), "approval pending") // it is early, and gets no event
	d.run(0, words("flows show", id), "is running, needs a review", "the worker answered 500: out of", "rondo reviews show "+review)
	d.run(0, words("reviews succeeded", review), "applied")
	d.ends(id, events.RunStateCompleted, "do flight", "do car", "do charge")
}

func testLargeResult(d desk) {
	id := d.ID("run")
	d.run(0, words("flows start note", id, "--input", `{"overflow": "do write"}`))
	review := d.awaitReview(id)
	d.run(0, words("reviews show", review), fmt.Sprint(flowtree.MaxResultBytes, " bytes"))
	d.run(0, words("reviews succeeded", review), "applied")
	d.ends(id, events.RunStateCompleted, "do write", "do send")
}

func testBrokenCondition(d desk) {
	id := d.ID("run")
	d.run(0, words("flows start trip", id))
	review := d.awaitReview(id)
	d.run(0, words("reviews show", review), "no such key: wants_car", "the condition holds")
	d.run(0, words("reviews failed", review), "applied")
	d.ends(id, events.RunStateUndone, "do flight", "do hotel", "undo flight", "undo hotel")
}

func testPublishing(d desk) {
	good, bad, waiting, dir := d.ID("run"), d.ID("run"), d.ID("run"), d.t.TempDir()
	file := write(d.t, dir, "runs.jsonl", fmt.Sprintf(`{"flow": "note", "run_id": %q, "input": {"a": {"b": 1}}}
		{"flow": "note", "run_id": %q, "input": {"refuse": "do send"}}
		{"flow": "tirp", "run_id": "nowhere"}`, good, bad))
	results := []string{good + ": completed", bad + ": undone: no at send", "nowhere: rejected: unknown_flow"}
	d.run(3, words("publish RunRequested --wait", file), append(results, "3 sent")...)
	d.run(3, words("publish RunRequested --wait", file), "3 skipped")
	d.ends(good, events.RunStateCompleted, "do write", "do send")

	d.run(0, words("flows start trip", waiting, "--input", `{"wants_car": false}`))
	d.awaitApproval(waiting)
	d.run(0, words("publish RunSignalled --wait", write(d.t, dir, "signal.json", fmt.Sprintf(`{"run_id": %q, "signal": "approved"}`, waiting))))
	d.ends(waiting, events.RunStateCompleted, "do flight", "do hotel", "do charge")
	d.run(3, words("publish RunCancellationRequested --wait", write(d.t, dir, "cancel.json", fmt.Sprintf(`{"run_id": %q}`, waiting))), "refused: completed")
}

func testDeadLetter(d desk) {
	d.Publish(&nats.Msg{Subject: events.RunRequested{}.EventType(), Data: []byte("junk")})
	d.Eventually("a dead letter", func() bool { return d.Count(rig.Flows, "outbox_dead_letters") == 1 })
	d.run(0, words("dead-letters"), "flows", "shop.RunRequested")
	d.run(0, words("dead-letters discard --all --service flows"), "discarded")
}

func testNewVersion(d desk, dir string) {
	old, next := d.ID("run"), d.ID("run")
	d.run(0, words("flows start trip", old, "--input", `{"wants_car": false}`))
	d.awaitApproval(old)
	write(d.t, dir, "trip-2.yaml", "name: trip\nversion: 2\nsteps: [{name: train, do: '${WORKER}/do', pivot: true}]")
	d.Restart(rig.Flows, 0)

	d.run(0, words("flows start trip --wait", next), "version 2, is completed")
	d.ends(next, events.RunStateCompleted, "do train")

	// A replica that lacks the old run's version must not take its messages.
	onlyNew := d.t.TempDir()
	write(d.t, onlyNew, "trip-2.yaml", "name: trip\nversion: 2\nsteps: [{name: train, do: 'nats:worker.do', pivot: true}]")
	expect(d.t, rig.Rondo(d.t, "serve", "flows", "--flows-dir", onlyNew, "--http-addr=127.0.0.1:0", "--nats-url", d.NATS().ConnectedUrl(),
		"--database-url", d.Database(rig.Flows).Config().ConnString()), 1, "version 1")

	d.run(0, words("flows signal", old, "approved"))
	d.ends(old, events.RunStateCompleted, "do flight", "do hotel", "do charge")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
