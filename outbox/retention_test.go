package outbox_test

import (
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo-saga/rondo/outbox"
)

// brief makes a node prune ten times a second. Nothing in the inbox or the stream
// expires while a test runs, unless the test dates it back.
var brief = outbox.Retention{Stream: time.Hour, Outbox: time.Second, Inbox: 2 * time.Hour}

func (r *rig) startKeeping(keep outbox.Retention, h outbox.Handler) {
	r.Helper()
	config := r.config()
	config.Retention = keep
	node, err := outbox.Open(r.Context(), config)
	r.must(err)
	r.run(node, h)
}

func (r *rig) awaitNoRows(from string) {
	r.Helper()
	r.await("no rows in "+from, func() bool { return len(r.column(`SELECT '' FROM `+from+` LIMIT 1`)) == 0 })
}

// awaitPruning returns once a whole round of pruning has begun and ended.
func (r *rig) awaitPruning() {
	r.Helper()
	for range 2 {
		r.exec(`INSERT INTO outbox_inbox VALUES ('canary', '', now() - interval '10 years')`)
		r.awaitNoRows(`outbox_inbox WHERE key = 'canary'`)
	}
}

func (r *rig) changeStream(change func(*jetstream.StreamConfig)) {
	r.Helper()
	stream, err := r.js.Stream(r.Context(), "TOY")
	r.must(err)
	config := stream.CachedInfo().Config
	change(&config)
	_, err = r.js.UpdateStream(r.Context(), config)
	r.must(err)
}

func TestRetentionsMustAddUp(t *testing.T) {
	const day = 24 * time.Hour
	for keep, valid := range map[outbox.Retention]bool{
		{}:                                      true,
		{Inbox: 10 * day}:                       true,
		{Inbox: 10*day - 1}:                     false,
		{Stream: 11 * day}:                      true,
		{Stream: 12 * day}:                      false,
		{Outbox: 8 * day}:                       false,
		{Stream: time.Second, Outbox: 13 * day}: true,
		{Stream: time.Second - 1}:               false,
		{Outbox: -time.Hour}:                    false,
		{Inbox: -time.Hour}:                     false,
		{StreamBytes: -1}:                       false,
	} {
		if err := keep.Validate(); (err == nil) != valid {
			t.Errorf("%+v gave %v", keep, err)
		}
	}
}

func TestOnlyExpiredInboxRowsArePruned(t *testing.T) {
	r := newRig(t)
	r.startKeeping(brief, r.diary)
	r.send(note("old"), note("young"))
	r.exec(`
		UPDATE outbox_inbox SET received_at = now() - CASE
			WHEN position('old' IN key) = 1 THEN interval '121 minutes' ELSE interval '110 minutes' END;
		INSERT INTO outbox_inbox -- several batches of them
		SELECT int4send(n), '', now() - interval '3 hours' FROM generate_series(1, 2500) AS n`)
	r.awaitNoRows(`outbox_inbox WHERE received_at < now() - interval '2 hours'`)

	r.send(note("old"), note("young"))
	r.expectNotes("old", "young", "old")
}

// A ledger is a diary whose inputs are remembered for good, as stock inputs are.
type ledger struct{ *diary }

func (l ledger) Subjects() outbox.Subjects {
	subjects := l.diary.Subjects()
	subjects.Remembers = []string{writtenType}
	return subjects
}

func TestRememberedInputsAreNeverPruned(t *testing.T) {
	r := newRig(t)
	r.startKeeping(brief, ledger{r.diary})
	r.send(note("ten more"))
	r.exec(`UPDATE outbox_inbox SET received_at = received_at - interval '10 years'`)
	r.awaitPruning()
	r.send(note("ten more"))
	r.expectNotes("ten more")
}

func TestTheInboxOutlivesAStreamThatIsKeptLonger(t *testing.T) {
	r := newRig(t)
	r.startKeeping(brief, r.diary)
	r.send(note("once"))
	r.changeStream(func(c *jetstream.StreamConfig) { c.MaxAge = 48 * time.Hour })
	r.awaitPruning()
	r.exec(`UPDATE outbox_inbox SET received_at = now() - interval '47 hours'`)
	r.awaitPruning()
	r.send(note("once"))
	r.expectNotes("once")
}

func TestOnlyLongClosedDeadLettersArePruned(t *testing.T) {
	r := newRig(t)
	r.startKeeping(brief, r.diary)
	r.send(raw(writtenType, "open", `1`), raw(writtenType, "closed lately", `2`), raw(writtenType, "closed long ago", `3`))
	for _, id := range r.column(`SELECT id FROM outbox_dead_letters WHERE position('closed' IN body) > 0`) {
		r.ask(request("toy.event.console.DiscardRequested", id))
	}
	r.exec(`
		UPDATE outbox_dead_letters SET created_at = created_at - interval '10 years';
		UPDATE outbox_dead_letters SET closed_at = closed_at - interval '3 hours' WHERE position('long ago' IN body) > 0`)
	r.awaitPruning()
	r.expect(`SELECT convert_from(body, 'UTF8')::json->>'id' FROM outbox_dead_letters ORDER BY stream_seq`, "open", "closed lately")
}

func TestASentEventIsKeptForItsRetention(t *testing.T) {
	r := newRig(t)
	keep := brief
	keep.Outbox = 2 * time.Second
	r.startKeeping(keep, r.diary)
	r.commit("sent")
	r.expectNoted("sent")
	// An id tells its row's age: this one's is far in the future, and the other's far in the past.
	r.exec(`
		INSERT INTO outbox_events (id, subject, msg_id, body, epoch, due_at)
		SELECT id::uuid, name, name, '', (SELECT epoch FROM outbox_marker), now() + due FROM (VALUES
			('7fffffff-0000-7000-8000-000000000000', 'young', interval '-1 hour'),
			('00000001-0000-7000-8000-000000000000', 'old, but sent lately', interval '1 hour'),
			('00000002-0000-7000-8000-000000000000', 'old', interval '-1 hour')) AS v (id, name, due)`)
	r.awaitNoRows(`outbox_events WHERE subject IN ('old', '` + notedType + `')`)
	r.expect(`SELECT subject FROM outbox_events ORDER BY id`, "old, but sent lately", "young")
}

func TestAFullStreamPushesBackAndNothingIsPruned(t *testing.T) {
	r := newRig(t)
	keep := brief
	keep.StreamBytes = 4 << 10
	r.startKeeping(keep, r.diary)
	var full error
	for i := 0; i < 1000 && full == nil; i++ {
		_, full = r.js.Publish(r.Context(), "toy.event.other.Filler", make([]byte, 50))
	}
	if _, refused := errors.AsType[*jetstream.APIError](full); !refused {
		t.Fatalf("publishing to a full stream gave %v", full)
	}

	r.must(r.add("waiting").Commit(r.Context()))
	// An id tells its age. Each try of the relay moves due_at on, so that is dated back repeatedly.
	r.exec(`UPDATE outbox_events SET id = '00000001-0000-7000-8000-000000000000'`)
	for range 3 {
		r.exec(`UPDATE outbox_events SET due_at = now() - interval '1 year'`)
		r.awaitPruning()
	}
	r.expect(`SELECT subject FROM outbox_events WHERE epoch = 0`, notedType)

	r.changeStream(func(c *jetstream.StreamConfig) { c.MaxBytes = -1 })
	r.expectNoted("waiting") // which also reads the stream from its first message
}
