package exports

import (
	"flag"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var update = flag.Bool("update", false, "add what is new to the list")

const listFile = "testdata/exports.txt"

func TestExportsOnlyGrow(t *testing.T) {
	list, err := os.ReadFile(listFile)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(list), func(r rune) bool { return r == '\r' || r == '\n' })
	exported := mustList(t, os.DirFS("../.."))

	for _, entry := range without(promised, exported) {
		t.Errorf("removed or changed, which breaks its users: %s", entry)
	}
	added := without(exported, promised)
	if !*update {
		for _, entry := range added {
			t.Errorf("not listed; hide it, or promise it with -update: %s", entry)
		}
	} else if !t.Failed() {
		all := slices.Sorted(slices.Values(slices.Concat(promised, added)))
		if err := os.WriteFile(listFile, []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestWhatCountsAsABreak(t *testing.T) {
	const source = `package p
		const Limit = 5
		var Default Config
		type Config struct { Name string "json:name"; secret int; Base }
		type Base struct{}
		type Store[B any] interface { Load(key string) B }
		type Book = map[string]int
		func (c *Config) Check(a, b int) (err error) { return nil }
		func Open[T any](hook func(name string)) {}
		func helper() {}`
	listOf := func(source string) []string {
		return mustList(t, fstest.MapFS{"p/p.go": {Data: []byte(source)}})
	}
	for _, c := range []struct {
		from, to string
		breaks   bool
	}{
		{"Limit = 5", "Limit = 6", true},
		{"Default Config", "Default *Config", true},
		{"Name string", "Name []byte", true},
		{"Name string", "name string", true},
		{"json:name", "json:title", true},
		{"; Base }", "}", true},
		{"type Base struct{}", "", true},
		{"Load(key string) B", "Load(key string) B; Save(B)", true},
		{"Load(key string) B", "Load(key string) B; sealed()", true},
		{"Store[B any]", "Store[B comparable]", true},
		{"Book =", "Book", true},
		{"a, b int", "a int", true},
		{"Open[T any]", "Open[T comparable]", true},
		{"func(name string)", "func(name int)", true},
		{"a, b int) (err error)", "x int, y int) error", false},
		{"func(name string)", "func(string)", false},
		{"secret int", "Added bool", false},
		{"helper()", "Helper(int)", false},
	} {
		lost := without(listOf(source), listOf(strings.Replace(source, c.from, c.to, 1)))
		if (len(lost) > 0) != c.breaks {
			t.Errorf("%q to %q loses %q", c.from, c.to, lost)
		}
	}
}

func mustList(t *testing.T, module fs.FS) []string {
	t.Helper()
	entries, err := listModule(module)
	if err != nil {
		t.Fatal(err)
	}
	return entries
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(entry string) bool { return slices.Contains(some, entry) })
}
