package chaos

import (
	"context"
	"errors"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// A kind of fault can strike any of its targets.
type kind struct {
	name    string
	weight  int // its share of the faults that are left once every kind has had its turns
	targets []target
}

// A target suffers one fault at a time.
type target struct {
	name   string
	strike strike
	spared []string // other targets, which suffer no fault meanwhile
	within int      // it is struck only among so many of the first orders, if that is set
}

// A strike puts a fault in force, calls last, and takes the fault away.
// Recovery is left to Rondo.
type strike func(ctx context.Context, last func()) error

func (s *system) kinds(c config) []kind {
	broker := func(how strike) []target { return []target{{name: "broker", strike: how}} }
	early := func(targets []target) []target {
		for i := range targets {
			targets[i].within = c.early
		}
		return targets
	}
	// Each service's second replica lives through the run's second half, so that a leak can show.
	ending := func(signal syscall.Signal, services ...string) (targets []target) {
		for _, p := range s.replicas {
			t := target{name: p.name, strike: restart(p, signal)}
			if p.name == p.service()+"-2" {
				t.within = c.orders / 2
			}
			if len(services) == 0 || slices.Contains(services, p.service()) {
				targets = append(targets, t)
			}
		}
		return targets
	}
	return []kind{
		// Every service answers these four by publishing all its events again, so they are rare.
		{"broker rolled back", 0, early(broker(s.losing(s.rollBackBroker)))},
		{"broker wiped", 0, early(broker(s.losing(s.wipeBroker)))},
		{"stream purged", 0, early(broker(s.losing(s.purgeStream())))},
		{"stream purged but for its end", 0, early(broker(s.losing(s.purgeStream(jetstream.WithPurgeKeep(20)))))},
		// After these two, a service reads the whole stream again.
		{"database restored", 0, early(s.restores())},
		{"consumer deleted", 1, early(s.consumers())},
		{"broker killed", 1, broker(restart(s.broker, syscall.SIGKILL))},
		{"broker frozen", 1, broker(freeze(s.broker))},
		{"database killed", 1, []target{{name: "database", strike: s.killDatabase}}},
		{"service killed", 32, ending(syscall.SIGKILL)},
		{"gateway killed", 1, ending(syscall.SIGKILL, rig.Gateway)},
		{"notification killed", 1, ending(syscall.SIGKILL, rig.Notification)},
		{"flows killed", 1, ending(syscall.SIGKILL, rig.Flows)},
		{"service terminated", 12, ending(syscall.SIGTERM)},
		{"service frozen", 16, s.eachReplica(freeze)},
		{"link delayed", 24, s.eachLink(delay)},
		{"link cut", 24, s.eachLink(cut)},
		{"link black-holed", 16, s.eachLink(blackHole)},
		{"provider replies lost", 12, s.providers(sandbox.LoseReply)},
		{"provider 500 before acting", 8, s.providers(sandbox.FailBefore)},
		{"provider 500 after acting", 8, s.providers(sandbox.FailAfter)},
		{"provider acts after the timeout", 4, s.providers(sandbox.Delay)},
		{"Stripe rate-limited", 2, []target{{name: "Stripe's limits", strike: s.limitStripe}}},
		{"mail server down", 2, switching("mail server", &s.mail.down)},
		{"mail server's answers lost", 4, switching("mail server", &s.mail.losingAnswers)},
	}
}

// outages are the candidates for a run's one long fault.
func (s *system) outages() []kind {
	return []kind{
		{name: "long broker outage", targets: []target{{name: "broker", strike: restart(s.broker, syscall.SIGKILL)}}},
		{name: "long database outage", targets: []target{{name: "database", strike: s.killDatabase}}},
	}
}

func restart(p *process, signal syscall.Signal) strike {
	return func(_ context.Context, last func()) error {
		p.end(signal)
		last()
		return p.start()
	}
}

func freeze(p *process) strike {
	return func(_ context.Context, last func()) error {
		p.signal(syscall.SIGSTOP)
		last()
		p.signal(syscall.SIGCONT)
		return nil
	}
}

func delay(l *link, last func()) error {
	l.setDelay(150 * time.Millisecond)
	last()
	l.setDelay(0)
	return nil
}

func cut(l *link, last func()) error {
	l.Stop()
	last()
	return l.Start()
}

func blackHole(l *link, last func()) error {
	l.setBlackHole(true)
	last()
	l.setBlackHole(false)
	return nil
}

func (s *system) killDatabase(ctx context.Context, last func()) error {
	if err := s.postgres.KillAll(ctx); err != nil {
		return err
	}
	last()
	return s.postgres.Start(ctx)
}

// losing notes when a fault may have taken messages from the stream. Promises about what it has kept exclude those.
func (s *system) losing(lose strike) strike {
	return func(ctx context.Context, last func()) error {
		from := time.Now()
		defer func() { s.losses = append(s.losses, period{from, time.Now()}) }()
		return lose(ctx, last)
	}
}

func (s *system) purgeStream(options ...jetstream.StreamPurgeOpt) strike {
	return func(ctx context.Context, _ func()) error {
		if err := s.awaitStream(ctx); err != nil {
			return err
		}
		return retry(ctx, func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
			defer cancel()
			stream, err := s.js.Stream(ctx, streamName)
			if err != nil {
				return err
			}
			return stream.Purge(ctx, options...)
		})
	}
}

func (s *system) limitStripe(ctx context.Context, last func()) error {
	if err := s.sandbox.SetRateLimits(ctx, sandbox.StripeLiveLimits); err != nil {
		return err
	}
	last()
	return s.sandbox.SetRateLimits(ctx, sandbox.RateLimits{})
}

func (s *system) wipeBroker(ctx context.Context, last func()) error {
	if err := s.awaitStream(ctx); err != nil {
		return err
	}
	s.broker.kill()
	last()
	return errors.Join(os.RemoveAll(s.brokerDir), s.broker.start())
}

// rollBackBroker copies the broker's data, lets it take more, and puts the copy back.
func (s *system) rollBackBroker(ctx context.Context, last func()) error {
	if err := s.awaitStream(ctx); err != nil {
		return err
	}
	backup := s.brokerDir + ".old"
	s.broker.kill()
	if err := errors.Join(os.CopyFS(backup, os.DirFS(s.brokerDir)), s.broker.start()); err != nil {
		return err
	}
	if err := s.awaitStream(ctx); err != nil {
		return err
	}
	last()
	s.broker.kill()
	return errors.Join(os.RemoveAll(s.brokerDir), os.Rename(backup, s.brokerDir), s.broker.start())
}

// awaitStream waits until there is something to lose.
func (s *system) awaitStream(ctx context.Context) error {
	return retry(ctx, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		stream, err := s.js.Stream(ctx, streamName)
		if err == nil && stream.CachedInfo().State.Msgs == 0 {
			return errors.New("the stream is empty")
		}
		return err
	})
}

func (s *system) consumers() (targets []target) {
	for _, name := range s.consumerNames() {
		targets = append(targets, target{name: "broker", strike: func(ctx context.Context, _ func()) error {
			return retry(ctx, func(ctx context.Context) error {
				ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
				defer cancel()
				return s.js.DeleteConsumer(ctx, streamName, name)
			})
		}})
	}
	return targets
}

// providers strikes a share of all calls to Stripe and the carrier. Stripe keeps a 500 under its key.
func (s *system) providers(how sandbox.Kind) []target {
	fault := sandbox.Fault{Kind: how, Rate: 0.25}
	if how == sandbox.Delay {
		fault.Rate, fault.Delay = 0.05, 3*time.Second
	}
	return []target{{name: "providers: " + string(how), strike: func(ctx context.Context, last func()) error {
		id, err := s.sandbox.AddFault(ctx, fault)
		if err != nil {
			return err
		}
		last()
		return s.sandbox.Lift(ctx, id)
	}}}
}

func (s *system) eachReplica(of func(*process) strike) (targets []target) {
	for _, p := range s.replicas {
		targets = append(targets, target{name: p.name, strike: of(p)})
	}
	return targets
}

func (s *system) eachLink(strike func(*link, func()) error) (targets []target) {
	for _, l := range s.links {
		targets = append(targets, target{name: l.Name, strike: func(_ context.Context, last func()) error { return strike(l, last) }})
	}
	return targets
}
