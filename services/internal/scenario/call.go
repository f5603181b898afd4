package scenario

import (
	"context"
	"fmt"

	"github.com/rondo-saga/rondo/internal/instance/drive"
	"github.com/rondo-saga/rondo/saga"
)

// A Call is one open call for [OrderID], with which a test drives a provider try by try.
type Call struct {
	rules saga.Rules[struct{}]
	open  drive.State
}

// NewCall opens a call. It is opened afresh after each result.
func NewCall(name string, request any) *Call {
	c := &Call{rules: saga.Rules[struct{}]{
		Calls: []saga.CallSpec{{Name: name}},
		Decide: func(_ *struct{}, in saga.Input) (fx saga.Effects) {
			if in.Call.Name == "" {
				fx.Call = &saga.Call{Name: name, Request: request}
			}
			return fx
		},
	}}
	c.step(saga.Unknown{})
	return c
}

// Try makes the next try, as a service would.
func (c *Call) Try(ctx context.Context, p saga.Provider) drive.Tried {
	tried := drive.Try(ctx, p, drive.Begin(&c.open, OrderID, drive.Env{}))
	c.step(tried)
	return tried
}

// Lookup only looks the call up, and words the answer as [Verdict] does or as "not found".
func (c *Call) Lookup(ctx context.Context, p saga.Provider) string {
	r, found, err := p.Lookup(ctx, drive.Attempt(&c.open, OrderID))
	if !found && err == nil {
		return "not found"
	}
	return Verdict(drive.Tried{Result: r, Err: err})
}

func (c *Call) step(e saga.Event) {
	_, _ = drive.Step(&c.rules, &struct{}{}, &c.open, OrderID, e, drive.Env{}) // these rules publish and reject nothing
}

// Verdict words the end of a try: "unknown", or "done" or "refused" with any code.
func Verdict(t drive.Tried) string {
	verdict := "done"
	switch {
	case t.Err != nil:
		return "unknown"
	case t.Result.Refused:
		verdict = "refused"
	}
	if t.Result.Code == "" {
		return verdict
	}
	return fmt.Sprintf("%s %s", verdict, t.Result.Code)
}
