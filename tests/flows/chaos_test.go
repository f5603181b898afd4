package flows

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rondo-saga/rondo/tests/internal/rig"
	"github.com/rondo-saga/rondo/tests/internal/trip"
)

var (
	seed   = flag.Uint64("seed", 1, "fixes the chaos run's plans, and its schedule of faults")
	runs   = flag.Int("runs", 240, "how many runs the chaos run starts")
	rounds = flag.Int("rounds", 1, "how often it inflicts each of its faults")
)

func TestMain(m *testing.M) { rig.Main(m) }

// callTimeout is short, since a reply that is lost over NATS costs all of it.
const callTimeout = time.Second

func TestChaos(t *testing.T) {
	t.Parallel()
	began := time.Now()
	shop := trip.NewShop(t, *seed, *runs, callTimeout)
	s := rig.Start(t, rig.Config{Only: []string{rig.Flows}, Replicas: 2, Env: []string{
		"RONDO_FLOWS_DIR=" + trip.Dir, "WORKER=" + shop.Workers.URL, "RONDO_CALL_TIMEOUT=" + callTimeout.String(),
	}})
	shop.Connect(s.NATS())
	awaitEnded := func(runs int) {
		for ended := shop.Ended(); ended < runs; ended = shop.Ended() {
			s.Eventually(fmt.Sprintf("more than %d runs to end", ended), func() bool { return shop.Ended() > ended })
		}
	}

	ctx, stop := context.WithCancel(t.Context())
	var allowed atomic.Int64
	var trading sync.WaitGroup
	defer trading.Wait()
	defer stop()
	trading.Go(func() { shop.Trade(ctx, func() int { return int(allowed.Load()) }) })

	// Each fault meets a wave of runs in their middle, however slow the machine is, and the stragglers of the wave before.
	faults := schedule(t, s)
	wave := *runs / (len(faults) + 1)
	for i, inflict := range faults {
		before := shop.Workers.Calls()
		allowed.Add(int64(wave))
		s.Eventually("the wave to be under way", func() bool { return shop.Workers.Calls() >= before+2*wave })
		inflict()
		awaitEnded(i*wave + wave/2)
		t.Logf("%4.0f s: %d faults have passed, and %d runs have ended", time.Since(began).Seconds(), i+1, shop.Ended())
	}
	allowed.Store(int64(*runs))
	awaitEnded(*runs)
	s.Eventually("the late requests to arrive", shop.Done)

	var dossiers []trip.Dossier
	s.Eventually("the stream to hold an outcome for each run", func() bool {
		var err error
		dossiers, err = shop.Dossiers(ctx, s.JetStream())
		must(t, err)
		return !slices.ContainsFunc(dossiers, func(d trip.Dossier) bool { return d.Ending() == trip.NoOutcome })
	})
	findings, endings := 0, map[string]int{}
	for _, d := range dossiers {
		endings[d.Ending()]++
		for _, finding := range d.Audit() {
			if findings++; findings <= 20 {
				t.Errorf("%s: %s\n%v", d.ID(), finding, d)
			}
		}
	}
	if n := s.Count(rig.Flows, "outbox_dead_letters"); n > 0 {
		t.Errorf("there are %d dead letters", n)
	}
	if findings == 0 {
		trip.ProveAuditor(t, dossiers)
	}
	t.Logf("%d runs in %.0f s, with %d faults of processes and the broker: %d findings\nrequests: %v\noutcomes: %v",
		*runs, time.Since(began).Seconds(), len(faults), findings, shop.Requests(), endings)
}

// schedule returns the faults in the order that the seed gives them. Each returns once it has passed.
func schedule(t *testing.T, s *rig.Stack) (faults []func()) {
	t.Helper()
	kill := func(replicas ...int) func() {
		return func() {
			for _, replica := range replicas {
				s.Kill(rig.Flows, replica)
			}
			for _, replica := range replicas {
				s.Restart(rig.Flows, replica)
			}
		}
	}
	wipeBroker := func() {
		must(t, os.RemoveAll(s.StopBroker()))
		s.StartBroker()
	}
	for round := range *rounds {
		faults = append(faults, kill(round%2), kill(0, 1), wipeBroker, func() { s.Restart(rig.Flows, 1-round%2) })
	}
	rand.New(rand.NewPCG(*seed, 2)).Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	return faults
}
