package console

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"text/tabwriter"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/rondo-saga/rondo/internal/catalog"
	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/internal/secrets"
	"github.com/rondo-saga/rondo/internal/settings"
	"github.com/rondo-saga/rondo/internal/terminal"
	"github.com/rondo-saga/rondo/services/console/internal/account"
	"github.com/rondo-saga/rondo/services/console/internal/store"
	"github.com/rondo-saga/rondo/services/internal/wire"
)

type usersCommand struct {
	List          usersList          `cmd:"" default:"withargs" help:"List the users and their roles."`
	Add           usersAdd           `cmd:"" help:"Add a user."`
	Password      usersPassword      `cmd:"" help:"Give a user a new password, and sign them out."`
	Role          usersRole          `cmd:"" help:"Change a user's role."`
	Remove        usersRemove        `cmd:"" help:"Remove a user, and sign them out."`
	FirstPassword usersFirstPassword `cmd:"" help:"Print the password that the console made for its first user."`
}

func (usersCommand) Help() string {
	return `A viewer may look, an operator may also act, and an admin may also manage users in the console. Unless it is given a file, the command makes a random password and prints it.

Examples:

  rondo users add night-shift --role operator
  rondo users add support --password-file - < password.txt
  rondo users role night-shift viewer`
}

type consoleDatabase struct {
	DatabaseURL settings.DatabaseURL `name:"database-url" placeholder:"URL" help:"The console's database. Required."`
	settings.DatabaseSecrets
}

func (d consoleDatabase) open(ctx context.Context, use func(*pgxpool.Pool) error) error {
	return wire.WithDatabase(ctx, catalog.Console.Name, d.DatabaseURL, d.DatabasePassword, use)
}

type passwordSource struct {
	PasswordFile string `env:"-" placeholder:"FILE" help:"Read the password from this file, or from standard input if it is -."`
}

// use hands over the password. One that it has made is printed once it is in force.
func (s passwordSource) use(term terminal.Streams, set func(password string) error) error {
	var content []byte
	var err error
	switch s.PasswordFile {
	case "":
		password := rand.Text()
		if err := set(password); err != nil {
			return err
		}
		_, err = fmt.Fprintln(term.Out, password)
		return err
	case "-":
		if terminal.Interactive(term.In) {
			return errors.New("a terminal would show the password: pipe it in, or name a file")
		}
		content, err = io.ReadAll(io.LimitReader(term.In, 1<<10))
	default:
		content, err = os.ReadFile(s.PasswordFile)
	}
	if err != nil {
		return fmt.Errorf("--password-file: %w", err)
	}
	return set(secrets.Text(content))
}

// A userChange is what the commands that change a user have in common.
type userChange struct {
	Name string `arg:"" help:"The user's name."`
	operator.Signature
	consoleDatabase
}

func (c userChange) apply(ctx context.Context, verb operator.Verb, role account.Role, password string) error {
	command := c.Command()
	entry := store.Entry{
		Decision: operator.Decision{Verb: verb, Operator: command.Operator, Note: command.Note},
		Source:   operator.CommandSource, Target: c.Name, What: string(role),
	}
	return c.open(ctx, func(db *pgxpool.Pool) error { return store.ChangeUser(ctx, db, entry, password) })
}

type usersList struct{ consoleDatabase }

func (c *usersList) Run(ctx context.Context, term terminal.Streams) error {
	return c.open(ctx, func(db *pgxpool.Pool) error {
		users, err := account.New(db).List(ctx)
		if err == nil && len(users) == 0 {
			fmt.Fprintln(term.Err, "No users.")
		}
		table := tabwriter.NewWriter(term.Out, 0, 0, 2, ' ', 0)
		for _, user := range users {
			fmt.Fprintf(table, "%s\t%s\n", terminal.Printable(user.Name), user.Role)
		}
		return errors.Join(err, table.Flush())
	})
}

type usersAdd struct {
	userChange
	Role account.Role `env:"-" enum:"viewer,operator,admin" default:"viewer" help:"What the user may do: viewer, operator or admin."`
	passwordSource
}

func (c *usersAdd) Run(ctx context.Context, term terminal.Streams) error {
	return c.use(term, func(password string) error { return c.apply(ctx, store.AddUser, c.Role, password) })
}

type usersPassword struct {
	userChange
	passwordSource
}

func (c *usersPassword) Run(ctx context.Context, term terminal.Streams) error {
	return c.use(term, func(password string) error { return c.apply(ctx, store.SetPassword, "", password) })
}

type usersRole struct {
	userChange
	Role account.Role `arg:"" enum:"viewer,operator,admin" help:"The new role: viewer, operator or admin."`
}

func (c *usersRole) Run(ctx context.Context) error {
	return c.apply(ctx, store.SetRole, c.Role, "")
}

type usersRemove struct{ userChange }

func (c *usersRemove) Run(ctx context.Context) error {
	return c.apply(ctx, store.RemoveUser, "", "")
}

// usersFirstPassword is for a container, which has no cat.
type usersFirstPassword struct{ firstUserFlags }

func (c *usersFirstPassword) Run(term terminal.Streams) error {
	password, err := os.ReadFile(c.FirstPasswordFile)
	if err != nil {
		return fmt.Errorf("--first-password-file (RONDO_FIRST_PASSWORD_FILE): %w", err)
	}
	_, err = term.Out.Write(password)
	return err
}
