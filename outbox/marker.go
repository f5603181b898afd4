package outbox

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go/jetstream"
)

// The database is the truth, and the stream can be rebuilt from it. A row is
// marked with the epoch in which the broker stored it, and the marker names the
// last of that epoch's events in the stream. A broker loses messages from the
// end, so while that one is in its place, all are. Once it is not, a new epoch
// begins, and every row of an earlier one is sent again under its old id.
type marker struct {
	epoch         int
	streamCreated int64
	// The event's place. Its time is kept too, since a restored stream uses the same sequences again.
	seq      uint64
	storedAt int64
}

// An ack is the broker's word that it has stored a row.
type ack struct {
	id    [16]byte
	msgID string
	seq   uint64
}

var (
	errStaleAcks = errors.New("the stream has lost events that it had just acknowledged")
	errNoQuorum  = errors.New("the stream's leader is out of touch with its replicas")
)

// checkMarker returns a marker that holds, and begins a new epoch if it must.
func (n *Node) checkMarker(ctx context.Context, stream jetstream.Stream) (marker, error) {
	for {
		var m marker
		err := n.cfg.DB.QueryRow(ctx, `SELECT epoch, stream_created, seq, stored_at FROM outbox_marker`).
			Scan(&m.epoch, &m.streamCreated, &m.seq, &m.storedAt)
		if err != nil {
			return m, err
		}
		if holds, err := m.holds(ctx, stream); holds || err != nil {
			return m, err
		}
		// A new epoch sends the whole outbox again, so the word of a deposed leader is not enough.
		if stream, err = n.ensureStream(ctx); err != nil {
			return m, err
		}
		if !isAuthoritative(stream.CachedInfo()) {
			return m, errNoQuorum
		}
		if holds, err := m.holds(ctx, stream); holds || err != nil {
			return m, err
		}
		tag, err := n.cfg.DB.Exec(ctx, `UPDATE outbox_marker SET epoch = epoch + 1, seq = 0 WHERE epoch = $1`, m.epoch)
		if err != nil {
			return m, err
		}
		if tag.RowsAffected() > 0 {
			n.metrics.streamLosses.Inc()
			n.log.Warn("the stream has lost events; publishing the outbox again")
			n.relay.wakeUp()
		}
	}
}

func (m marker) holds(ctx context.Context, stream jetstream.Stream) (bool, error) {
	switch info := stream.CachedInfo(); {
	case m.seq == 0: // nothing has been sent in this epoch
		return true, nil
	case m.seq < info.State.FirstSeq:
		// It has merely expired, unless this is another stream. That is asked only here:
		// a cluster's nodes agree on a message's time, but need not on the stream's.
		return m.streamCreated == info.Created.UnixNano(), nil
	}
	stored, err := stream.GetMsg(ctx, m.seq)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return false, nil
	}
	return err == nil && stored.Time.UnixNano() == m.storedAt, err
}

// The marker moves by compare-and-set, and the rows are marked only if it does.
const markSent = `
	WITH moved AS (
		UPDATE outbox_marker SET stream_created = $3, seq = $4, stored_at = $5
		WHERE epoch = $1 AND seq = $2 RETURNING epoch
	), marked AS (
		UPDATE outbox_events SET epoch = moved.epoch FROM moved
		WHERE id = ANY(ARRAY(SELECT id FROM outbox_events WHERE id = ANY($6::uuid[]) FOR UPDATE SKIP LOCKED))
	)
	SELECT count(*) > 0 FROM moved`

// markSent marks rows whose acks came close together, over one connection.
func (n *Node) markSent(ctx context.Context, acks []ack) error {
	stream, err := n.ensureStream(ctx)
	if err != nil {
		return err
	}
	newest, err := witness(ctx, stream, acks)
	if err != nil {
		return err
	}
	ids := make([][16]byte, len(acks))
	for i, a := range acks {
		ids[i] = a.id
	}
	for moved := false; !moved; {
		// Checked first, or one publish after a rollback would hide the loss.
		old, err := n.checkMarker(ctx, stream)
		if err != nil {
			return err
		}
		next := newest
		if old.seq > next.seq {
			next = old
		}
		var batch pgx.Batch
		batch.Queue(configureTx)
		batch.Queue(markSent, old.epoch, old.seq, next.streamCreated, next.seq, next.storedAt, ids).
			QueryRow(func(row pgx.Row) error { return row.Scan(&moved) })
		if err := n.cfg.DB.SendBatch(ctx, &batch).Close(); err != nil {
			return err
		}
	}
	return nil
}

// witness reads back the first and the furthest of the acks, and returns the
// place of the furthest. An ack from a stream that has since been replaced must
// not mark its row as sent in the new one.
func witness(ctx context.Context, stream jetstream.Stream, acks []ack) (marker, error) {
	furthest := slices.MaxFunc(acks, func(a, b ack) int { return cmp.Compare(a.seq, b.seq) })
	m := marker{streamCreated: stream.CachedInfo().Created.UnixNano(), seq: furthest.seq}
	for _, a := range slices.Compact([]ack{acks[0], furthest}) {
		if a.seq < stream.CachedInfo().State.FirstSeq {
			continue
		}
		stored, err := stream.GetMsg(ctx, a.seq)
		if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && stored.Header.Get(jetstream.MsgIDHeader) != a.msgID {
			return m, errStaleAcks
		}
		if err != nil {
			return m, err
		}
		m.storedAt = stored.Time.UnixNano()
	}
	return m, nil
}
