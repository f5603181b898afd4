package chaos

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rondo-saga/rondo/tests/internal/rig"
)

type config struct {
	seed           uint64
	orders, faults int
	outage         time.Duration
	plant          bool
}

// span is the time over which orders and faults are spread.
func (c config) span() time.Duration {
	return max(15*time.Second, time.Duration(c.orders)*time.Second/150, time.Duration(c.faults)*time.Second/2, 2*c.outage)
}

// recovery is the time that Rondo has to finish its work after the last fault.
func (c config) recovery() time.Duration { return 3*time.Minute + c.span() }

var flags config

func TestMain(m *testing.M) {
	flag.Uint64Var(&flags.seed, "seed", 1, "fixes the orders and the schedule of faults")
	flag.IntVar(&flags.orders, "orders", 400, "how many orders to place")
	flag.IntVar(&flags.faults, "faults", 16, "how many faults to inflict")
	flag.DurationVar(&flags.outage, "outage", 0, "the length of one long outage: of the broker if the seed is even, or else of the database")
	flag.BoolVar(&flags.plant, "plant", true, "prove the auditor afterwards, with planted faults")
	rig.Main(m)
}

type run struct {
	config
	sys    *system
	shop   *shop
	trade  *trade
	faults []fault

	began, healed time.Time
}

func TestChaos(t *testing.T) {
	if flags.orders < 1 || flags.faults < 0 || flags.outage < 0 {
		t.Fatal("-orders must be at least 1, and -faults and -outage must not be negative")
	}
	// Ctrl-C ends the run the ordinary way, which cleans up.
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	sys := startSystem(ctx, t)
	r := &run{config: flags, sys: sys, shop: newShop(sys), trade: newTrade(flags), faults: schedule(flags, sys.kinds(), sys.outages())}
	if err := r.play(ctx, t); err != nil {
		t.Error(err) // the audit may say more
	}
	b, err := readBooks(ctx, sys, r.shop)
	must(t, err)
	findings := audit(r.trade, b)
	fmt.Fprint(t.Output(), r.summary(b, findings))
	report(t, findings)

	if r.plant && !t.Failed() {
		r.proveAuditor(t, b)
	}
}

// play trades under the faults, and returns once Rondo has come to rest.
func (r *run) play(ctx context.Context, t *testing.T) error {
	log, err := os.Create(filepath.Join(t.ArtifactDir(), "faults.log"))
	if err != nil {
		return err
	}
	defer log.Close()

	ctx, finish := context.WithCancel(ctx)
	defer finish()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.shop.listen(ctx) })
	group.Go(func() error {
		defer finish()
		opening, cancel := context.WithTimeout(ctx, rig.Patience)
		defer cancel()
		if err := r.shop.send(opening, r.trade.opening); err != nil {
			return fmt.Errorf("the opening stock: %w", err)
		}
		r.began = time.Now()
		group.Go(func() error {
			if err := r.shop.send(ctx, r.trade.inputs); ctx.Err() == nil {
				return err
			}
			return nil // the audit names what is unanswered
		})
		group.Go(func() error {
			for sleep(ctx, 15*time.Second) {
				_, outcomes := r.shop.heard()
				fmt.Fprintf(t.Output(), "%4.0fs: %d of %d orders have ended\n", time.Since(r.began).Seconds(), len(outcomes), r.orders)
			}
			return nil
		})
		err := inflict(ctx, r.faults, log)
		if r.healed = time.Now(); err != nil {
			return err
		}
		return r.awaitRest(ctx)
	})
	return group.Wait()
}

// awaitRest wants to see rest several times running, since work may pass from
// a service that has yet to be asked to one that has been.
func (r *run) awaitRest(ctx context.Context) error {
	limit := time.Now().Add(r.recovery() + max(0, r.span()-time.Since(r.began)))
	for calm := 0; calm < 3; {
		if !sleep(ctx, 300*time.Millisecond) {
			return ctx.Err()
		}
		err := r.unfinished()
		if late := time.Now().After(limit); err == nil || late {
			if err = errors.Join(err, r.sys.idle(ctx)); err != nil && late {
				return fmt.Errorf("no rest %v after the last fault:\n%w", time.Since(r.healed).Round(time.Second), err)
			}
		}
		if calm++; err != nil {
			calm = 0
		}
	}
	return nil
}

func (r *run) unfinished() error {
	answered, outcomes := r.shop.heard()
	if len(outcomes) < r.orders {
		return fmt.Errorf("%d orders have no outcome", r.orders-len(outcomes))
	}
	for _, in := range r.trade.inputs {
		if !answered[in.id] {
			return fmt.Errorf("%s has no answer", in.id)
		}
	}
	return nil
}
