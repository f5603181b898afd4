package pages

import (
	_ "embed"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
)

// flowSource is written by the model checker's tests, which fail if it is stale.
//
//go:embed flow.md
var flowSource string

const (
	nodeWidth, nodeHeight = 168, 42
	columnStep, rowStep   = 204, 60
	flowMargin            = 12
)

// A node is an event in the diagram.
type node struct {
	Name            string
	Tone            string
	X, Y            int
	Passed, Waiting int64

	column, row int
	causes      []string
	forward     bool // it is on the way to a completed order
}

type edge struct {
	Path    string
	Forward bool
}

type diagram struct {
	Nodes         []node
	Edges         []edge
	Width, Height int
}

// flow lays the diagram out. The way to completion runs down the first column,
// each failure stands beside the step that it replaces, and undoing runs to the
// right. An undoing event has a row to itself, so no arrow runs through a box.
var flow = sync.OnceValue(func() (d diagram) {
	nodes, names := readFlow()
	taken, undoRows := map[[2]int]bool{}, map[int]bool{}
	var place func(n *node)
	place = func(n *node) {
		if n.Tone != "" {
			return
		}
		rows := 0
		for _, name := range n.causes {
			cause := nodes[name]
			place(cause)
			rows += cause.row
			if n.row = max(n.row, cause.row+1); !n.forward {
				n.column = max(n.column, cause.column+1)
			}
		}
		switch {
		case n.forward:
			n.Tone = "step"
		case n.column == 1:
			n.Tone = "refusal"
		default:
			n.Tone, n.row = "undoing", freeRow(undoRows, float64(rows)/float64(len(n.causes)))
		}
		for taken[[2]int{n.column, n.row}] {
			n.column++
		}
		taken[[2]int{n.column, n.row}] = true
		n.X, n.Y = flowMargin+n.column*columnStep, flowMargin+n.row*rowStep
	}
	for _, name := range names {
		n := nodes[name]
		place(n)
		d.Nodes = append(d.Nodes, *n)
		d.Width, d.Height = max(d.Width, n.X+nodeWidth+flowMargin), max(d.Height, n.Y+nodeHeight+flowMargin)
		for _, cause := range n.causes {
			d.Edges = append(d.Edges, edge{arrow(nodes[cause], n), n.forward})
		}
	}
	return d
})

func readFlow() (nodes map[string]*node, names []string) {
	nodes = map[string]*node{}
	for line := range strings.Lines(flowSource) {
		fields := strings.Fields(line)
		if len(fields) != 3 || fields[1] != "==>" && fields[1] != "-.->" {
			continue
		}
		for _, name := range []string{fields[0], fields[2]} {
			if !slices.Contains(names, name) {
				nodes[name], names = &node{Name: name, forward: fields[1] == "==>"}, append(names, name)
			}
		}
		nodes[fields[2]].causes = append(nodes[fields[2]].causes, fields[0])
	}
	return nodes, names
}

// freeRow takes the free row that is nearest to the one wanted, and not above the failures.
func freeRow(used map[int]bool, wanted float64) int {
	best := math.MaxInt32
	for row := 2; row <= int(wanted)+len(used)+2; row++ {
		if !used[row] && math.Abs(float64(row)-wanted) < math.Abs(float64(best)-wanted) {
			best = row
		}
	}
	used[best] = true
	return best
}

// arrow drops straight down, or bends in the first gap and then runs along its target's row.
func arrow(from, to *node) string {
	const tip, gap = 2, columnStep - nodeWidth
	if from.column == to.column {
		return fmt.Sprintf("M%d %dV%d", from.X+nodeWidth/2, from.Y+nodeHeight, to.Y-tip)
	}
	x, y, toY := from.X+nodeWidth, from.Y+nodeHeight/2, to.Y+nodeHeight/2
	return fmt.Sprintf("M%d %dC%d %d %d %d %d %dH%d", x, y, x+gap*2/3, y, x, toY, x+gap-10, toY, to.X-tip)
}
