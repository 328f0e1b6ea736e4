-- +goose Up
CREATE TABLE IF NOT EXISTS requests (
    key    TEXT PRIMARY KEY, -- a hash of the key that the client chose
    digest TEXT NOT NULL,    -- a hash of all that the client asked for
    run    TEXT NOT NULL UNIQUE REFERENCES runs (id) ON DELETE CASCADE
);
