package gateway

import (
	"context"
	"errors"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/internal/retry"
	"github.com/rondo-saga/rondo/internal/terminal"
	"github.com/rondo-saga/rondo/services/gateway/internal/keys"
)

type keysCommand struct {
	List   keysList   `cmd:"" default:"withargs" help:"List the keys' names and roles."`
	Add    keysAdd    `cmd:"" help:"Add a key, and print it. It cannot be shown again."`
	Revoke keysRevoke `cmd:"" aliases:"remove" help:"Make every replica refuse a key."`
}

func (keysCommand) Help() string {
	return `A shop may do everything, and a viewer may read everything. A warehouse may send stock, shipments and returns, and read stock.

Examples:

  rondo keys add storefront
  rondo keys add osaka --role warehouse
  rondo keys revoke osaka`
}

type keysList struct{ gatewayDatabase }

func (c *keysList) Run(ctx context.Context, term terminal.Streams) error {
	return c.open(ctx, func(db *pgxpool.Pool) error {
		all, err := keys.List(ctx, db)
		if err == nil && len(all) == 0 {
			fmt.Fprintln(term.Err, "No keys.")
		}
		table := tabwriter.NewWriter(term.Out, 0, 0, 2, ' ', 0)
		for _, key := range all {
			life := "added " + key.CreatedAt.Format(time.RFC3339)
			if key.RevokedAt != nil {
				life += ", revoked " + key.RevokedAt.Format(time.RFC3339)
			}
			fmt.Fprintf(table, "%s\t%s\t%s\n", terminal.Printable(key.Name), key.Role, life)
		}
		return errors.Join(err, table.Flush())
	})
}

type keyName struct {
	Name string `arg:"" help:"The key's name, which the audit log shows."`
	accessChange
}

type keysAdd struct {
	keyName
	Role keys.Role `env:"-" enum:"shop,warehouse,viewer" default:"shop" help:"What the key may do: shop, warehouse or viewer."`
}

func (c *keysAdd) Run(ctx context.Context, term terminal.Streams) error {
	var secret string
	err := c.commit(ctx, operator.AddKey, func(tx pgx.Tx) (_ changed, err error) {
		secret, err = keys.Add(ctx, tx, c.Name, c.Role)
		return changed{c.Name, string(c.Role)}, err
	})
	if err == nil {
		_, err = fmt.Fprintln(term.Out, secret)
	}
	return err
}

type keysRevoke struct{ keyName }

// Run returns only when no replica takes the key any more.
func (c *keysRevoke) Run(ctx context.Context) error {
	err := c.commit(ctx, operator.RevokeKey, func(tx pgx.Tx) (changed, error) { return changed{name: c.Name}, keys.Revoke(ctx, tx, c.Name) })
	if err != nil {
		return err
	}
	return retry.Sleep(ctx, keys.MaxAge)
}
