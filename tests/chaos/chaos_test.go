package chaos

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rondo-saga/rondo/tests/internal/rig"
	"github.com/rondo-saga/rondo/tests/internal/trip"
)

type config struct {
	seed               uint64
	orders, faults     int
	early              int // the orders among which the stream is lost or read again
	thin               int // see hasEverything
	outage, closeAfter time.Duration
	plant              bool
	least              time.Duration // of the span

	checkoutOnly      bool // no order has a story, or goes through the gateway
	shipmentsReported bool // inventory's setting
}

// span is the time over which orders and faults are spread, if Rondo keeps up.
func (c config) span() time.Duration {
	return max(15*time.Second, c.least, time.Duration(c.orders)*time.Second/200, time.Duration(c.faults)*time.Second/3)
}

// timeOf returns the place of the nth order in the span.
func (c config) timeOf(n int) time.Duration {
	return c.span() / time.Duration(c.orders) * time.Duration(n)
}

// hasEverything reports whether an order may have a story or go through the gateway, and gets mail and webhooks. Those cost the most.
func (c config) hasEverything(orderID int) bool { return orderID%max(1, c.thin) == 0 }

// runs is how many runs of a flow go with the orders.
func (c config) runs() int { return 1 + c.orders/20 }

// lead is how far the shop gets ahead of the outcomes.
const lead = 6 * time.Second

var flags config

func TestMain(m *testing.M) {
	flag.Uint64Var(&flags.seed, "seed", 1, "fixes the orders and the schedule of faults")
	flag.IntVar(&flags.orders, "orders", 400, "how many orders to place")
	flag.IntVar(&flags.faults, "faults", 25, "how many faults to inflict")
	flag.IntVar(&flags.early, "early", 20_000, "faults after which all history is sent or read again strike only among so many of the first orders; 0 for all")
	flag.DurationVar(&flags.outage, "outage", 0, "the length of one long outage: of the broker if the seed is even, or else of the database")
	flag.IntVar(&flags.thin, "thin", 1, "only one order in so many gets mail and webhooks, and may have a story or go through the gateway")
	flag.DurationVar(&flags.closeAfter, "close-after", 0, "place no more orders after this long, audit those that there are, and fail; 0 for never")
	flag.BoolVar(&flags.plant, "plant", true, "prove the auditor afterwards, with planted faults")
	rig.Main(m)
}

type run struct {
	config
	sys    *system
	shop   *shop
	trade  *trade
	faults []fault

	mu     sync.Mutex
	passed []fault

	reconciling atomic.Bool
	footprints  map[string]footprint // by service
	dossiers    []trip.Dossier

	began, healed time.Time
	endedEarly    int // orders whose outcome came before the last fault had passed
}

func newRun(c config, sys *system, faults []fault) *run {
	trade := newTrade(c)
	return &run{config: c, sys: sys, shop: newShop(sys, trade), trade: trade, faults: faults, footprints: map[string]footprint{}}
}

func TestChaos(t *testing.T) {
	if flags.orders < 1 || flags.faults < 0 || flags.outage < 0 {
		t.Fatal("-orders must be at least 1, and -faults and -outage must not be negative")
	}
	// Ctrl-C ends the run the ordinary way, which cleans up.
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	flags.shipmentsReported = flags.seed%3 != 0
	sys := startSystem(ctx, t, flags)
	r := newRun(flags, sys, schedule(flags, sys.kinds(flags), sys.outages()))
	b := r.playAndAudit(ctx, t, "--nats-url", sys.brokerURL)
	if r.plant && !t.Failed() {
		r.proveAuditor(t, b)
	}
}

// playAndAudit fails the test on any finding. The flags lead the command line to the broker.
func (r *run) playAndAudit(ctx context.Context, t *testing.T, broker ...string) *books {
	if err := r.play(ctx, t, broker); err != nil {
		t.Error(errors.Join(err, r.sys.idle(ctx))) // the audit may say more
	}
	if placed := int(r.shop.placing.Load()); placed < r.orders {
		r.trade.shorten(placed)
		defer t.Errorf("the shop closed after %v, with %d of %d orders placed", r.closeAfter, placed, r.orders)
	}
	reading, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := r.shop.feed.readToEnd(reading, r.sys); err != nil {
		t.Errorf("the feed: %v", err)
	}
	if r.sys.trips != nil {
		var err error
		if r.dossiers, err = r.sys.trips.Dossiers(ctx, r.sys.js); err != nil {
			t.Errorf("the runs: %v", err)
		}
	}
	b, err := r.readBooks(ctx)
	must(t, err)
	findings := audit(r.trade, b)
	fmt.Fprint(t.Output(), r.summary(b, findings))
	report(t, findings)
	return b
}

// reconcile brings the news of the webhooks that were lost. The auditor judges each case that is open afterwards.
// It reads a thousand payments a second, and the command bounds its own time.
func (r *run) reconcile(ctx context.Context, t *testing.T, broker []string) error {
	const casesOpen = 3
	r.reconciling.Store(true)
	defer r.reconciling.Store(false)
	cmd := exec.CommandContext(ctx, rig.Binary(t), append([]string{"reconcile"}, broker...)...)
	cmd.Env = []string{} // the caller's settings may point at real servers
	if output, err := cmd.CombinedOutput(); err != nil && cmd.ProcessState.ExitCode() != casesOpen {
		return fmt.Errorf("rondo reconcile: %w\n%s", err, output)
	}
	return nil
}

// play trades under the faults, and returns once Rondo has reconciled and come to rest.
func (r *run) play(ctx context.Context, t *testing.T, broker []string) error {
	log, err := os.Create(filepath.Join(t.ArtifactDir(), "faults.log"))
	if err != nil {
		return err
	}
	defer log.Close()

	ctx, finish := context.WithCancel(ctx)
	defer finish()
	group, ctx := errgroup.WithContext(ctx)
	r.began, r.shop.group = time.Now(), group
	group.Go(func() error { return r.sys.operate(ctx) })
	group.Go(func() error { return r.shop.feed.follow(ctx, r.sys) })
	group.Go(func() error { return r.shop.listen(ctx) })
	group.Go(func() error { return r.watch(ctx, t) })
	group.Go(func() error { return r.sampleMemory(ctx) })
	if r.closeAfter > 0 {
		// Nothing has been sent that is this far ahead.
		defer time.AfterFunc(r.closeAfter, func() { r.shop.closeEarly(int((lead + time.Second) / r.timeOf(1))) }).Stop()
	}
	group.Go(func() error {
		defer finish()
		if err := r.shop.send(ctx, r.trade.opening, r.progress); err != nil {
			return fmt.Errorf("the opening stock: %w", err)
		}
		now := func() time.Duration { return min(time.Since(r.began), r.progress()+lead) }
		if r.sys.trips != nil {
			group.Go(func() error {
				r.sys.trips.Trade(ctx, func() int { return int(time.Duration(r.runs()) * min(now(), r.closing()) / r.timeOf(r.orders)) })
				return nil
			})
		}
		group.Go(func() error {
			if err := r.shop.send(ctx, r.trade.inputs, now); ctx.Err() == nil {
				return err
			}
			return nil // the audit names what is unanswered
		})
		err := r.inflict(ctx, log)
		if r.healed, r.endedEarly = time.Now(), r.shop.ended(); err != nil {
			return err
		}
		if err := r.awaitRest(ctx); err != nil {
			return err
		}
		r.sys.webhooksOver.Store(true) // a late try would stir Rondo during the audit
		if err := r.reconcile(ctx, t, broker); err != nil {
			return err
		}
		return r.awaitRest(ctx)
	})
	return group.Wait()
}

// progress is the schedule's clock. It moves as orders end, so that faults meet
// orders from the first to the last, however slow the machine is.
func (r *run) progress() time.Duration {
	if r.shop.left() == 0 {
		return r.span()
	}
	return r.timeOf(r.shop.ended())
}

// closing is where the schedule ends.
func (r *run) closing() time.Duration { return r.timeOf(int(r.shop.placing.Load())) }

// A standing is how far the run has come.
type standing struct{ orders, faults, runs, mails, feed int }

func (r *run) standing() standing {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := standing{orders: r.shop.ended(), faults: len(r.passed), feed: int(r.shop.feed.read.Load())}
	if r.sys.trips != nil {
		s.runs, s.mails = r.sys.trips.Ended(), r.sys.mail.count()
	}
	return s
}

// watch reports on the run, and ends one that stands still or crawls.
func (r *run) watch(ctx context.Context, t *testing.T) error {
	still, limit := r.outage+2*time.Minute+r.span()/4, r.outage+5*time.Minute+20*r.span()
	for before, moved := r.standing(), time.Now(); sleep(ctx, 15*time.Second); {
		now, phase := r.standing(), ""
		if r.reconciling.Load() {
			phase = "; reconciling"
		}
		if now != before || phase != "" {
			before, moved = now, time.Now()
		}
		fmt.Fprintf(t.Output(), "%4.0fs: %d of %d orders, %d of %d faults, %d runs, %d mails, %d events in the feed%s\n",
			time.Since(r.began).Seconds(), now.orders, r.orders, now.faults, len(r.faults), now.runs, now.mails, now.feed, phase)
		if time.Since(moved) > still || time.Since(r.began) > limit {
			return errors.Join(fmt.Errorf("out of time, %v after the latest progress", time.Since(moved).Round(time.Second)), r.unfinished())
		}
	}
	return nil
}

// awaitRest wants to see rest several times running, since work may pass from
// a service that has yet to be asked to one that has been.
func (r *run) awaitRest(ctx context.Context) error {
	for calm := 0; calm < 3; {
		if !sleep(ctx, 300*time.Millisecond) {
			return ctx.Err()
		}
		if calm++; r.unfinished() != nil || r.sys.idle(ctx) != nil || !r.shop.caughtUp(ctx) {
			calm = 0
		}
	}
	return nil
}

func (r *run) unfinished() error {
	if left := r.shop.left(); left > 0 {
		return fmt.Errorf("%d orders have no outcome", left)
	}
	if in := r.shop.unanswered(r.trade.inputs); in != nil {
		return fmt.Errorf("%s has no answer", in.id)
	}
	if trips := r.sys.trips; trips != nil && !trips.Done() {
		return fmt.Errorf("only %d runs have ended", trips.Ended())
	}
	if stories, posts := r.shop.storiesLeft.Load(), r.shop.postsOpen.Load(); stories+posts > 0 {
		return fmt.Errorf("%d stories and %d posts to the gateway have not ended", stories, posts)
	}
	return nil
}
