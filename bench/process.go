//go:build linux

package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// A process is a child that lives as long as its trial.
type process struct {
	name  string
	pid   int
	input io.Writer
	ready chan string // its first line of output
}

// spawn starts a child with no environment but env. Its lines of output after
// the first are the ids of completed orders. If it ends by itself, the trial fails.
func (t *trial) spawn(name string, env []string, program string, args ...string) (*process, error) {
	log, err := os.CreateTemp(t.lab.dir, name+"-*.log")
	if err != nil {
		return nil, err
	}
	t.cleanups = append(t.cleanups, func() { showTrouble(log) })

	running, stop := context.WithCancel(context.Background())
	cmd := exec.CommandContext(running, program, args...)
	cmd.Env, cmd.Stderr = append([]string{}, env...), log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = patience
	t.cleanups = append(t.cleanups, stop)

	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{name: name, pid: cmd.Process.Pid, input: input, ready: make(chan string, 1)}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		lines := bufio.NewScanner(output)
		if lines.Scan() {
			p.ready <- lines.Text()
		}
		for lines.Scan() {
			t.complete(lines.Text())
		}
		_ = cmd.Wait() // the state says how it ended
		t.fail(fmt.Errorf("%s ended with %s", name, cmd.ProcessState))
	}()
	t.cleanups = append(t.cleanups, func() { stop(); <-exited })
	return p, nil
}

// showTrouble prints what a process has logged above the level info, and removes its log.
func showTrouble(log *os.File) {
	text, _ := os.ReadFile(log.Name()) // a log that cannot be read or removed spoils no figure
	_, _ = log.Close(), os.Remove(log.Name())
	for line := range strings.Lines(string(text)) {
		if !strings.Contains(line, "INFO ") {
			fmt.Fprint(os.Stderr, line)
		}
	}
}

// spawnSelf runs one of this program's hidden commands, and returns the line
// with which it says that it is ready.
func (t *trial) spawnSelf(ctx context.Context, name string, env []string, args ...string) (*process, string, error) {
	p, err := t.spawn(name, env, "/proc/self/exe", args...)
	if err != nil {
		return nil, "", err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case line := <-p.ready:
		return p, line, nil
	case <-ctx.Done():
		return nil, "", fmt.Errorf("%s is not ready: %w", name, ctx.Err())
	}
}
