// Package keys keeps the keys that callers of the gateway show.
package keys

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/rondo-saga/rondo/internal/terminal"
)

// A Role says what a key may do.
type Role string

// The roles.
const (
	Shop      Role = "shop"      // everything
	Warehouse Role = "warehouse" // sends stock, shipments and returns, and reads stock
	Viewer    Role = "viewer"    // reads everything
)

// FirstName is that of the key which [AddFirst] makes.
const FirstName = "dev"

const maxNameLength = 64

// A Key is all that is known of one. Its secret is not kept.
type Key struct {
	Name      string
	Role      Role
	CreatedAt time.Time
	RevokedAt *time.Time
}

// hashOf needs no salt and no slowness, since a key is random and too long to guess.
func hashOf(secret string) [sha256.Size]byte { return sha256.Sum256([]byte(secret)) }

// The prefix lets a scanner find a key that has leaked.
func newSecret() string { return "rondo_" + rand.Text() }

// Add makes a key, and returns its secret.
func Add(ctx context.Context, tx pgx.Tx, name string, role Role) (string, error) {
	secret := newSecret()
	return secret, add(ctx, tx, name, role, secret)
}

func add(ctx context.Context, tx pgx.Tx, name string, role Role, secret string) error {
	if strings.TrimSpace(name) == "" || utf8.RuneCountInString(name) > maxNameLength || terminal.Printable(name) != name {
		return fmt.Errorf("a key's name must have from 1 to %d printable characters", maxNameLength)
	}
	hash := hashOf(secret)
	tag, err := tx.Exec(ctx, `INSERT INTO keys (hash, name, role) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, hash[:], name, role)
	if err == nil && tag.RowsAffected() == 0 {
		return fmt.Errorf("there is a key named %q already", name)
	}
	return err
}

// AddFirst gives a gateway that has never had a key one for a shop, and writes its secret to a file.
func AddFirst(ctx context.Context, db *pgxpool.Pool, file string) error {
	known, err := List(ctx, db)
	if err != nil || len(known) > 0 {
		return err
	}
	secret := newSecret()
	if err := os.WriteFile(file, []byte(secret+"\n"), 0o600); err != nil {
		return err
	}
	return pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error { return add(ctx, tx, FirstName, Shop, secret) })
}

// List returns all keys, the revoked ones too.
func List(ctx context.Context, db *pgxpool.Pool) ([]Key, error) {
	rows, _ := db.Query(ctx, `SELECT name, role, created_at, revoked_at FROM keys ORDER BY name, created_at`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Key])
}

// Revoke ends a key. Every replica refuses it once [MaxAge] has passed.
func Revoke(ctx context.Context, tx pgx.Tx, name string) error {
	tag, err := tx.Exec(ctx, `UPDATE keys SET revoked_at = now() WHERE name = $1 AND revoked_at IS NULL`, name)
	if err == nil && tag.RowsAffected() == 0 {
		return fmt.Errorf("no key named %q is in use", name)
	}
	return err
}

// ErrUnknown is the error for a key that was never made, or has been revoked.
var ErrUnknown = errors.New("the key is not known")
