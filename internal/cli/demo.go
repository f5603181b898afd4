package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/rondo-saga/rondo/internal/demo"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/internal/settings"
	"github.com/rondo-saga/rondo/internal/terminal"
	"github.com/rondo-saga/rondo/internal/wiring"
)

// demoLimit is only for a demo that has gone wrong; a sound one takes moments.
const demoLimit = 2 * time.Minute

type demoCommand struct{}

func (demoCommand) Run(ctx context.Context, term terminal.Streams) error {
	// A reader that leaves early, as head does, must not cost us the clean-up.
	signal.Ignore(syscall.SIGPIPE)

	dir, err := os.MkdirTemp("", "rondo-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	fmt.Fprintln(term.Out, "Starting PostgreSQL, NATS, the sandbox and the four services.")
	err = stack{
		services:       slices.DeleteFunc(services(), func(s wiring.Service) bool { return s.Optional }),
		dir:            dir,
		throwaway:      true,
		redeliverAfter: 15 * time.Second,
		calls: settings.Calls{
			CallConcurrency: "4",
			Pace:            settings.Pace{CallTimeout: 15 * time.Second, CallBackoff: time.Second, CallBackoffMax: 5 * time.Second},
		},
		log: logSettings{LogLevel: slog.LevelWarn}.logger(term.Err),
	}.run(ctx, func(ctx context.Context, at endpoints) error {
		ctx, cancel := context.WithTimeout(ctx, demoLimit)
		defer cancel()
		shop, err := clientSettings{brokerSettings{NATSURL: natsURL(at.nats)}}.connect(ctx)
		if err != nil {
			return err
		}
		defer shop.Close()
		return demo.Play(ctx, shop, sandbox.NewClient(at.sandbox), term.Out, describe)
	})
	if err != nil && ctx.Err() != nil {
		return errors.New("the demo was interrupted")
	}
	return err
}
