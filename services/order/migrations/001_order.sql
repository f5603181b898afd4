-- +goose Up
CREATE TABLE orders (
    order_id        text PRIMARY KEY,
    status          text NOT NULL CHECK (status IN ('', 'pending', 'completed', 'cancelling', 'cancelled')),
    digest          bytea,
    total           bigint NOT NULL CHECK (total >= 0),
    currency        text NOT NULL,
    created_at      timestamptz,
    status_at       timestamptz,
    hold_until      timestamptz,
    trace           text NOT NULL,
    reason          text NOT NULL,
    failed_step     text NOT NULL CHECK (failed_step IN ('', 'reserve', 'authorize', 'book', 'capture')),
    tracking_number text NOT NULL,
    inventory       text NOT NULL,
    inventory_at    timestamptz,
    payment         text NOT NULL,
    payment_at      timestamptz,
    delivery        text NOT NULL,
    delivery_at     timestamptz,
    reviews         json,
    -- It changes once, so the index below leaves an order's other updates on their page.
    unfinished      boolean GENERATED ALWAYS AS (
        status IN ('pending', 'cancelling')
        OR status = 'completed' AND NOT (inventory = 'completed' AND delivery IN ('completed', 'failed'))
    ) STORED,
    CONSTRAINT cancelled_for_a_reason CHECK (status NOT IN ('cancelling', 'cancelled') OR reason <> '')
) WITH (fillfactor = 70);
CREATE INDEX orders_unfinished ON orders (created_at) WHERE unfinished;
