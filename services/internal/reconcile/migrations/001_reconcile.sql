-- +goose Up

-- A closed case stays, so that its difference opens no other.
CREATE TABLE cases (
    id           text COLLATE "C" PRIMARY KEY,
    fingerprint  uuid UNIQUE, -- of the difference; NULL once that is known to have gone
    kind         text NOT NULL,
    order_id     text NOT NULL,
    provider_ref text NOT NULL,
    sku          text NOT NULL,
    detail       text NOT NULL,
    opened_at    timestamptz NOT NULL DEFAULT now(),
    opened_by    uuid NOT NULL, -- a run
    seen_at      timestamptz NOT NULL DEFAULT now(),
    seen_by      uuid NOT NULL,
    closed_at    timestamptz,
    operator     text NOT NULL DEFAULT '',
    note         text NOT NULL DEFAULT ''
);
CREATE INDEX cases_open ON cases (id) WHERE closed_at IS NULL;

-- One row: the schedule, and the lease of the run under way.
CREATE TABLE reconcile_schedule (
    run         uuid,
    lease_until timestamptz NOT NULL DEFAULT now(),
    -- The start and the end of the latest run that read the whole look-back.
    began_at    timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz NOT NULL DEFAULT now(),
    failed_at   timestamptz
);
INSERT INTO reconcile_schedule DEFAULT VALUES;

CREATE TABLE reconcile_requests (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    since    timestamptz,
    cause_id text NOT NULL,
    trace    text NOT NULL
);

-- The orders that the run under way has yet to find in order at the provider.
CREATE UNLOGGED TABLE reconcile_unmatched (order_id text PRIMARY KEY);
