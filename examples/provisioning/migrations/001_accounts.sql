-- +goose Up
CREATE TABLE accounts (
    name      text PRIMARY KEY,
    state     text NOT NULL CHECK (state IN ('enabling', 'active', 'disabling', 'rejected')),
    region    text NOT NULL,
    workspace text NOT NULL,
    reason    text NOT NULL,
    CHECK (state NOT IN ('active', 'disabling') OR workspace <> '')
);
