-- +goose Up

-- Events that were committed together with the state that they report.
CREATE TABLE outbox_events (
    id      uuid PRIMARY KEY, -- UUIDv7, so it sorts by age
    subject text NOT NULL,
    msg_id  text NOT NULL,
    body    bytea NOT NULL,
    epoch   integer NOT NULL DEFAULT 0, -- in which the broker stored it; 0 until it has
    due_at  timestamptz NOT NULL -- until then the relay leaves it to whoever is sending it
) WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX outbox_events_epoch ON outbox_events (epoch, id);

-- The place in the stream of the last event that was sent in this epoch. It has one row.
CREATE TABLE outbox_marker (
    epoch          integer NOT NULL,
    stream_created bigint NOT NULL, -- nanoseconds
    seq            bigint NOT NULL,
    stored_at      bigint NOT NULL  -- nanoseconds
);
INSERT INTO outbox_marker VALUES (1, 0, 0, 0);

-- Events that have taken effect.
CREATE TABLE outbox_inbox (
    key         bytea PRIMARY KEY, -- from source and id
    digest      bytea NOT NULL,    -- from type and data
    received_at timestamptz        -- NULL keeps the row for good
);
CREATE INDEX outbox_inbox_age ON outbox_inbox (received_at) WHERE received_at IS NOT NULL;

-- Messages that could not take effect, exactly as they came.
CREATE TABLE outbox_dead_letters (
    id          text COLLATE "C" PRIMARY KEY, -- UUIDv7, so it sorts by age
    subject     text NOT NULL,
    header      bytea NOT NULL,
    body        bytea NOT NULL,
    error       text NOT NULL,
    stream_seq  bigint NOT NULL,
    stream_time bigint NOT NULL, -- nanoseconds; a new stream uses the same sequences again
    created_at  timestamptz NOT NULL DEFAULT now(),
    decision    text NOT NULL DEFAULT '', -- replayed or discarded, once it is closed
    operator    text NOT NULL DEFAULT '',
    closed_at   timestamptz,
    UNIQUE (stream_seq, stream_time)
);
CREATE INDEX outbox_dead_letters_open ON outbox_dead_letters (id) WHERE closed_at IS NULL;
CREATE INDEX outbox_dead_letters_closed ON outbox_dead_letters (closed_at) WHERE closed_at IS NOT NULL;

-- What it takes to notice that this database has come back from a backup, and to catch up. It has one row.
CREATE TABLE outbox_restore (
    home           oid NOT NULL, -- of this table, which has another once it is loaded from a dump
    pruned_to      uuid NOT NULL DEFAULT '00000000-0000-0000-0000-000000000000', -- the newest event that has left the outbox
    stream_created bigint NOT NULL DEFAULT 0, -- nanoseconds
    read_to        bigint NOT NULL DEFAULT 0, -- every message up to this sequence has been dealt with
    phase          text NOT NULL DEFAULT '' CHECK (phase IN ('', 'recall', 'replay')),
    gap_accepted   boolean NOT NULL DEFAULT false -- an operator's word to go on with a stream that begins too late
);
INSERT INTO outbox_restore VALUES ('outbox_restore'::regclass);

-- An event that was deleted, by anyone, must not pass for one that the database has never had.
-- +goose StatementBegin
CREATE FUNCTION outbox_note_pruned() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    UPDATE outbox_restore SET pruned_to = newest.id
    FROM (SELECT id FROM pruned ORDER BY id DESC LIMIT 1) AS newest WHERE newest.id > pruned_to;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER outbox_note_pruned AFTER DELETE ON outbox_events
    REFERENCING OLD TABLE AS pruned FOR EACH STATEMENT EXECUTE FUNCTION outbox_note_pruned();

-- Events that are back in the outbox, and that the handler has yet to recall.
CREATE TABLE outbox_recalled (id uuid PRIMARY KEY);

-- Recalled events, until the replay meets the messages that caused them.
CREATE TABLE outbox_answers (
    id        uuid PRIMARY KEY,
    cause_id  text NOT NULL,
    key       text NOT NULL,
    letter_id text UNIQUE, -- if the message became a dead letter, which the rest describes
    subject   text NOT NULL DEFAULT '',
    error     text NOT NULL DEFAULT '',
    decision  text NOT NULL DEFAULT '',
    operator  text NOT NULL DEFAULT ''
);
CREATE INDEX outbox_answers_cause ON outbox_answers USING hash (cause_id);
