package flowtree

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxNameLength = 64
	// maxNodes keeps a run's record, which is written whole at each step, and its query's reply small.
	maxNodes = 256
)

// A Mistake is something wrong in a flow. Line is 0 for a flow in Go.
type Mistake struct {
	Line    int
	Message string
}

// Mistakes is the error of [Compile].
type Mistakes []Mistake //nolint:errname // a list of them

func (m Mistakes) Error() string {
	lines := make([]string, len(m))
	for i, mistake := range m {
		lines[i] = mistake.Message
		if mistake.Line > 0 {
			lines[i] = fmt.Sprintf("line %d: %s", mistake.Line, mistake.Message)
		}
	}
	return strings.Join(lines, "\n")
}

// Compile numbers a flow's nodes, or returns all its [Mistakes].
func Compile(f Flow) (*Tree, error) {
	c := compiler{tree: &Tree{Flow: f, Lanes: 1, byName: map[string]*Place{}}, unnamed: map[Kind]int{}}
	c.checkName(f.Line, "the flow", f.Name)
	if f.Version < 1 || f.Version > math.MaxInt32 {
		c.failf(f.Line, "the version must be a whole number from 1 to %d", math.MaxInt32)
	}
	if f.Deadline < 0 {
		c.failf(f.Line, "the deadline must not be negative")
	}
	if len(f.Steps) == 0 {
		c.failf(f.Line, "the flow has no steps")
	}
	c.tree.Top, _ = c.sequence(f.Steps, Place{MayPrecedePivot: true})
	if len(c.tree.Places) > maxNodes {
		c.failf(f.Line, "the flow has %d nodes, and at most %d are allowed", len(c.tree.Places), maxNodes)
	}
	if len(c.mistakes) > 0 {
		return nil, c.mistakes
	}
	c.tree.Digest = digest(c.tree)
	return c.tree, nil
}

type compiler struct {
	tree     *Tree
	unnamed  map[Kind]int
	mistakes Mistakes
}

func (c *compiler) failf(line int, format string, args ...any) {
	c.mistakes = append(c.mistakes, Mistake{Line: line, Message: fmt.Sprintf(format, args...)})
}

// sides says on which sides of a pivot a run can be at some point.
type sides struct{ before, after bool }

func (s sides) or(other sides) sides { return sides{s.before || other.before, s.after || other.after} }

// sequence places nodes one after another. The first stands where start says.
func (c *compiler) sequence(nodes []Node, start Place) ([]*Place, sides) {
	places, at := make([]*Place, len(nodes)), sides{start.MayPrecedePivot, start.MayFollowPivot}
	for i, node := range nodes {
		p := &Place{
			Node: node, Index: len(c.tree.Places), Lane: start.Lane, Parent: start.Parent, In: start.In,
			MayPrecedePivot: at.before, MayFollowPivot: at.after,
		}
		c.tree.Places = append(c.tree.Places, p)
		c.name(p)
		c.check(p)
		places[i], at = p, c.arms(p)
	}
	return places, at
}

// arms places what stands under a node, and returns where a run can be once the node is over.
func (c *compiler) arms(p *Place) sides {
	add := func(name string, lane int, nodes []Node) sides {
		steps, end := c.sequence(nodes, Place{
			Lane: lane, Parent: p, In: name, MayPrecedePivot: p.MayPrecedePivot, MayFollowPivot: p.MayFollowPivot,
		})
		p.Arms = append(p.Arms, Arm{Name: name, Steps: steps})
		return end
	}
	end := sides{p.MayPrecedePivot && !p.Pivot, p.MayFollowPivot || p.Pivot}
	switch p.Kind {
	case Parallel:
		for i, branch := range p.Branches {
			c.tree.Lanes++
			add(strconv.Itoa(i+1), c.tree.Lanes-1, branch)
		}
	case If:
		end = add("then", p.Lane, p.Then).or(add("else", p.Lane, p.Else))
	default:
		for _, code := range slices.Sorted(maps.Keys(p.Catch)) {
			end = end.or(add(code, p.Lane, p.Catch[code]))
		}
	}
	return end
}

func (c *compiler) name(p *Place) {
	if p.Name == "" && p.Kind != Step && p.Kind != Await {
		c.unnamed[p.Kind]++
		p.Name = fmt.Sprintf("%s-%d", p.Kind, c.unnamed[p.Kind])
	}
	c.checkName(p.Line, "this "+string(p.Kind), p.Name)
	if p.Name != "" && c.tree.byName[p.Name] != nil {
		c.failf(p.Line, "the name %q is used twice", p.Name)
	}
	c.tree.byName[p.Name] = p
}

// checkName keeps slashes out, since they part the words in the names of calls.
func (c *compiler) checkName(line int, of, name string) {
	switch {
	case name == "":
		c.failf(line, "%s needs a name", of)
	case utf8.RuneCountInString(name) > maxNameLength:
		c.failf(line, "the name of %s must be at most %d characters long", of, maxNameLength)
	case strings.Contains(name, "/") || strings.ContainsFunc(name, unicode.IsControl) || !utf8.ValidString(name):
		c.failf(line, "the name %q must be text without slashes or control characters", name)
	}
}

func (c *compiler) check(p *Place) {
	if len(p.Catch) > 0 && p.Kind != Step && p.Kind != Await {
		c.failf(p.Line, "%q is never refused, so it can have no catch", p.Name)
	}
	if _, blank := p.Catch[""]; blank {
		c.failf(p.Line, "a catch of %q needs a code, or %q for any", p.Name, AnyCode)
	}
	if p.Pivot && p.Kind != Step {
		c.failf(p.Line, "%q calls no worker, so it cannot be the pivot", p.Name)
	}
	switch p.Kind {
	case Step:
		c.checkStep(p)
	case Parallel:
		if len(p.Branches) == 0 || slices.ContainsFunc(p.Branches, func(b []Node) bool { return len(b) == 0 }) {
			c.failf(p.Line, "a parallel needs branches, each with a step")
		}
	case If:
		if p.Holds == nil || len(p.Then)+len(p.Else) == 0 {
			c.failf(p.Line, "an if needs a condition and steps")
		}
	case Await:
		c.checkName(p.Line, "the signal", p.Signal)
		if p.Wait < 0 {
			c.failf(p.Line, "the timeout of %q must not be negative", p.Name)
		}
	case Sleep:
		if p.Wait <= 0 {
			c.failf(p.Line, "a sleep needs a length above zero")
		}
	default:
		c.failf(p.Line, "%q is of the unknown kind %q", p.Name, p.Kind)
	}
}

func (c *compiler) checkStep(p *Place) {
	switch {
	case p.Do == nil:
		c.failf(p.Line, "the step %q needs a do", p.Name)
	case p.Pivot && p.Lane != 0:
		c.failf(p.Line, "the pivot %q cannot stand in a parallel branch", p.Name)
	case p.Pivot && p.MayFollowPivot:
		c.failf(p.Line, "the pivot %q may follow another, and a run has only one", p.Name)
	case p.MayPrecedePivot && p.Undo == nil && !p.Pivot && !p.Harmless:
		c.failf(p.Line, "the step %q may have to be undone: give it an undo, or mark it harmless or the pivot", p.Name)
	}
	if l := p.Limits; l.Timeout < 0 || l.Attempts < 0 || l.Backoff < 0 || l.BackoffMax < 0 {
		c.failf(p.Line, "the limits of %q must not be negative", p.Name)
	}
	if p.Limits.Concurrency != 0 || p.Limits.MaxConcurrency != 0 || p.Limits.Rate != 0 {
		c.failf(p.Line, "the step %q cannot set Concurrency or Rate, which are the host's", p.Name)
	}
}
