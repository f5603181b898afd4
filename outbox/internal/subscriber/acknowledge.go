package subscriber

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo-saga/rondo/internal/retry"
)

// acknowledgeEvery is how long acks are gathered on a busy service, to share one look at the stream.
const acknowledgeEvery = 100 * time.Millisecond

// An ack is what the broker is to be told about one message.
type ack struct {
	handled bool // or else it is to come again
	reply   string

	// The message's place, in the stream that it was read from.
	stream   jetstream.Stream
	seq      uint64
	storedAt int64
}

// acknowledge passes acks on to the broker until their channel is closed. It waits out
// an outage until ctx ends. An ack that is lost costs a redelivery, which the inbox drops.
func (s *Subscriber) acknowledge(ctx context.Context, acks <-chan ack) {
	for first := range acks {
		gathered := []ack{first}
		for range len(acks) {
			gathered = append(gathered, <-acks)
		}
		for pause := retry.NewPause(s.Log, "waiting to acknowledge"); ; {
			err := s.sendAcks(context.WithoutCancel(ctx), gathered)
			if err == nil || !pause.Wait(ctx, err) {
				break
			}
		}
		_ = retry.Sleep(ctx, acknowledgeEvery)
	}
}

// sendAcks leaves out all those of a pull that has lost a message. The broker goes by the sequence
// alone, so in a new or restored stream they would acknowledge messages that nobody has handled.
// Asking about each message instead would hold up a drain for minutes, on a broker that is being filled again.
func (s *Subscriber) sendAcks(ctx context.Context, acks []ack) error {
	if !s.Stream.Conn.IsConnected() {
		return nats.ErrDisconnected
	}
	byPull := map[jetstream.Stream][]ack{}
	for _, a := range acks {
		byPull[a.stream] = append(byPull[a.stream], a)
	}
	for _, ofPull := range byPull {
		inPlace, err := areAllInPlace(ctx, ofPull)
		if err == nil && inPlace {
			err = s.publishAcks(ofPull)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Subscriber) publishAcks(acks []ack) error {
	for _, a := range acks {
		body := "+ACK"
		if !a.handled {
			body = `-NAK {"delay":1000000000}` // in nanoseconds
		}
		if err := s.Stream.Conn.Publish(a.reply, []byte(body)); err != nil {
			return err
		}
	}
	return nil
}

// areAllInPlace is for messages of one pull: if the oldest and the furthest are in place, all are.
func areAllInPlace(ctx context.Context, acks []ack) (bool, error) {
	oldest := slices.MinFunc(acks, func(a, b ack) int { return cmp.Compare(a.storedAt, b.storedAt) })
	furthest := slices.MaxFunc(acks, func(a, b ack) int { return cmp.Compare(a.seq, b.seq) })
	for _, a := range slices.Compact([]ack{oldest, furthest}) {
		if inPlace, err := isInPlace(ctx, a.stream, a.seq, a.storedAt); !inPlace {
			return false, err
		}
	}
	return true, nil
}

func isInPlace(ctx context.Context, stream jetstream.Stream, seq uint64, storedAt int64) (bool, error) {
	stored, err := stream.GetMsg(ctx, seq)
	refusal, refused := errors.AsType[*jetstream.APIError](err)
	switch {
	case errors.Is(err, jetstream.ErrMsgNotFound), refused && refusal.ErrorCode == jetstream.JSErrCodeStreamNotFound:
		return false, nil
	case errors.Is(err, nats.ErrBadHeaderMsg):
		return true, nil // its time cannot be read, and it must not go unacknowledged for ever
	}
	return err == nil && stored.Time.UnixNano() == storedAt, err
}
