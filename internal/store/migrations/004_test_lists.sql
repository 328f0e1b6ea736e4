-- +goose Up
ALTER TABLE passes ADD COLUMN tests BYTEA; -- the names of the tests that ran: JSON, compressed with gzip
ALTER TABLE passes ADD COLUMN left_outputs BOOLEAN NOT NULL DEFAULT FALSE; -- whether the gate left files for later ones
