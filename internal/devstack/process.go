package devstack

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// A process is a running child whose output goes to a log file.
type process struct {
	cmd      *exec.Cmd
	logPath  string
	logStart int64 // where this run's output begins
	exited   chan struct{}
	err      error // set before exited closes
}

func startProcess(cmd *exec.Cmd, logPath string) (*process, error) {
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	logStart, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	cmd.Stdout, cmd.Stderr = log, log

	p := &process{cmd: cmd, logPath: logPath, logStart: logStart, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the starting thread ends,
		// so that thread has to last as long as the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// end sends a signal and waits for the exit.
func (p *process) end(signal os.Signal) {
	_ = p.cmd.Process.Signal(signal) // fails only if the process has gone already
	<-p.exited
}

// output is what the process has written so far.
func (p *process) output() string {
	log, _ := os.ReadFile(p.logPath) // an unreadable log reads as silence
	return strings.TrimSpace(string(log[min(p.logStart, int64(len(log))):]))
}

func (p *process) said(text string) bool {
	return strings.Contains(p.output(), text)
}

// failure explains an exit with what the process wrote.
func (p *process) failure() error {
	return fmt.Errorf("%s ended with %s:\n%s", filepath.Base(p.cmd.Path), p.cmd.ProcessState, p.output())
}
