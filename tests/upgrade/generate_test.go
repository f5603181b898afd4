package upgrade

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rondo-saga/rondo/tests/internal/rig"
)

var generate = flag.String("generate", "", "write a fixture to this new folder of testdata")

// unportable matches what only psql or a newer server reads, and comments, which name the build of PostgreSQL.
var unportable = regexp.MustCompile(`(?m)^(\\(un)?restrict .*|SET transaction_timeout .*|--.*|)\n`)

// A fixture must end the same way on any later date. So its stream never expires, its deadlines
// and pay_by are a century away or past, and its hold, leases and backoffs are over within seconds.
func TestGenerate(t *testing.T) {
	if *generate == "" {
		t.Skip("needs -generate")
	}
	dir := filepath.Join("testdata", *generate)
	must(t, os.Mkdir(dir, 0o750))
	must(t, os.Mkdir(filepath.Join(dir, "flows"), 0o750))
	must(t, os.WriteFile(filepath.Join(dir, "flows", "trip.yaml"), []byte(tripFile), 0o600))
	w := startWorkers(t, "charge")
	s := rig.Start(t, withEverything(dir, w, "RONDO_ORDER_DEADLINE="+century))
	stream := s.Stream().Config
	stream.MaxAge = 0
	_, err := s.JetStream().UpdateStream(t.Context(), stream)
	must(t, err)

	m := manifest{User: "fixture", Migrations: map[string]string{}}
	m.Password = strings.TrimSpace(rig.Rondo(t, "users", "add", m.User, "--role", "operator", "--operator", rig.Operator, "--database-url", s.DatabaseURL(rig.Console)).Out)
	m.Runs = stageRuns(s, w)
	m.Feed = stageFeed(t, s)
	m.FollowUps = stageFollowUps(s)
	brokerDir := m.stageCheckouts(s)
	m.FollowUps.prolongWait(s)

	must(t, os.CopyFS(filepath.Join(dir, "nats"), os.DirFS(brokerDir)))
	must(t, os.CopyFS(filepath.Join(dir, "sandbox"), os.DirFS(s.SandboxDir())))
	for _, service := range s.Services() {
		dump := rig.Output(t, "pg_dump", "--inserts", "--no-owner", "--no-privileges", "--dbname", s.DatabaseURL(service))
		must(t, os.WriteFile(filepath.Join(dir, service+".sql"), []byte(unportable.ReplaceAllString(dump, "")), 0o600))
	}
	for _, pattern := range []string{"outbox", "saga", "internal/*", "services/*", "services/internal/*"} {
		files, err := filepath.Glob(filepath.Join(repository, pattern, "migrations", "*.sql"))
		must(t, err)
		for _, file := range files {
			file = strings.TrimPrefix(file, repository+"/")
			m.Migrations[file] = hash(t, file)
		}
	}
	content, err := json.Marshal(m, json.Deterministic(true), jsontext.WithIndent("  "))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "manifest.json"), append(content, '\n'), 0o600))
}
