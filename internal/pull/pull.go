// Package pull reads a JetStream pull consumer.
//
// The client library's own readers take any empty message with a Status header
// for a word from the broker. Anyone can publish such a message, which would then
// never be handled or acknowledged. Here the two are told apart by the reply
// subject, which only the broker sets: a stored message has one, and a status has none.
package pull

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// One request asks for this much, and the next goes out when it has been read.
	maxMessages = 256
	maxBytes    = 4 << 20
	// maxSkimmed takes the place of maxMessages while a Reader is skimming.
	maxSkimmed = 2048

	// expiry is how long the broker keeps a request. One that it has not ended by lostAfter is made again.
	expiry    = 2 * time.Second
	lostAfter = 2 * expiry
)

// ErrConnectionLost ends a Reader. The broker that comes back may hold another
// stream, and a Reader's messages are all from one.
var ErrConnectionLost = errors.New("the connection to the broker was lost")

// A Reader yields a consumer's messages in the order of their delivery. It is for one goroutine.
type Reader struct {
	// Skimming makes the next requests ask for more messages. Set it while each takes next to no time:
	// on a busy machine, the wait for the broker between requests would take longer than the reading.
	Skimming bool

	conn       *nats.Conn
	reconnects uint64 // of conn, when the Reader was opened
	lost       chan nats.Status

	subject  string // where requests go
	inbox    string
	sub      *nats.Subscription
	received chan *nats.Msg

	requests int
	open     request
	// oversized says that the next message alone is larger than maxBytes.
	oversized bool
}

// A request is the one that the broker is serving. It has ended if nothing is left of it.
type request struct {
	reply                   string
	asked                   int // messages
	messagesLeft, bytesLeft int
	lostAt                  time.Time
}

// Open returns a Reader for a consumer that exists. Nothing is pulled before the first [Reader.Next].
func Open(conn *nats.Conn, stream, consumer string) (*Reader, error) {
	r := &Reader{
		conn: conn, reconnects: conn.Stats().Reconnects,
		subject: "$JS.API.CONSUMER.MSG.NEXT." + stream + "." + consumer, inbox: conn.NewInbox(),
		received: make(chan *nats.Msg, 4*maxSkimmed), // with room for requests that only seemed lost
	}
	var err error
	if r.sub, err = conn.ChanSubscribe(r.inbox+".*", r.received); err != nil {
		return nil, err
	}
	r.lost = conn.StatusChanged(nats.RECONNECTING, nats.CLOSED)
	return r, nil
}

// Next waits for a message. After an error other than that of ctx, close the Reader.
func (r *Reader) Next(ctx context.Context) (*nats.Msg, error) {
	for ctx.Err() == nil {
		if r.open.messagesLeft <= 0 || r.open.bytesLeft <= 0 {
			if err := r.request(); err != nil {
				return nil, err
			}
		}
		m, err := r.receive(ctx)
		switch {
		case err != nil:
			return nil, err
		case m == nil:
			r.open = request{}
		case isStored(m):
			r.open.messagesLeft--
			r.open.bytesLeft -= m.Size()
			return m, nil
		case m.Subject == r.open.reply:
			if err := r.endRequest(m); err != nil {
				return nil, err
			}
		}
	}
	return nil, ctx.Err()
}

// Close stops pulling, and returns the messages that were delivered and not yet read.
func (r *Reader) Close() (unread []*nats.Msg) {
	r.conn.RemoveStatusListener(r.lost)
	if r.conn.IsConnected() && r.sub.Drain() == nil {
		_ = r.conn.FlushTimeout(time.Second) // what comes later is delivered again
	}
	_ = r.sub.Unsubscribe() // the drain may have done so
	for len(r.received) > 0 {
		if m := <-r.received; isStored(m) {
			unread = append(unread, m)
		}
	}
	return unread
}

func isStored(m *nats.Msg) bool { return strings.HasPrefix(m.Reply, "$JS.ACK.") }

func (r *Reader) request() error {
	if !r.conn.IsConnected() || r.conn.Stats().Reconnects != r.reconnects {
		return ErrConnectionLost
	}
	batch := maxMessages
	if r.Skimming {
		batch = maxSkimmed
	}
	r.requests++
	r.open = request{
		reply: fmt.Sprintf("%s.%d", r.inbox, r.requests), asked: batch,
		messagesLeft: batch, bytesLeft: maxBytes, lostAt: time.Now().Add(lostAfter),
	}
	body := fmt.Appendf(nil, `{"expires":%d,"batch":%d,"max_bytes":%d}`, expiry, batch, maxBytes)
	if r.oversized {
		r.oversized, r.open.messagesLeft = false, 1
		body = fmt.Appendf(nil, `{"expires":%d,"batch":1}`, expiry)
	}
	return r.conn.PublishRequest(r.subject, r.open.reply, body)
}

// receive returns nil if the open request seems lost.
func (r *Reader) receive(ctx context.Context) (*nats.Msg, error) {
	if len(r.received) > 0 {
		return <-r.received, nil // however long the caller took over the last one
	}
	select {
	case m := <-r.received:
		return m, nil
	case <-time.After(time.Until(r.open.lostAt)):
		return nil, nil
	case <-r.lost:
		return nil, ErrConnectionLost
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// endRequest takes the status with which the broker ends a request. It fails if asking again is in vain.
func (r *Reader) endRequest(status *nats.Msg) error {
	const timedOut = "408"
	code, description := status.Header.Get("Status"), status.Header.Get("Description")
	switch {
	case description == "Message Size Exceeds MaxBytes":
		r.oversized = r.open.messagesLeft == r.open.asked
	case code != timedOut && description != "Batch Completed" && description != "Leadership Change":
		return fmt.Errorf("the broker refused a pull: %s %s", code, description)
	}
	r.open = request{}
	return nil
}
