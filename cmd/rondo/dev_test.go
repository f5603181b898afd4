package main

import (
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rondo-saga/rondo/internal/devstack"
)

const devReady = "Ctrl-C stops everything"

func (u user) dev(flags ...string) *process {
	u.t.Helper()
	return u.start(append([]string{"dev", "--nats-port=0"}, flags...)...)
}

// lockFile exists while PostgreSQL runs, and begins with its process id.
func (u user) lockFile() string {
	return filepath.Join(u.home, ".rondo", "postgres", "data", "postmaster.pid")
}

func (u user) postgresPID() int {
	u.t.Helper()
	lock, err := os.ReadFile(u.lockFile())
	must(u.t, err)
	first, _, _ := strings.Cut(string(lock), "\n")
	pid, err := strconv.Atoi(first)
	must(u.t, err)
	return pid
}

func (u user) postgresStopped() bool {
	_, err := os.Stat(u.lockFile())
	return errors.Is(err, os.ErrNotExist)
}

// shell runs a command line with nothing on its PATH.
func shell(t *testing.T, line string) string {
	t.Helper()
	cmd := exec.Command("sh", "-c", line)
	cmd.Env = []string{"HOME=" + t.TempDir(), "PATH="}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, output)
	}
	return string(output)
}

func TestDevDoesWhatItSuggestsAndKeepsTheData(t *testing.T) {
	asEachUser(t, func(t *testing.T, u user) {
		const query = `\S+ order 1 .*`
		dev := u.dev()
		dev.await(devReady)
		for _, publish := range regexp.MustCompile(`echo '[^']+' \| .*`).FindAllString(dev.output(), -1) {
			shell(t, publish)
		}
		eventually(t, "the order has completed", func() bool {
			return strings.Contains(shell(t, dev.await(query)), "is completed")
		})

		eventually(t, "the mail is where the welcome says", func() bool {
			response, err := http.Get(dev.await(`(http://\S+/mail) `))
			must(t, err)
			defer response.Body.Close()
			page, err := io.ReadAll(response.Body)
			must(t, err)
			return strings.Contains(string(page), "Your order 1 is confirmed")
		})

		postgres := u.postgresPID()
		dev.ctrlC()
		dev.expectExit(0)
		if err := syscall.Kill(postgres, 0); !errors.Is(err, syscall.ESRCH) {
			t.Errorf("PostgreSQL outlived Ctrl-C: %v", err)
		}

		if reply := shell(t, u.dev().await(query)); !strings.Contains(reply, "is completed") {
			t.Errorf("after a restart: %s", reply)
		}
	})
}

func TestDevNamesATakenPort(t *testing.T) {
	u := newUser(t, nil)
	listener, err := devstack.Listen(0)
	must(t, err)
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	must(t, err)

	for _, flag := range []string{"--postgres-port", "--nats-port", "--sandbox-port", "--smtp-port", "--delivery-port"} {
		dev := u.dev(flag, port)
		dev.expectExit(1)
		dev.await("port " + port + " is already in use; choose another with " + flag)
		if !u.postgresStopped() {
			t.Errorf("%s: PostgreSQL is still running", flag)
		}
	}
}

func TestDevRefusesAFolderInUse(t *testing.T) {
	u := newUser(t, nil)
	u.dev().await(devReady)
	second := u.dev()
	second.expectExit(1)
	second.await("already exists")
}
