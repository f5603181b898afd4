package subscriber

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/rondo-saga/rondo/outbox/internal/broker"
	"github.com/rondo-saga/rondo/outbox/internal/database"
)

// MaxUnacked is how many messages of one consumer a replica holds: two full
// batches, one committing and one filling. It holds fewer if they are large.
const MaxUnacked = 2 * database.MaxBatch

const (
	maxUnackedBytes = 8 << 20

	// Messages that wait for a lock have room of their own, so that others still come in.
	maxWaiting      = 4096
	maxWaitingBytes = 8 << 20
)

// skimFrom is how many exempt messages in a row suggest that many more follow, as in an import of stock.
const skimFrom = 200

// A feed takes one consumer's messages to the handler, as there is room, and their outcomes to acks.
type feed struct {
	Consumer
	handle Handler
	halt   func(error)
	pace   func() // each message waits for it

	exemptInARow int // how many of the latest messages took no room

	room, waitingRoom *semaphore.Weighted
	inHand            sync.WaitGroup
	acks              chan ack
}

func newFeed(ctx context.Context, c Consumer, handle Handler, halt func(error)) *feed {
	f := &feed{
		Consumer: c, handle: handle, halt: halt, pace: func() {},
		room: semaphore.NewWeighted(maxUnackedBytes), waitingRoom: semaphore.NewWeighted(maxWaitingBytes),
		acks: make(chan ack, 8*MaxUnacked),
	}
	if c.Room != nil {
		g := &gate{ask: c.Room, room: 1}
		f.pace = func() { g.pass(ctx) }
	}
	return f
}

// A Message has been pulled, and not yet acknowledged.
type Message struct {
	broker.Message

	pulled *nats.Msg
	feed   *feed
	room   *semaphore.Weighted // the one that it takes up
	weight int64
}

// SetAside says that the message will wait for long, so that another can take its
// place. Call it only while the message has no outcome.
func (m *Message) SetAside() {
	waitingRoom, weight := m.feed.waitingRoom, max(int64(len(m.Body)), maxWaitingBytes/maxWaiting)
	if m.room != waitingRoom && waitingRoom.TryAcquire(weight) {
		m.room.Release(m.weight)
		m.room, m.weight = waitingRoom, weight
	}
}

// InProgress restarts the broker's wait for the acknowledgement.
func (m *Message) InProgress() {
	_ = m.pulled.InProgress() // if this is lost, the message comes again and the inbox drops it
}

func (f *feed) deliver(pulled *nats.Msg, stream jetstream.Stream, consumerCreated time.Time) {
	place, err := pulled.Metadata()
	if err != nil {
		return // not from the stream: somebody published to our inbox
	}
	if slices.Contains(f.Exempt, pulled.Subject) {
		f.exemptInARow++
	} else {
		f.exemptInARow = 0
		f.pace()
	}
	m := &Message{
		Message: broker.Message{
			Subject: pulled.Subject, Header: pulled.Header, Body: pulled.Data,
			Stream: consumerCreated.UnixNano(),   // a new stream has new consumers
			Seq:    int64(place.Sequence.Stream), //nolint:gosec // no stream reaches 2^63
			Time:   place.Timestamp.UnixNano(),
		},
		pulled: pulled, feed: f, room: f.room,
		weight: min(max(int64(len(pulled.Data)), maxUnackedBytes/MaxUnacked), maxUnackedBytes),
	}
	_ = f.room.Acquire(context.Background(), m.weight) // fails only when its context ends

	await := f.handle(m)
	f.inHand.Go(func() {
		handled := await() == nil
		f.acks <- ack{handled: handled, reply: pulled.Reply, stream: stream, seq: place.Sequence.Stream, storedAt: m.Time}
		m.room.Release(m.weight)
	})
}
