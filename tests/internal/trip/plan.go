package trip

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// A plan is what the shop and the workers do about one run of testdata/trip.yaml.
type plan struct {
	id       string
	wantsCar bool
	soldOut  bool   // the car is refused, and the taxi takes its place
	patient  bool   // the run waits for its signal; otherwise its wait times out
	refuseAt string // the step that its worker refuses, if any

	// The shop sends each of these once that step is done, if one is named.
	signalAfter, cancelAfter string
	signalRefuses            bool
}

// path returns the calls that a completed run has done.
func (p plan) path() []string {
	steps := []string{"hold", "flight", "hotel", "dinner"}
	if p.wantsCar && p.soldOut {
		steps = append(steps, "taxi")
	} else if p.wantsCar {
		steps = append(steps, "car")
	}
	return append(steps, "charge", "tickets")
}

func drawPlans(seed uint64, n int) []plan {
	random := rand.New(rand.NewPCG(seed, 0))
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	oneOf := func(steps []string) string { return steps[random.IntN(len(steps))] }
	plans := make([]plan, n)
	for i := range plans {
		p := plan{id: fmt.Sprintf("trip/%d 旅", i), wantsCar: oneIn(2), soldOut: oneIn(2), patient: !oneIn(15)}
		path := p.path()
		beforePivot, throughPivot := path[:len(path)-2], path[:len(path)-1]
		if oneIn(5) {
			p.refuseAt = oneOf(throughPivot)
		}
		if oneIn(5) {
			p.cancelAfter = oneOf(throughPivot)
		}
		onlyCancelled := slices.Contains(beforePivot, p.cancelAfter) && oneIn(2)
		if p.patient && !onlyCancelled {
			p.signalAfter, p.signalRefuses = oneOf(beforePivot), oneIn(15)
		}
		plans[i] = p
	}
	return plans
}

// reasons returns those for which the run may be undone.
func (p plan) reasons() (reasons []string) {
	for reason, applies := range map[string]bool{
		"no_" + p.refuseAt: p.refuseAt != "", "requested": p.cancelAfter != "" && p.cancelAfter != "charge",
		"timeout": !p.patient, "rejected": p.signalRefuses,
	} {
		if applies {
			reasons = append(reasons, reason)
		}
	}
	return reasons
}

func (p plan) mayComplete() bool { return p.refuseAt == "" && p.signalAfter != "" && !p.signalRefuses }

func judgeByPlan(plans []plan) func(Request) Reply {
	byID := map[string]plan{}
	for _, p := range plans {
		byID[p.id] = p
	}
	return func(r Request) Reply {
		switch p := byID[r.RunID]; {
		case r.Verb == Do && r.Step == p.refuseAt:
			return Refusal("no_" + r.Step)
		case r.Verb == Do && r.Step == "car" && p.soldOut:
			return Refusal("sold_out")
		}
		return Reply{}
	}
}
