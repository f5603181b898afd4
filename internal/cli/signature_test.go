package cli

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

// unsigned are the commands that do not act: they read, write a local file, or run Rondo itself.
var unsigned = []string{
	"demo", "dev", "serve", "health", "secrets", "mail-templates", "export", "watch", "order", "orders", "stock",
	"reviews list", "reviews show", "dead-letters list", "dead-letters show", "cases list", "cases show",
	"flows list", "flows show", "flows check", "flows draw", "users list", "users first-password", "keys list", "webhooks list",
}

func TestEveryCommandThatActsSaysWhoAndWhy(t *testing.T) {
	var excused []string
	var visit func(path string, node *kong.Node)
	visit = func(path string, node *kong.Node) {
		if slices.Contains(unsigned, path) {
			excused = append(excused, path)
			return
		}
		for _, child := range node.Children {
			visit(strings.TrimSpace(path+" "+child.Name), child)
		}
		for _, name := range []string{"operator", "note"} {
			if node.Leaf() && !slices.ContainsFunc(node.Flags, func(f *kong.Flag) bool { return f.Name == name }) {
				t.Errorf("rondo %s lacks --%s: give it an operator.Signature and an entry in the audit log, or list it as unsigned", path, name)
			}
		}
	}
	visit("", newParser(io.Discard, io.Discard).Model.Node)
	if len(excused) != len(unsigned) {
		t.Errorf("of the unsigned commands, only %q exist", excused)
	}
}
