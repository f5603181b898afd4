package console_test

import (
	"strings"
	"testing"

	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/services/console/internal/account"
	"github.com/rondo-saga/rondo/services/console/internal/store"
)

func TestNoUserChangesUnlessTheLogSaysSo(t *testing.T) {
	t.Parallel()
	b := start(t, 1, 7*day)
	_, err := b.db.Exec(t.Context(), `ALTER TABLE action_items ADD CHECK (false) NOT VALID`)
	must(t, err)
	const users = `SELECT array_agg(u ORDER BY name) FROM users u`
	before := b.text(users)
	for verb, name := range map[operator.Verb]string{
		store.AddUser: "newcomer", store.SetRole: account.FirstName, store.SetPassword: account.FirstName, store.RemoveUser: account.FirstName,
	} {
		entry := store.Entry{Decision: operator.Decision{Verb: verb, Operator: "ops"}, Target: name, What: string(account.Viewer)}
		err := store.ChangeUser(t.Context(), b.db, entry, "correct horse battery")
		if err == nil || !strings.Contains(err.Error(), "action_items") || b.text(users) != before {
			t.Fatalf("%s gave %v, and left the users as %s", verb, err, b.text(users))
		}
	}
}
