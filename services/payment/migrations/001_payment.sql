-- +goose Up
CREATE TABLE payments (
    order_id    text PRIMARY KEY,
    state       text NOT NULL CHECK (state IN (
        '', 'challenged', 'authorized', 'capture_failed', 'captured', 'failed', 'voided', 'refunded', 'skipped')),
    ordered     boolean NOT NULL,
    reserved    boolean NOT NULL,
    scheduled   boolean NOT NULL,
    completed   boolean NOT NULL,
    undo        boolean NOT NULL,
    amount      bigint NOT NULL CHECK (amount >= 0),
    currency    text NOT NULL,
    method      text NOT NULL,
    customer    text NOT NULL,
    intent      text NOT NULL,
    shop_intent boolean NOT NULL,
    in_doubt    boolean NOT NULL DEFAULT false,
    hold_until  timestamptz,
    created_at  timestamptz NOT NULL DEFAULT now(), -- for reconciliation's look-back
    CONSTRAINT money_has_an_intent CHECK (state NOT IN ('authorized', 'captured') OR amount = 0 OR intent <> '')
) WITH (fillfactor = 80);
CREATE INDEX payments_created ON payments (created_at);
