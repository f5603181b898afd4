package pages

import (
	"strings"
	"testing"
)

func TestTheDiagramHasEveryGeneratedArrow(t *testing.T) {
	d := flow()
	if want := strings.Count(flowSource, " ==> ") + strings.Count(flowSource, " -.-> "); len(d.Edges) != want || want == 0 {
		t.Errorf("it has %d arrows, want %d", len(d.Edges), want)
	}
	nodes := map[string]node{}
	for _, n := range d.Nodes {
		nodes[n.Name] = n
	}
	for _, to := range d.Nodes {
		for _, cause := range to.causes {
			for _, n := range d.Nodes {
				if n.Name != to.Name && n.row == to.row && n.column > nodes[cause].column && n.column <= to.column {
					t.Errorf("the arrow from %s to %s runs through %s", cause, to.Name, n.Name)
				}
			}
		}
	}
}
