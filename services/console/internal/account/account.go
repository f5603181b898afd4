// Package account keeps the console's users, their sessions and their attempts
// to sign in. All of it is in the database, so replicas agree.
package account

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/crypto/bcrypt"
	"golang.org/x/sync/semaphore"
)

// A Role says what a user may do.
type Role string

// A viewer may look, an operator may also act, and an admin may also manage users.
const (
	Viewer   Role = "viewer"
	Operator Role = "operator"
	Admin    Role = "admin"
)

// Roles has the lowest first.
var Roles = []Role{Viewer, Operator, Admin}

// Includes reports whether the role may do all that the other may.
func (r Role) Includes(other Role) bool { return slices.Index(Roles, r) >= slices.Index(Roles, other) }

// Why a user cannot be added or changed.
var (
	ErrBadName     = errors.New("a name must be 1 to 64 letters, digits and any of . _ @ + -")
	ErrBadPassword = fmt.Errorf("a password must have at least %d characters, and at most %d bytes", minPasswordLength, maxPasswordBytes)
	ErrBadRole     = errors.New("there is no such role")
	ErrNameTaken   = errors.New("there is a user of that name already")
	ErrNoUser      = errors.New("there is no user")
)

// FirstName is the name of the admin that [Accounts.AddFirst] adds.
const FirstName = "admin"

const (
	minPasswordLength = 12
	maxPasswordBytes  = 72 // bcrypt reads no further
	hashCost          = 11
)

// A User may sign in.
type User struct {
	Name string
	Role Role
	// External is set if an OpenID provider vouches for the user, who has no password then.
	External bool
}

// A database is a pool or a transaction.
type database interface {
	Begin(context.Context) (pgx.Tx, error)
	Exec(ctx context.Context, sql string, arguments ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, arguments ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, arguments ...any) pgx.Row
}

// Accounts is the users of one console.
type Accounts struct {
	db      database
	hashing *semaphore.Weighted // a flood of sign-ins gets one core, and no more
}

// New returns the accounts in the console's database. On a transaction, their changes commit with it.
func New(db database) *Accounts { return &Accounts{db: db, hashing: semaphore.NewWeighted(1)} }

var validName = regexp.MustCompile(`^[\pL\pM\pN._@+-]{1,64}$`)

func hash(password string) ([]byte, error) {
	if utf8.RuneCountInString(password) < minPasswordLength || len(password) > maxPasswordBytes {
		return nil, ErrBadPassword
	}
	return bcrypt.GenerateFromPassword([]byte(password), hashCost)
}

const insertUser = `INSERT INTO users (name, role, password_hash) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`

// Add adds a user whose name is new.
func (a *Accounts) Add(ctx context.Context, user User, password string) error {
	if !validName.MatchString(user.Name) {
		return ErrBadName
	}
	if !slices.Contains(Roles, user.Role) {
		return ErrBadRole
	}
	hashed, err := hash(password)
	if err != nil {
		return err
	}
	tag, err := a.db.Exec(ctx, insertUser, user.Name, user.Role, hashed)
	if err == nil && tag.RowsAffected() == 0 {
		return fmt.Errorf("%q: %w", user.Name, ErrNameTaken)
	}
	return err
}

// AddFirst adds an admin if there is no user, and writes its random password to a file.
func (a *Accounts) AddFirst(ctx context.Context, file string) error {
	return pgx.BeginFunc(ctx, a.db, func(tx pgx.Tx) error {
		var exists bool
		if err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM users)`).Scan(&exists); err != nil || exists {
			return err
		}
		password := rand.Text()
		hashed, err := hash(password)
		if err != nil {
			return err
		}
		// Of replicas that start together, one inserts the row and so writes the file.
		if tag, err := tx.Exec(ctx, insertUser, FirstName, Admin, hashed); err != nil || tag.RowsAffected() == 0 {
			return err
		}
		return os.WriteFile(file, []byte(password+"\n"), 0o600)
	})
}

// List returns the users by name.
func (a *Accounts) List(ctx context.Context) ([]User, error) {
	rows, _ := a.db.Query(ctx, `SELECT name, role, subject <> '' FROM users ORDER BY name`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[User])
}

// SetPassword also ends the user's sessions, and lifts a limit on attempts.
func (a *Accounts) SetPassword(ctx context.Context, name, password string) error {
	hashed, err := hash(password)
	if err != nil {
		return err
	}
	return a.changeLocal(ctx, `
		WITH forgiven AS (DELETE FROM sign_in_attempts WHERE name_hash = $3)
		UPDATE users SET password_hash = $2 WHERE name = $1`, name, hashed, digest(name))
}

// SetRole takes effect at the user's next request.
func (a *Accounts) SetRole(ctx context.Context, name string, role Role) error {
	if !slices.Contains(Roles, role) {
		return ErrBadRole
	}
	return a.changeLocal(ctx, `UPDATE users SET role = $2 WHERE name = $1`, name, role)
}

// Remove also ends the user's sessions. Their decisions stay in the audit log.
func (a *Accounts) Remove(ctx context.Context, name string) error {
	return a.change(ctx, `DELETE FROM users WHERE name = $1`, name)
}

// changeLocal leaves out those whose password and role are their provider's to decide.
func (a *Accounts) changeLocal(ctx context.Context, sql, name string, arguments ...any) error {
	err := a.change(ctx, sql+` AND subject = ''`, name, arguments...)
	if errors.Is(err, ErrNoUser) {
		return fmt.Errorf("%w who signs in with a password", err)
	}
	return err
}

func (a *Accounts) change(ctx context.Context, sql, name string, arguments ...any) error {
	tag, err := a.db.Exec(ctx, sql, append([]any{name}, arguments...)...)
	if err == nil && tag.RowsAffected() == 0 {
		return fmt.Errorf("%w %q", ErrNoUser, name)
	}
	return err
}
