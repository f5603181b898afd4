-- +goose Up

-- One row an order: all that the lists show, filter and sort by.
CREATE TABLE orders (
    order_id    text COLLATE "C" PRIMARY KEY,
    seen        bigint NOT NULL, -- a bit for each kind of event
    placed_at   timestamptz NOT NULL,
    placed_rank bigint NOT NULL,
    progress_at timestamptz,
    stage       text NOT NULL,
    cause       text NOT NULL,
    cause_rank  bigint NOT NULL,
    cause_at    timestamptz,
    hold_until  timestamptz,
    total       bigint NOT NULL,
    currency    text NOT NULL,
    skus        jsonb,
    refs        jsonb,
    customer    text NOT NULL,
    email       text NOT NULL,
    names       jsonb,
    personal    boolean NOT NULL,
    status      text NOT NULL CHECK (status IN ('', 'pending', 'completed', 'cancelling', 'cancelled', 'rejected')),
    reason      text NOT NULL,
    failed_step text NOT NULL,
    idle_from   timestamptz -- NULL once nothing more is to happen
) WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX orders_placed ON orders (placed_at, order_id);
CREATE INDEX orders_status ON orders (status, placed_at, order_id) WHERE status <> 'completed';
CREATE INDEX orders_failed ON orders (failed_step, placed_at, order_id) INCLUDE (status, reason) WHERE failed_step <> '';
CREATE INDEX orders_reason ON orders (reason, placed_at, order_id) INCLUDE (status, failed_step) WHERE reason <> '';
CREATE INDEX orders_open ON orders (idle_from) WHERE idle_from IS NOT NULL;
CREATE INDEX orders_personal ON orders (placed_at) WHERE personal AND idle_from IS NULL;

-- What orders can be found by. A term is a hash, so that it is short whatever the text.
-- With the order's time in the key, a SKU's newest orders are read first. A provider's
-- reference may be heard before that time is known, and has the epoch in its place.
CREATE TABLE terms (
    term      bigint NOT NULL,
    placed_at timestamptz NOT NULL,
    order_id  text COLLATE "C" NOT NULL,
    PRIMARY KEY (term, placed_at, order_id)
);

-- Every event about an order. The inbox has dropped the repeats.
CREATE TABLE events (
    order_id     text COLLATE "C" NOT NULL,
    at           timestamptz NOT NULL,
    type         text NOT NULL,
    source       text NOT NULL,
    id           text NOT NULL,
    causation_id text NOT NULL,
    traceparent  text NOT NULL,
    data         bytea NOT NULL, -- without personal data
    personal     bytea           -- the data as it came, if that differs; empty once erased
);
CREATE INDEX events_order ON events (order_id);

-- How many events of each name there were in each minute, and in each hour.
CREATE TABLE tallies (
    minutes integer NOT NULL,
    at      timestamptz NOT NULL,
    name    text NOT NULL,
    reason  text NOT NULL,
    count   bigint NOT NULL,
    PRIMARY KEY (minutes, at, name, reason)
);

CREATE TABLE skus (sku text COLLATE "C" PRIMARY KEY);

-- Reviews, dead letters and cases. A closed one stays, since its opening may be heard later.
CREATE TABLE problems (
    kind         text NOT NULL CHECK (kind IN ('review', 'letter', 'case')),
    id           text COLLATE "C" NOT NULL,
    service      text NOT NULL,
    topic        text NOT NULL DEFAULT '', -- the call, the subject, or the kind of case
    cause        text NOT NULL DEFAULT '', -- the error, less what differs from order to order
    error        text NOT NULL DEFAULT '',
    order_id     text COLLATE "C" NOT NULL DEFAULT '',
    provider_ref text NOT NULL DEFAULT '', -- or a case's SKU
    attempts     bigint NOT NULL DEFAULT 0,
    opened_at    timestamptz,
    told_at      timestamptz, -- when the error was current
    noted_at     timestamptz NOT NULL DEFAULT now(),
    closed_at    timestamptz,
    decision     text NOT NULL DEFAULT '',
    operator     text NOT NULL DEFAULT '',
    PRIMARY KEY (kind, id)
);
CREATE INDEX problems_open ON problems (kind, service, topic, cause, id) WHERE closed_at IS NULL;
CREATE INDEX problems_order ON problems (order_id) WHERE closed_at IS NULL;
CREATE INDEX problems_closed ON problems (closed_at) WHERE closed_at IS NOT NULL;

-- Whether each service gave its list of problems when it was last asked.
CREATE TABLE surveys (
    kind     text NOT NULL,
    service  text NOT NULL,
    answered boolean NOT NULL,
    PRIMARY KEY (kind, service)
);

-- What the services last said about an order that stands still. No event tells of a retry.
CREATE TABLE probes (
    order_id text COLLATE "C" PRIMARY KEY,
    asked_at timestamptz NOT NULL,
    call     text NOT NULL DEFAULT '', -- empty unless it is being tried again
    attempts bigint NOT NULL DEFAULT 0,
    error    text NOT NULL DEFAULT ''
);

-- The audit log.
CREATE TABLE actions (
    id       uuid PRIMARY KEY,
    at       timestamptz NOT NULL,
    verb     text NOT NULL,
    operator text NOT NULL,
    note     text NOT NULL,
    scope    text NOT NULL, -- how the targets were chosen
    source   text NOT NULL, -- of a decision that was made elsewhere; empty for the console's own
    targets  integer NOT NULL,
    waiting  integer NOT NULL,
    refused  integer NOT NULL DEFAULT 0
);
CREATE INDEX actions_at ON actions (at, id);
CREATE INDEX actions_own ON actions (at, id) WHERE source = '';

CREATE TABLE action_items (
    action_id uuid NOT NULL REFERENCES actions ON DELETE CASCADE,
    target    text COLLATE "C" NOT NULL,
    order_id  text COLLATE "C" NOT NULL,
    event_id  text NOT NULL, -- empty if nothing was sent
    result    text NOT NULL CHECK (result IN ('waiting', 'done', 'refused')),
    detail    text NOT NULL DEFAULT '',
    PRIMARY KEY (action_id, target)
);
CREATE INDEX action_items_event ON action_items (event_id);
CREATE INDEX action_items_order ON action_items (order_id);
CREATE INDEX action_items_waiting ON action_items (action_id) WHERE result = 'waiting';

-- Events that may answer a decision, by its id. They can be heard before it.
CREATE TABLE answers (
    event_id text NOT NULL,
    at       timestamptz NOT NULL,
    refused  boolean NOT NULL,
    detail   text NOT NULL -- may quote a message, so answers are erased as personal data is
);
CREATE INDEX answers_event ON answers (event_id);
CREATE INDEX answers_at ON answers (at);

CREATE TABLE users (
    name          text COLLATE "C" PRIMARY KEY,
    role          text NOT NULL CHECK (role IN ('viewer', 'operator')),
    password_hash bytea NOT NULL
);

CREATE TABLE sessions (
    token_hash    bytea PRIMARY KEY,
    name          text COLLATE "C" NOT NULL REFERENCES users ON DELETE CASCADE,
    password_hash bytea NOT NULL, -- the session holds while this is the user's
    expires_at    timestamptz NOT NULL
);

CREATE TABLE sign_in_attempts (
    name_hash bytea NOT NULL, -- people type passwords into the wrong field
    address   text NOT NULL,  -- empty for all addresses together
    count     integer NOT NULL,
    since     timestamptz NOT NULL,
    PRIMARY KEY (name_hash, address)
);
