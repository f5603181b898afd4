package chaos

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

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
}

// A strike puts a fault in force, calls last, and takes the fault away.
// Recovery is left to Rondo.
type strike func(ctx context.Context, last func()) error

func (s *system) kinds() []kind {
	broker := func(how strike) []target { return []target{{"broker", how}} }
	return []kind{
		// Every service answers these two by publishing all its events again, so they are rare.
		{"broker rolled back", 0, broker(s.rollBackBroker)},
		{"broker wiped", 0, broker(s.wipeBroker)},
		{"consumer deleted", 1, s.consumers()},
		{"broker killed", 1, broker(restart(s.broker, syscall.SIGKILL))},
		{"broker frozen", 1, broker(freeze(s.broker))},
		{"database killed", 1, []target{{"database", s.killDatabase}}},
		{"service killed", 32, s.eachReplica(func(p *process) strike { return restart(p, syscall.SIGKILL) })},
		{"service terminated", 12, s.eachReplica(func(p *process) strike { return restart(p, syscall.SIGTERM) })},
		{"service frozen", 16, s.eachReplica(freeze)},
		{"link delayed", 24, s.eachLink(delay)},
		{"link cut", 24, s.eachLink(cut)},
		{"link black-holed", 16, s.eachLink(blackHole)},
		{"provider replies lost", 12, s.providers(sandbox.LoseReply)},
		{"provider 500 before acting", 8, s.providers(sandbox.FailBefore)},
		{"provider 500 after acting", 8, s.providers(sandbox.FailAfter)},
		{"provider acts after the timeout", 4, s.providers(sandbox.Delay)},
	}
}

// outages are the candidates for a run's one long fault.
func (s *system) outages() []kind {
	return []kind{
		{name: "long broker outage", targets: []target{{"broker", restart(s.broker, syscall.SIGKILL)}}},
		{name: "long database outage", targets: []target{{"database", s.killDatabase}}},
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
	for _, name := range rig.Consumers {
		targets = append(targets, target{"broker", func(ctx context.Context, _ func()) error {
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
	return []target{{"providers: " + string(how), func(ctx context.Context, last func()) error {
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
		targets = append(targets, target{p.name, of(p)})
	}
	return targets
}

func (s *system) eachLink(strike func(*link, func()) error) (targets []target) {
	for _, l := range s.links {
		targets = append(targets, target{l.Name, func(_ context.Context, last func()) error { return strike(l, last) }})
	}
	return targets
}
