package gateway

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/catalog"
	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/outbox"
)

// accessChange is what the commands that change a key or a webhook have in common.
type accessChange struct {
	operator.Signature
	gatewayDatabase
}

// changed names a key or a webhook for the audit log. A URL may hold a secret, so it has no place here.
type changed struct{ name, detail string }

// commit makes a change together with the event that takes it to the audit log. The gateway publishes that when it runs.
func (c accessChange) commit(ctx context.Context, verb operator.Verb, change func(pgx.Tx) (changed, error)) error {
	command, began := c.Command(), time.Now().UTC()
	return c.open(ctx, func(db *pgxpool.Pool) error {
		return pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
			what, err := change(tx)
			if err != nil {
				return err
			}
			e, err := outbox.NewEvent("/"+catalog.Namespace+"/"+catalog.Gateway.Name, "", events.AccessChanged{
				Change: string(verb), Name: what.name, Detail: what.detail, Operator: command.Operator, Note: command.Note,
			})
			if err != nil {
				return err
			}
			e.SetTime(began) // so a new webhook is not sent this, before its receiver can have the secret
			return outbox.Add(ctx, tx, e)
		})
	})
}
