-- +goose Up
CREATE TABLE stock (
    sku      text PRIMARY KEY,
    on_hand  bigint NOT NULL,
    reserved bigint NOT NULL,
    version  bigint NOT NULL,
    CONSTRAINT never_oversold CHECK (0 <= reserved AND reserved <= on_hand)
) WITH (fillfactor = 70);

CREATE TABLE reservations (
    order_id  text PRIMARY KEY,
    state     text NOT NULL CHECK (state IN ('', 'reserved', 'committed', 'released', 'failed', 'skipped')),
    lines     json,
    completed boolean NOT NULL,
    CHECK (state NOT IN ('reserved', 'committed', 'released') OR lines IS NOT NULL)
) WITH (fillfactor = 85);
