package model

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/catalog"
	"github.com/rondo-saga/rondo/saga/sagatest"
)

var update = flag.Bool("update", false, "rewrite the generated parts of the docs")

func TestDocsAreCurrent(t *testing.T) {
	t.Parallel()
	flow := flowDiagram(t)
	generated(t, "README.md", "flow", flow)
	generated(t, "services/console/internal/pages/flow.md", "flow", flow)
	generated(t, "tests/model/README.md", "runs", runsTable(t, runs))
	generated(t, "tests/model/README.md", "sales", runsTable(t, saleRuns))
	generated(t, "tests/model/README.md", "variants", variantsTable())
	generated(t, "docs/model.md", "hears", hearsTable(t))
}

// generated checks or rewrites the text between a file's markers.
func generated(t *testing.T, file, name, want string) {
	t.Helper()
	path, begin, end := "../../"+file, "<!-- generated: "+name+" -->\n", "<!-- end: "+name+" -->"
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(string(text), begin)
	got, after, marked := strings.Cut(rest, end)
	switch {
	case !marked:
		t.Errorf("%s lacks the markers of %q", file, name)
	case got == want:
	case !*update:
		t.Errorf("%q in %s is stale; run: go test ./tests/model -update\nIt should be:\n%s", name, file, want)
	default:
		if err := os.WriteFile(path, []byte(before+begin+want+end+after), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func runsTable[W comparable](t *testing.T, runs []run[W]) string {
	t.Helper()
	table := "| Run | Providers | States | Moves |\n|---|---|--:|--:|\n"
	for _, r := range runs {
		providers, report := "every fault", r.report(t)
		if r.reliable {
			providers = "always answer"
		}
		table += message.NewPrinter(language.English).Sprintf("| %s | %s | %d | %d |\n", r.name, providers, report.States, report.Moves)
	}
	return table
}

func variantsTable() string {
	table := "| Broken rule | Caught by |\n|---|---|\n"
	for _, v := range variants {
		table += fmt.Sprintf("| %s | %s |\n", v.name, v.breaks)
	}
	for _, v := range saleVariants {
		table += fmt.Sprintf("| %s | %s |\n", v.name, v.breaks)
	}
	return table
}

func hearsTable(t *testing.T) string {
	t.Helper()
	answers := map[string]map[string][]string{} // by event, then by service
	modelled := map[string]bool{}
	for _, run := range runs {
		for _, r := range run.report(t).Reactions {
			modelled[r.Service] = true
			if answers[r.Hears] == nil {
				answers[r.Hears] = map[string][]string{}
			}
			_, published := split(r.Publishes)
			if r.Calls != "" {
				published = "*" + r.Calls + "*"
			}
			answers[r.Hears][r.Service] = append(answers[r.Hears][r.Service], published)
		}
	}
	services := slices.DeleteFunc(catalog.Services().Names(), func(name string) bool { return !modelled[name] })
	table := "| Event | " + strings.Join(services, " | ") + " |\n|---|" + strings.Repeat("---|", len(services)) + "\n"
	for _, publisher := range append([]string{"shop"}, services...) {
		for _, event := range slices.Sorted(maps.Keys(answers)) {
			by, name := split(event)
			if by != publisher {
				continue
			}
			table += "| `" + name + "` |"
			for _, service := range services {
				table += " " + cell(answers[event][service]) + " |"
			}
			table += "\n"
		}
	}
	return table
}

// cell lists a service's answers to an event. The empty answer, which sorts first, stands for hearing it.
func cell(answers []string) string {
	switch answers = slices.Compact(slices.Sorted(slices.Values(answers))); len(answers) {
	case 0:
		return ""
	case 1:
		return "notes it"
	}
	return strings.Join(answers[1:], ", ")
}

// flowDiagram joins the shortest traces to a completed order, and to a cancelled one for each step that can fail.
func flowDiagram(t *testing.T) string {
	t.Helper()
	failedAt := func(step string) func(world) bool {
		return func(w world) bool { return w.A.FailedStep == step && !w.A.Cancelling }
	}
	var lines []string
	drawn := map[link]bool{}
	draw := func(arrow string, trace sagatest.Trace) {
		for _, l := range links(trace) {
			if !drawn[l] {
				drawn[l], lines = true, append(lines, fmt.Sprintf("  %s %s %s\n", l.cause, arrow, l.effect))
			}
		}
	}
	draw("==>", inFull.reach(t, "completion", func(w world) bool { return w.A.ended() && w.A.Dispatched }))
	for _, step := range catalog.Steps() {
		switch {
		case step.Name == events.StepReserve:
			draw("-.->", outOfStock.reach(t, "no stock", failedAt(step.Name)))
		case !step.AfterOutcome:
			draw("-.->", inFull.reach(t, "a failure to "+step.Name, failedAt(step.Name)))
		}
	}
	return "```mermaid\nflowchart TD\n" + strings.Join(lines, "") + "```\n"
}

type link struct{ cause, effect string }

// links ties each published event to what its service has heard since it last
// published, leaving out a cause that only led to another of them.
func links(trace sagatest.Trace) (found []link) {
	heard, ancestors := map[string][]string{}, map[string][]string{}
	for _, step := range trace {
		if step.Heard != nil {
			_, name := split(step.Heard.EventType())
			heard[step.Service] = append(heard[step.Service], name)
		}
		for _, e := range step.Published {
			_, effect := split(e.EventType())
			for _, cause := range heard[step.Service] {
				ancestors[effect] = append(ancestors[effect], ancestors[cause]...)
			}
			for _, cause := range heard[step.Service] {
				if !slices.Contains(ancestors[effect], cause) {
					ancestors[effect], found = append(ancestors[effect], cause), append(found, link{cause, effect})
				}
			}
			delete(heard, step.Service)
		}
	}
	return found
}

// split returns the publisher and the name in an event's type.
func split(eventType string) (publisher, name string) {
	publisher, name, _ = strings.Cut(strings.TrimPrefix(eventType, "rondo.event."), ".")
	return publisher, name
}
