-- +goose Up

-- Events that were committed together with the state that they report.
CREATE TABLE outbox_events (
    id      uuid PRIMARY KEY, -- UUIDv7, so it sorts by age
    subject text NOT NULL,
    msg_id  text NOT NULL,
    body    bytea NOT NULL,
    sent    boolean NOT NULL DEFAULT false,
    due_at  timestamptz NOT NULL -- until then the relay leaves it to whoever is sending it
);
CREATE INDEX outbox_events_unsent ON outbox_events (id) WHERE NOT sent;

-- Events that have taken effect.
CREATE TABLE outbox_inbox (
    key         bytea PRIMARY KEY, -- from source and id
    digest      bytea NOT NULL,    -- from type and data
    received_at timestamptz NOT NULL DEFAULT now()
);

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
