package contract

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

var update = flag.Bool("update", false, "rewrite api/, and add what is new to the baseline")

const regenerate = "run `go test ./tests/contract -update`"

func TestMain(m *testing.M) { rig.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}

func encode[T any](t *testing.T, value T, options ...json.Options) string {
	t.Helper()
	encoded, err := json.Marshal(value, append(options, json.Deterministic(true))...)
	must(t, err)
	return string(encoded)
}

func validate(s *jsonschema.Schema, document string) error {
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(document))
	if err != nil {
		return err
	}
	return s.Validate(value)
}

// published compiles a file in api/schemas.
func published(t *testing.T, name string) *jsonschema.Schema {
	t.Helper()
	compiled, err := jsonschema.NewCompiler().Compile(filepath.Join(root, "api/schemas", name+".json"))
	must(t, err)
	return compiled
}

// schemas returns what belongs in api/schemas, by name.
func (c *contract) schemas() map[string]*schema {
	all := map[string]*schema{}
	add := func(folder string, s *schema) { all[folder+s.Title] = s }
	add("", c.envelopes[in])
	add("", c.envelopes[out])
	add("replies/", c.failure)
	for _, e := range c.events {
		add(map[direction]string{in: "inputs/", out: "events/"}[e.direction], e.data)
	}
	for _, q := range c.queries {
		add("queries/", q.request)
		add("replies/", q.reply)
	}
	return all
}

// TestDocumentsAreCurrent comes before the tests that read what it writes, which are parallel.
func TestDocumentsAreCurrent(t *testing.T) {
	c, indent := describe(t), jsontext.WithIndent("  ")
	files := map[string]string{filepath.Join(root, "api/asyncapi.json"): encode(t, c.asyncAPI(), indent) + "\n"}
	for name, s := range c.schemas() {
		alone := *s
		alone.Dialect = draft7
		files[filepath.Join(root, "api/schemas", name+".json")] = encode(t, alone, indent) + "\n"
	}
	for path, want := range files {
		if *update {
			must(t, os.MkdirAll(filepath.Dir(path), 0o755))
			must(t, os.WriteFile(path, []byte(want), 0o644))
		} else if _, err := os.Stat(path); err != nil || read(t, path) != want {
			t.Errorf("%s is out of date: %s", path, regenerate)
		}
	}
	for _, path := range append(glob(t, "api/schemas/*.json"), glob(t, "api/schemas/*/*")...) {
		if _, generated := files[path]; !generated {
			t.Errorf("%s describes nothing in events", path)
		}
	}
}

func TestEverySchemaCompiles(t *testing.T) {
	t.Parallel()
	c, compiler := describe(t), jsonschema.NewCompiler()
	for name := range c.schemas() {
		published(t, name)
	}
	compiler.DefaultDraft(jsonschema.Draft7)
	for name := range c.asyncAPI().Components.Messages {
		_, err := compiler.Compile(root + "/api/asyncapi.json#/components/messages/" + name + "/payload")
		must(t, err)
	}
}

func TestDecodeKnowsEverySubject(t *testing.T) {
	for _, e := range describe(t).events {
		subject := strings.Replace(e.subject, anyService, "payment", 1)
		if _, err := events.Decode(subject, []byte("{}")); errors.Is(err, events.ErrUnknownType) {
			t.Error(err)
		}
	}
}
