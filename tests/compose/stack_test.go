//go:build compose

package compose

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rondo-saga/rondo/internal/sandbox"
)

const (
	root     = "../.."
	patience = 2 * time.Minute
)

// starting lets one stack start at a time. The next then builds from the cache,
// and cannot pick a port that is about to be taken.
var starting sync.Mutex

// A stack is docker-compose.yml, run as a project of its own by one version of Compose.
type stack struct {
	program string
	project string
	env     []string
	natsURL string
	console string // its URL
	sandbox *sandbox.Client
}

// start runs the README's command that brings Rondo up.
func start(t *testing.T, program string) *stack {
	starting.Lock()
	defer starting.Unlock()

	project := "rondo-test-" + strings.ToLower(rand.Text()[:8])
	natsPort, sandboxPort, consolePort := freePorts(t)
	s := &stack{
		program: program,
		project: project,
		natsURL: "nats://127.0.0.1:" + natsPort,
		console: "http://127.0.0.1:" + consolePort,
		sandbox: sandbox.NewClient("http://127.0.0.1:" + sandboxPort),
		env: append(os.Environ(),
			"COMPOSE_FILE=docker-compose.yml", // and no override file
			"COMPOSE_PROJECT_NAME="+project,
			"RONDO_IMAGE="+project,
			"RONDO_NATS_PORT="+natsPort,
			"RONDO_SANDBOX_PORT="+sandboxPort,
			"RONDO_CONSOLE_PORT="+consolePort,
			"DOCKER_BUILDKIT=0", // the one builder that needs no plugin
			"COMPOSE_BAKE=false",
		),
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(s.compose(t, "logs", "--no-color", "--tail=30"))
		}
		s.compose(t, "down", "--volumes", "--remove-orphans", "--timeout=1")
		s.run(t, "docker", "image", "rm", project)
	})
	s.typed(t, upCommand)
	return s
}

func freePorts(t *testing.T) (first, second, third string) {
	var ports [3]string
	for i := range ports {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer l.Close() // held to the end, so that the ports differ
		_, ports[i], _ = net.SplitHostPort(l.Addr().String())
	}
	return ports[0], ports[1], ports[2]
}

// try runs a program in the repository's root and returns its standard output.
func (s *stack) try(program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Minute) // enough for a cold build
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = root, s.env, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}

func (s *stack) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	stdout, err := s.try(program, args...)
	if err != nil {
		t.Fatal(err)
	}
	return stdout
}

func (s *stack) compose(t *testing.T, args ...string) string {
	t.Helper()
	return s.run(t, s.program, args...)
}

// typed runs a `docker compose` line from the docs.
func (s *stack) typed(t *testing.T, line string) string {
	t.Helper()
	return s.compose(t, strings.Fields(strings.TrimPrefix(line, "docker compose"))...)
}

// containers returns the ids of a service's running containers.
func (s *stack) containers(t *testing.T, service string) []string {
	t.Helper()
	return strings.Fields(s.run(t, "docker", "ps", "--quiet",
		"--filter=label=com.docker.compose.project="+s.project,
		"--filter=label=com.docker.compose.service="+service))
}

// container returns the id of a service's only running container.
func (s *stack) container(t *testing.T, service string) string {
	t.Helper()
	ids := s.containers(t, service)
	if len(ids) != 1 {
		t.Fatalf("%s has the containers %v, want one", service, ids)
	}
	return ids[0]
}

func (s *stack) inspect(t *testing.T, id, format string) string {
	t.Helper()
	return s.run(t, "docker", "inspect", "--format", format, id)
}

// eventually polls until check has no complaint.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	limit := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(limit) {
			t.Fatal(err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}
