// Package rig runs Rondo as its users do, as `rondo serve` processes on real
// PostgreSQL and NATS, and watches it from the outside.
//
// A test takes the [Shared] stack, or calls [Start] if it needs other settings
// or stops a process. Either way it works on ids and SKUs of its own, so tests
// can run in parallel. A method that cannot do its job fails the test.
package rig

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rondo-saga/rondo/internal/retry"
	"github.com/rondo-saga/rondo/internal/testserver"
)

const module = "github.com/rondo-saga/rondo"

// Patience bounds every wait. Only a test that fails spends it.
// The race detector makes some commands, such as the check of a flow, ten times slower.
var Patience = func() time.Duration {
	if testserver.RaceDetector() {
		return 4 * time.Minute
	}
	return time.Minute
}()

// BinaryVariable holds the path of the rondo command that `make test` builds for all packages.
const BinaryVariable = "TESTBED_RONDO"

// run holds what all the tests of a package share. Each part starts when it is
// first needed.
var run struct {
	dir      string
	binary   func() (string, error)
	postgres *testserver.Postgres

	shared, reviewing func() (*system, error)
}

// Main runs a package's tests and exits. Call it from TestMain.
func Main(m *testing.M) {
	// These tests mostly wait, so one per core is too few. Under the race detector they compute
	// instead, and so many would starve the services past their own timeouts. -parallel still wins.
	parallel := "16"
	if testserver.RaceDetector() {
		parallel = "4"
	}
	err := flag.Set("test.parallel", parallel)
	if err == nil {
		err = runTests(m)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "rig:", err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) (err error) {
	if run.dir, err = os.MkdirTemp("", "rondo-rig-"); err != nil {
		return err
	}
	defer os.RemoveAll(run.dir)

	var shared, reviewing *system
	run.postgres = testserver.NewPostgres()
	defer run.postgres.Close()
	prebuilt := os.Getenv(BinaryVariable)
	run.binary = sync.OnceValues(func() (string, error) { return findBinary(prebuilt) })
	run.shared = sync.OnceValues(func() (_ *system, err error) {
		shared, err = startSystem(Config{})
		return shared, err
	})
	run.reviewing = sync.OnceValues(func() (_ *system, err error) {
		// A try that a test holds in flight must not time out on a busy machine.
		reviewing, err = startSystem(Config{Env: []string{fmt.Sprint("RONDO_CALL_ATTEMPTS=", Attempts), "RONDO_CALL_TIMEOUT=" + Patience.String()}})
		return reviewing, err
	})

	m.Run() // the testing package exits with its result
	for _, sys := range []*system{shared, reviewing} {
		if sys != nil {
			err = errors.Join(err, sys.close())
		}
	}
	return err
}

// Binary returns the path of the rondo command, which is built once per run.
func Binary(tb testing.TB) string {
	tb.Helper()
	testserver.Need(tb)
	path, err := run.binary()
	if err != nil {
		tb.Fatal(err)
	}
	return path
}

// findBinary builds the command, unless that has been done for all packages.
func findBinary(prebuilt string) (path string, err error) {
	if path = prebuilt; path == "" {
		if path, err = Build(run.dir, testserver.RaceDetector()); err != nil {
			return "", err
		}
	}
	root, err := exec.CommandContext(context.Background(), "go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	return path, dependOn(strings.TrimSpace(string(root)))
}

// Build writes the rondo command into dir, and returns its path.
func Build(dir string, race bool) (string, error) {
	path := filepath.Join(dir, "rondo")
	// Debug information is most of the link's cost.
	cmd := exec.CommandContext(context.Background(), "go", "build", "-ldflags=-w", fmt.Sprintf("-race=%t", race), "-o", path, module+"/cmd/rondo")
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build rondo: %w\n%s", err, output)
	}
	return path, nil
}

// dependOn lists every source folder. `go test` cannot see what a child process
// reads, and would otherwise repeat a cached pass after the product has changed.
func dependOn(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
}

var errImpatient = errors.New("not within " + Patience.String())

// poll asks done until it says yes, fails, or patience runs out.
func poll(done func() (bool, error)) error {
	limit := time.Now().Add(Patience)
	for tries := 1; time.Now().Before(limit); tries++ {
		if ok, err := done(); ok || err != nil {
			return err
		}
		time.Sleep(retry.Backoff(2*time.Millisecond, 50*time.Millisecond, tries))
	}
	return errImpatient
}
