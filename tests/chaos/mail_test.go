package chaos

import (
	"context"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/mail"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/emersion/go-smtp"
)

// Each order's customer has a mailbox, which is named after the order.
const mailDomain = "@example.com"

// A mailServer counts every mail that it is given. The sandbox's keeps only the latest.
type mailServer struct {
	addr                string
	down, losingAnswers atomic.Bool

	mu    sync.Mutex
	mails map[string]received // by Message-ID
}

// received is all the copies of one mail.
type received struct {
	orderID, kind string
	answered      int // the copies to which the server has said yes
	unanswered    int
	lastAt        time.Time
}

func startMailServer(t *testing.T) *mailServer {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	m := &mailServer{addr: listener.Addr().String(), mails: map[string]received{}}
	server := smtp.NewServer(smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) {
		if m.down.Load() {
			return nil, &smtp.SMTPError{Code: 421, Message: "Come back later"}
		}
		return &mailSession{server: m, conn: conn.Conn()}, nil
	}))
	server.ErrorLog = quiet{}
	go func() { _ = server.Serve(listener) }() // until it is closed
	t.Cleanup(func() { _ = server.Close() })
	return m
}

// quiet keeps each connection of a killed replica out of the test's output.
type quiet struct{}

func (quiet) Printf(string, ...any) {}
func (quiet) Println(...any)        {}

func (m *mailServer) take(orderID, messageID string, answers bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.mails[messageID]
	r.kind, _, _ = strings.Cut(strings.TrimPrefix(messageID, "<"), ".")
	r.orderID, r.lastAt = orderID, time.Now()
	if answers {
		r.answered++
	} else {
		r.unanswered++
	}
	m.mails[messageID] = r
}

func (m *mailServer) all() map[string]received {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.mails)
}

func (m *mailServer) count() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.mails)
}

// switching is a fault that is in force while a flag is set.
func switching(name string, on *atomic.Bool) []target {
	return []target{{name: name, strike: func(_ context.Context, last func()) error {
		on.Store(true)
		last()
		on.Store(false)
		return nil
	}}}
}

type mailSession struct {
	server *mailServer
	conn   net.Conn
	to     string
}

func (*mailSession) Reset()                               {}
func (*mailSession) Logout() error                        { return nil }
func (*mailSession) Mail(string, *smtp.MailOptions) error { return nil }

func (s *mailSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.to = to
	return nil
}

func (s *mailSession) Data(r io.Reader) error {
	message, err := mail.ReadMessage(r)
	if err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, message.Body); err != nil {
		return err // a mail that breaks off has not been sent
	}
	answers := !s.server.losingAnswers.Load() || rand.IntN(4) > 0
	s.server.take(strings.TrimSuffix(s.to, mailDomain), message.Header.Get("Message-ID"), answers)
	if !answers {
		return s.conn.Close()
	}
	return nil
}
