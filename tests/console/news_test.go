package console

import (
	"net/http"
	"testing"

	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// This job needs a shop in which nothing has been ordered yet.
func missTheOrders(_ *testing.T, s *rig.Stack, b tab) {
	b.open(http.StatusOK, "/")
	b.see(s, "#news", "No jump in failures")
	s.Exec(rig.Console, `INSERT INTO tallies (minutes, at, name, reason, count) VALUES (1, date_trunc('minute', now()) - interval '30 minutes', 'OrderCreated', '', 100)`)
	b.see(s, "#news", "No order has arrived for 15 minutes, after 100 in two hours")
	s.Exec(rig.Console, `DELETE FROM tallies`)
}

func loseAMail(t *testing.T, s *rig.Stack, b tab) {
	b.must(s.Providers().SetMailMode(t.Context(), sandbox.MailRefuse))
	defer func() { b.must(s.Providers().SetMailMode(t.Context(), sandbox.MailAccept)) }()
	order := s.NewOrder()
	s.Place(order)
	s.AwaitCount(order.OrderID, "MailFailed", 2)
	b.open(http.StatusOK, "/")
	b.see(s, "#news", "mails could not be sent in the last 15 minutes")
	b.open(http.StatusOK, orderPage(order.OrderID))
	b.see(s, "#mails", "completed", "dispatched", "refused")
	b.look("mail-lost")
}
