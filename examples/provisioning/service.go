package main

import (
	"context"
	"embed"
	"errors"
	"time"

	"github.com/rondo-saga/rondo/outbox"
	"github.com/rondo-saga/rondo/saga"
)

//go:embed migrations/*.sql
var migrations embed.FS

var accounts = saga.NewTable[account]("accounts", "name")

// serve runs the saga until ctx ends.
func serve(ctx context.Context, node *outbox.Node, v *vendor) error {
	return saga.Run(ctx, node, saga.Participant[book]{
		Rules: rules, Decode: saga.Decoder(heard...), Store: accounts, Migrations: migrations,
		Provider: provider{v}, Limits: saga.Limits{Backoff: 100 * time.Millisecond},
	})
}

// provider puts the vendor's answers in the saga's terms: done, refused or unknown.
type provider struct{ vendor *vendor }

func (p provider) Do(_ context.Context, a saga.Attempt) (saga.Result, error) {
	if a.Call == enable {
		return resultOf(p.vendor.Enable(a.IdempotencyKey(), a.Key))
	}
	var id string
	if err := a.Decode(&id); err != nil {
		return saga.Result{}, err
	}
	return resultOf(p.vendor.Disable(a.IdempotencyKey(), id))
}

func (p provider) Lookup(_ context.Context, a saga.Attempt) (saga.Result, bool, error) {
	w, found := p.vendor.Find(a.Key)
	r, err := resultOf(w, nil)
	return r, found && (a.Call == enable || !w.Enabled), err
}

func resultOf(w workspace, err error) (saga.Result, error) {
	if refusal, ok := errors.AsType[*refusalError](err); ok {
		return saga.Result{Refused: true, Code: refusal.Code, Message: refusal.Message}, nil
	}
	return saga.Result{Ref: w.ID, Detail: w.Region}, err
}
