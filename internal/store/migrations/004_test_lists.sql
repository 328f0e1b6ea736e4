-- +goose Up
ALTER TABLE passes ADD COLUMN tests BYTEA; -- the names of the tests that ran: JSON, compressed with gzip
