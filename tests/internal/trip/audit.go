package trip

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// A Dossier is all that is known of one run when the chaos is over.
type Dossier struct {
	plan
	record   []Effect  // the workers' own
	status   string    // as the query gives it
	outcomes []outcome // in the stream
}

// An outcome is a RunCompleted or a RunUndone.
type outcome struct{ status, reason string }

// follows has, for each call, those that must be done before it, if the run takes them at all.
var follows = map[string][]string{
	"flight":  {"hold"},
	"hotel":   {"hold"},
	"dinner":  {"hold", "hotel"},
	"car":     {"hold", "flight", "hotel", "dinner"},
	"taxi":    {"hold", "flight", "hotel", "dinner"},
	"charge":  {"hold", "flight", "hotel", "dinner", "car", "taxi"},
	"tickets": {"hold", "flight", "hotel", "dinner", "car", "taxi", "charge"},
}

func (d Dossier) String() string { return fmt.Sprintf("plan: %+v\nrecord: %v", d.plan, d.record) }

// ID returns the run's.
func (d Dossier) ID() string { return d.id }

// NoOutcome is the ending of a run for which the stream holds none.
const NoOutcome = "no outcome"

// Ending returns "completed", or the reason for which the run was undone.
func (d Dossier) Ending() string {
	if len(d.outcomes) == 0 {
		return NoOutcome
	}
	return cmp.Or(d.outcomes[0].reason, d.outcomes[0].status)
}

// Audit returns what is wrong with a run. Each finding begins with the name of its rule.
func (d Dossier) Audit() []string {
	return slices.Concat(d.auditOutcome(), d.auditWhole(), d.auditOnce(), d.auditOrder())
}

func (d Dossier) auditOutcome() []string {
	switch {
	case len(d.outcomes) != 1 || d.outcomes[0].status != d.status:
		return []string{fmt.Sprintf("one outcome: it is %q, and its events say %v", d.status, d.outcomes)}
	case d.status == "completed" && !d.mayComplete():
		return []string{"right outcome: it completed"}
	case d.status == "undone" && !slices.Contains(d.reasons(), d.outcomes[0].reason):
		return []string{fmt.Sprintf("right outcome: it was undone for %q, and not one of %q", d.outcomes[0].reason, d.reasons())}
	}
	return nil
}

func (d Dossier) auditWhole() (findings []string) {
	for _, e := range d.record {
		if !slices.Contains(d.path(), e.step) {
			findings = append(findings, fmt.Sprintf("whole: %s is not on its path", e))
		}
	}
	for _, step := range d.path() {
		isDone, isUndone := Position(d.record, Do, step) >= 0, Position(d.record, undo, step) >= 0
		if d.status == "completed" && (!isDone || isUndone) {
			findings = append(findings, "whole: it completed without "+step)
		}
		if d.status == "undone" && isDone != isUndone {
			findings = append(findings, fmt.Sprintf("wholly undone: %s is done (%t) and undone (%t)", step, isDone, isUndone))
		}
	}
	return findings
}

func (d Dossier) auditOnce() (findings []string) {
	for i, e := range d.record {
		if Position(d.record, e.Verb, e.step) < i {
			findings = append(findings, fmt.Sprintf("at most once: %s again", e))
		}
	}
	return findings
}

func (d Dossier) auditOrder() (findings []string) {
	for i, e := range d.record {
		earlier := d.record[:i]
		needs := slices.DeleteFunc(slices.Clone(follows[e.step]), func(step string) bool { return !slices.Contains(d.path(), step) })
		if e.Verb == undo {
			needs = append(needs, e.step)
		}
		for _, step := range needs {
			switch done := Position(earlier, Do, step); {
			case done < 0:
				findings = append(findings, fmt.Sprintf("in order: %s before %s was done", e, step))
			case step != e.step && Position(earlier, undo, step) >= 0:
				findings = append(findings, fmt.Sprintf("in reverse: %s after %s was undone", e, step))
			case string(e.Saw[step]) != earlier[done].result:
				findings = append(findings, fmt.Sprintf("results: %s was told that %s gave %s, and not %s", e, step, e.Saw[step], earlier[done].result))
			}
		}
	}
	return findings
}

// ProveAuditor plants a fault for each rule in the dossiers of real runs, and wants it found.
func ProveAuditor(t *testing.T, dossiers []Dossier) {
	t.Helper()
	pick := func(is func(Dossier) bool) Dossier {
		i := slices.IndexFunc(dossiers, is)
		if i < 0 {
			t.Fatal("there are too few runs to plant faults in")
		}
		return dossiers[i]
	}
	completed := pick(func(d Dossier) bool { return d.status == "completed" })
	undone := pick(func(d Dossier) bool { return Position(d.record, undo, "dinner") >= 0 })
	for _, planted := range []struct {
		rule  string
		in    Dossier
		plant func(d *Dossier, last int)
	}{
		{"one outcome", completed, func(d *Dossier, _ int) { d.outcomes = append(d.outcomes, outcome{"undone", "requested"}) }},
		{"one outcome", undone, func(d *Dossier, _ int) { d.status = "undoing" }},
		{"right outcome", completed, func(d *Dossier, _ int) { d.signalAfter = "" }},
		{"right outcome", undone, func(d *Dossier, _ int) { d.outcomes[0].reason = "deadline" }},
		{"whole", completed, func(d *Dossier, last int) { d.record = d.record[:last] }},
		{"whole", completed, func(d *Dossier, _ int) { d.record = append(d.record, Effect{Verb: undo, step: "hold"}) }},
		{"wholly undone", undone, func(d *Dossier, last int) { d.record = d.record[:last] }},
		{"wholly undone", undone, func(d *Dossier, _ int) { d.record = append(d.record, Effect{Verb: Do, step: "charge"}) }},
		{"at most once", completed, func(d *Dossier, last int) { d.record = append(d.record, d.record[last]) }},
		{"at most once", undone, func(d *Dossier, last int) { d.record = append(d.record, d.record[last]) }},
		{"in order", completed, func(d *Dossier, _ int) { slices.Reverse(d.record[:2]) }},
		{"in reverse", undone, func(d *Dossier, last int) { slices.Reverse(d.record[last-1:]) }},
		{"results", completed, func(d *Dossier, last int) {
			d.record[last].Saw = maps.Clone(d.record[last].Saw)
			delete(d.record[last].Saw, "hotel")
		}},
	} {
		d := planted.in
		d.record, d.outcomes = slices.Clone(d.record), slices.Clone(d.outcomes)
		planted.plant(&d, len(d.record)-1)
		if !slices.ContainsFunc(d.Audit(), func(finding string) bool { return strings.HasPrefix(finding, planted.rule+":") }) {
			t.Errorf("the auditor has missed a fault against %q in %v, and says %q", planted.rule, d.record, d.Audit())
		}
	}
}
