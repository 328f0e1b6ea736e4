-- +goose Up
-- These stay empty unless machines share the store.
CREATE TABLE workers (
    name      TEXT PRIMARY KEY,
    offer     TEXT NOT NULL,            -- JSON
    draining  BOOLEAN NOT NULL,
    heartbeat BIGINT NOT NULL           -- Unix milliseconds
);

CREATE TABLE assignments (
    run    TEXT NOT NULL REFERENCES runs (id),
    job    BIGINT NOT NULL,
    worker TEXT NOT NULL,
    agent  BOOLEAN NOT NULL,            -- which kind of slot it takes
    PRIMARY KEY (run, job)
);
CREATE INDEX assignments_by_worker ON assignments (worker);

CREATE TABLE run_files (
    run   TEXT NOT NULL REFERENCES runs (id),
    name  TEXT NOT NULL,                -- its path within the run's folder
    start BIGINT NOT NULL,              -- where in the file this piece begins
    piece BYTEA NOT NULL,
    PRIMARY KEY (run, name, start)
);
