package chaos

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rondo-saga/rondo/internal/testserver"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// A process is a child that logs to a file. It fails the test if it ends
// unasked, or not as asked. Only one goroutine may control it.
type process struct {
	t         *testing.T
	name      string
	args, env []string
	log       *os.File

	cmd    *exec.Cmd
	life   atomic.Pointer[life] // the latest run, for any goroutine
	sent   atomic.Int32         // the signal that is to end this run
	exited chan struct{}
	peak   int64 // the most memory that any earlier run had, in bytes
}

// A life is one run of a process.
type life struct {
	pid    int
	exited <-chan struct{}
}

// memory returns a field of the run's status, in bytes. It is 0 once the run has ended, where there
// is no /proc, and under the race detector, whose own memory is many times the program's.
func (l *life) memory(field string) int64 {
	select {
	case <-l.exited:
		return 0
	default:
	}
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", l.pid))
	var kilobytes int64
	if _, rest, found := strings.Cut(string(status), field+":"); found && !raceDetector {
		_, _ = fmt.Sscan(rest, &kilobytes)
	}
	return kilobytes << 10
}

var raceDetector = testserver.RaceDetector()

// peakMemory returns the largest resident size of any of its runs.
func (p *process) peakMemory() int64 { return max(p.peak, p.life.Load().memory("VmHWM")) }

// service returns a replica's name without its number.
func (p *process) service() string {
	service, _, _ := strings.Cut(p.name, "-")
	return service
}

func launch(t *testing.T, name string, env []string, args ...string) *process {
	t.Helper()
	log, err := os.Create(filepath.Join(t.ArtifactDir(), name+".log"))
	must(t, err)
	t.Cleanup(func() { _ = log.Close() })
	p := &process{t: t, name: name, args: args, env: append(env, "GORACE=halt_on_error=1 atexit_sleep_ms=0"), log: log}
	must(t, p.start())
	t.Cleanup(p.kill)
	return p
}

func (p *process) start() error {
	cmd := exec.Command(p.args[0], p.args[1:]...)
	// Nothing is inherited: the caller's settings may point at real servers.
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = p.env, p.log, p.log, detached()
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start %s: %w", p.name, err)
	}
	exited := make(chan struct{})
	p.cmd, p.exited = cmd, exited
	p.life.Store(&life{cmd.Process.Pid, exited})
	p.sent.Store(0)
	go func() {
		defer close(exited)
		err := cmd.Wait()
		status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus)
		if sent := syscall.Signal(p.sent.Load()); sent == 0 || err != nil && status.Signal() != sent {
			log, _ := os.ReadFile(p.log.Name())
			p.t.Errorf("%s ended with %s:\n%s", p.name, cmd.ProcessState, log[max(0, len(log)-6000):])
		}
	}()
	return nil
}

func (p *process) signal(signal syscall.Signal) {
	_ = p.cmd.Process.Signal(signal) // fails only if the process has gone already
}

func (p *process) kill() { p.end(syscall.SIGKILL) }

func (p *process) end(signal syscall.Signal) {
	p.peak = p.peakMemory()
	p.sent.Store(int32(signal))
	p.signal(signal)
	select {
	case <-p.exited:
	case <-time.After(rig.Patience):
		p.signal(syscall.SIGQUIT) // shows where it hangs, and counts as a crash
		<-p.exited
	}
}
