package devstack

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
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

// failure explains an exit with what the process wrote.
func (p *process) failure() error {
	output, _ := os.ReadFile(p.logPath) // the exit status is worth reporting without it
	output = output[min(p.logStart, int64(len(output))):]
	return fmt.Errorf("%s ended with %s:\n%s", filepath.Base(p.cmd.Path), p.cmd.ProcessState, bytes.TrimSpace(output))
}
