package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/rondo-saga/rondo/services/console/internal/account"
)

// ChangeUser does what the entry says to the user who is its target, and commits the two together.
// The entry's What is the role, for a verb that takes one.
func ChangeUser(ctx context.Context, db *pgxpool.Pool, e Entry, password string) error {
	return pgx.BeginFunc(ctx, db, func(tx pgx.Tx) (err error) {
		accounts, role := account.New(tx), account.Role(e.What)
		switch e.Verb {
		case AddUser:
			err = accounts.Add(ctx, account.User{Name: e.Target, Role: role}, password)
		case SetRole:
			err = accounts.SetRole(ctx, e.Target, role)
		case SetPassword:
			err = accounts.SetPassword(ctx, e.Target, password)
		case RemoveUser:
			err = accounts.Remove(ctx, e.Target)
		default:
			err = fmt.Errorf("%q is no change to a user", e.Verb)
		}
		if err == nil {
			_, err = e.log(ctx, tx, "", "")
		}
		return err
	})
}

// ChangeUser is [ChangeUser] on the store's database.
func (s *Store) ChangeUser(ctx context.Context, e Entry, password string) error {
	return ChangeUser(ctx, s.db, e, password)
}
