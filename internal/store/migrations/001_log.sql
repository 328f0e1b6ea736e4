-- +goose Up
CREATE TABLE runs (
    id        TEXT PRIMARY KEY,
    created   BIGINT NOT NULL,          -- Unix milliseconds
    owner     TEXT NOT NULL DEFAULT '', -- the token of the process that works on it
    heartbeat BIGINT NOT NULL DEFAULT 0 -- Unix milliseconds
);

CREATE TABLE events (
    run   TEXT NOT NULL REFERENCES runs (id),
    seq   BIGINT NOT NULL,
    event TEXT NOT NULL,                -- JSON, as `symphony events --json` prints it
    PRIMARY KEY (run, seq)
);

CREATE TABLE passes (
    key      TEXT PRIMARY KEY,          -- a hash of all that the gate could see
    time     BIGINT NOT NULL,           -- Unix milliseconds
    coverage DOUBLE PRECISION           -- percent, if the gate reported it
);
