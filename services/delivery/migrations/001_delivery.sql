-- +goose Up
CREATE TABLE deliveries (
    order_id        text PRIMARY KEY,
    state           text NOT NULL CHECK (state IN ('', 'booked', 'dispatched', 'failed', 'stranded', 'cancelled', 'skipped')),
    ordered         boolean NOT NULL,
    authorized      boolean NOT NULL,
    completed       boolean NOT NULL,
    undo            boolean NOT NULL,
    parcel          json,
    booking         text NOT NULL,
    tracking_number text NOT NULL,
    created_at      timestamptz NOT NULL DEFAULT now(), -- for reconciliation's look-back
    CHECK (state NOT IN ('booked', 'dispatched', 'cancelled') OR booking <> ''),
    CONSTRAINT dispatched_after_the_outcome CHECK (state <> 'dispatched' OR completed)
) WITH (fillfactor = 80);
CREATE INDEX deliveries_created ON deliveries (created_at);
