-- +goose Up
CREATE TABLE orders (
    order_id        text PRIMARY KEY,
    status          text NOT NULL CHECK (status IN ('', 'pending', 'completed', 'cancelling', 'cancelled')),
    digest          bytea,
    total           bigint NOT NULL CHECK (total >= 0),
    currency        text NOT NULL,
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
    CONSTRAINT cancelled_for_a_reason CHECK (status NOT IN ('cancelling', 'cancelled') OR reason <> '')
) WITH (fillfactor = 70);
