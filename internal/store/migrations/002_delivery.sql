-- +goose Up
CREATE TABLE webhooks (
    id       TEXT PRIMARY KEY,          -- the sender's name, and its id for the delivery
    received BIGINT NOT NULL,           -- Unix milliseconds
    subject  TEXT NOT NULL,             -- what it is about
    taken    BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX webhooks_waiting ON webhooks (received) WHERE NOT taken;

CREATE TABLE cases (
    key    TEXT PRIMARY KEY,
    open   BOOLEAN NOT NULL,
    record TEXT NOT NULL                -- JSON
);

CREATE TABLE cursors (
    key   TEXT PRIMARY KEY,             -- a schedule or a trigger
    value TEXT NOT NULL                 -- its next time, or the last commit that it saw
);
