package outbox_test

import (
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/rondo-saga/rondo/outbox/internal/relay"
)

func TestASweepDoesNotReadSentRowsAgainAndAgain(t *testing.T) {
	r := newRig(t)
	r.open()
	r.exec(`ALTER TABLE outbox_events SET (autovacuum_enabled = false)`)

	// A connection keeps its plans and reports its own reads, so the sweep gets just one.
	config := r.db.Config()
	config.MaxConns, config.MinConns = 1, 0
	db, err := pgxpool.NewWithConfig(t.Context(), config)
	r.must(err)
	defer db.Close()
	sweeper := relay.New(relay.Config{DB: db})
	var total int
	entriesReadBySweep := func() int {
		before := total
		_, err := sweeper.Claim(t.Context())
		r.must(err)
		_, err = db.Exec(t.Context(), `SELECT pg_stat_force_next_flush()`)
		r.must(err)
		r.must(db.QueryRow(t.Context(), `SELECT sum(idx_tup_read)::bigint FROM pg_stat_user_indexes WHERE relname = 'outbox_events'`).Scan(&total))
		return total - before
	}
	entriesReadBySweep() // its plan is made for an empty table

	const sent = 5000
	_, err = r.db.Exec(t.Context(), `INSERT INTO outbox_events SELECT gen_random_uuid(), 's', 'm', '', 0, now() FROM generate_series(1, $1)`, sent)
	r.must(err)
	r.exec(`UPDATE outbox_events SET epoch = 1`)
	if read := entriesReadBySweep(); read < sent {
		t.Fatalf("the first sweep read %d index entries, want the %d that the rows have left behind", read, sent)
	}
	r.await("a sweep that skips them", func() bool { return entriesReadBySweep() == 0 })
}
