-- +goose Up

-- What is open for each instance. The row goes when nothing is.
CREATE TABLE saga_states (
    key        text PRIMARY KEY,
    call       text NOT NULL,
    request    bytea,
    urgent     boolean NOT NULL,
    key_epoch  integer NOT NULL,
    tries      integer NOT NULL CHECK (tries >= 0),
    in_flight  boolean NOT NULL,
    due_at     timestamptz,
    since      timestamptz,
    last_error text NOT NULL,
    refused    boolean NOT NULL,
    forgiven   integer NOT NULL,
    review_id  text NOT NULL,
    review_at  timestamptz,
    decision   text NOT NULL,
    operator   text NOT NULL,
    wake_at    timestamptz,
    cause_id   text NOT NULL,
    trace      text NOT NULL,
    CHECK (NOT in_flight OR (call <> '' AND tries > 0 AND due_at IS NOT NULL))
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);
CREATE INDEX saga_states_due ON saga_states (in_flight, urgent, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX saga_states_wake ON saga_states (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX saga_states_review ON saga_states (key) WHERE review_id <> '';

-- Idempotency keys are derived from this. It comes back with a backup, and it
-- differs between databases that use the same instance keys at one provider.
CREATE TABLE saga_identity (id uuid NOT NULL);
INSERT INTO saga_identity VALUES (gen_random_uuid());

-- After a restore: reviews that were opened since the backup, until their calls are open again.
CREATE TABLE saga_lost_reviews (
    key        text PRIMARY KEY,
    review_id  text NOT NULL,
    call       text NOT NULL,
    attempts   integer NOT NULL,
    last_error text NOT NULL,
    opened_at  timestamptz
);
