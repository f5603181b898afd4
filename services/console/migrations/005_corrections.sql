-- +goose Up

-- Corrections that are held until their dead letters have been discarded.
CREATE TABLE corrections (
    action_id  uuid PRIMARY KEY REFERENCES actions ON DELETE CASCADE,
    discard_id text NOT NULL, -- of the event that asks for that
    event      bytea NOT NULL -- a CloudEvent in structured mode
);
