package sandbox_test

import (
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rondo-saga/rondo/internal/sandbox"
)

const childDir = "SANDBOX_TEST_CHILD_DIR"

// TestMain doubles as a sandbox process for a test to kill.
func TestMain(m *testing.M) {
	dir := os.Getenv(childDir)
	if dir == "" {
		os.Exit(m.Run())
	}
	s, err := sandbox.Open(dir)
	if err != nil {
		panic(err)
	}
	fmt.Println(httptest.NewServer(s).URL)
	_, _ = io.Copy(io.Discard, os.Stdin) // until the parent has gone
}

func startProcess(t *testing.T, dir string) *box {
	t.Helper()
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), childDir+"="+dir), os.Stderr
	b := connect(t, "")
	_, err := cmd.StdinPipe()
	b.must(err)
	stdout, err := cmd.StdoutPipe()
	b.must(err)
	b.must(cmd.Start())
	kill := func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	t.Cleanup(kill)
	var url string
	_, err = fmt.Fscanln(stdout, &url)
	b.must(err)
	b = connect(t, url)
	b.stop = kill
	return b
}

func TestStateSurvivesAKill(t *testing.T) {
	dir := t.TempDir()
	b := startProcess(t, dir)
	if _, err := sandbox.Open(dir); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Fatalf("opening a folder in use: got %v", err)
	}
	b.expect(prepare("lost", sandbox.MethodLostReply), "lost")
	paid := b.checkout("paid", "")
	b.expect(capture(paid), "200 succeeded")
	pending := b.fault(sandbox.Fault{Call: sandbox.Refund, Kind: sandbox.Pending})
	b.expect(refund(paid), "200 pending")
	booking := b.do(book("paid", sandbox.PostalCancelRefused)).ID
	b.must(b.LiftOrder(b.ctx, "paid"))
	b.fault(sandbox.Fault{OrderID: "held", Kind: sandbox.Hold, Times: 1})
	b.background(b.ctx, book("held", ""))
	b.awaitCall("held", sandbox.Book)
	want, err := b.Records(b.ctx)
	b.must(err)
	want[2].Requests[0].Waiting = false
	b.stop()

	b = start(t, dir)
	got, err := b.Records(b.ctx)
	b.must(err)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("records:\n got %+v\nwant %+v", got, want)
	}
	b.expect(prepare("lost", sandbox.MethodLostReply), "200 requires_confirmation replayed")
	b.expect(cancel(booking), "200 cancelled")
	b.expect(book("held", ""), "201 booked")
	b.expectMoney("paid", captured)
	b.must(b.Lift(b.ctx, pending))
	b.expectMoney("paid", refunded)
}

func TestCloseTurnsHeldRequestsAway(t *testing.T) {
	dir := t.TempDir()
	b := start(t, dir)
	b.fault(sandbox.Fault{Kind: sandbox.Hold})
	reply := b.background(b.ctx, book("1", ""))
	b.awaitCall("1", sandbox.Book)
	b.stop()
	equal(t, "reply", (<-reply).String(), "503 unavailable")
	equal(t, "bookings", len(start(t, dir).record("1").Bookings), 0)
}

func TestTornLineIsDroppedButDamageIsReported(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "journal.jsonl")
	b := start(t, dir)
	id := b.checkout("1", "")
	b.expect(capture(id), "200 succeeded")
	b.stop()
	whole, err := os.ReadFile(path)
	b.must(err)

	for _, missing := range []int{1, 100} {
		b.must(os.WriteFile(path, whole[:len(whole)-missing], 0o600))
		b = start(t, dir)
		b.expectMoney("1", held)
		b.expect(capture(id), "200 succeeded")
		b.stop()
		b = start(t, dir)
		b.expect(capture(id), "200 succeeded replayed")
		b.stop()
	}

	b.must(os.WriteFile(path, whole[1:], 0o600))
	if _, err := sandbox.Open(dir); err == nil || !strings.Contains(err.Error(), "line 1") {
		t.Errorf("opening a damaged journal: got %v", err)
	}
}

// BenchmarkOrder makes a completed order's five calls over HTTP, with a journal.
func BenchmarkOrder(b *testing.B) {
	s := start(b, b.TempDir())
	var orders atomic.Int64
	b.SetParallelism(8)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			order := fmt.Sprint(orders.Add(1))
			id := s.do(prepare(order, sandbox.MethodVisa)).ID
			s.do(authorize(id))
			booking := s.do(book(order, "100-0001")).ID
			equal(b, "capture", s.do(capture(id)).State, "succeeded")
			equal(b, "dispatch", s.do(dispatch(booking)).State, "dispatched")
		}
	})
	b.ReportMetric(5*float64(b.N)/b.Elapsed().Seconds(), "requests/s")
}
