-- +goose Up
-- Only `format` says whether the other columns hold a summary. Triggers set it to 0
-- whenever a log changes, so that no writer can leave a stale summary behind, not
-- even a process of an earlier release. A live run has no summary.
CREATE TABLE IF NOT EXISTS summaries (
    run       TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    format    INTEGER NOT NULL DEFAULT 0,     -- report.SummaryFormat, or 0 if the log must be read
    seq       BIGINT NOT NULL DEFAULT 0,      -- the last event that it reflects
    updated   BIGINT NOT NULL DEFAULT 0,      -- the time of that event, in Unix milliseconds
    resume_at BIGINT,                         -- when a host should resume the run, in Unix milliseconds
    waiting   BOOLEAN NOT NULL DEFAULT FALSE, -- whether the run waits for a person
    summary   TEXT NOT NULL DEFAULT '',       -- JSON
    status    TEXT NOT NULL DEFAULT ''        -- JSON, as `symphony status ID --json` prints it
);
CREATE INDEX IF NOT EXISTS summaries_by_format ON summaries (format);
CREATE INDEX IF NOT EXISTS summaries_by_update ON summaries (updated);
CREATE INDEX IF NOT EXISTS summaries_to_resume ON summaries (resume_at) WHERE resume_at IS NOT NULL;
CREATE INDEX IF NOT EXISTS summaries_waiting ON summaries (run) WHERE waiting;
CREATE INDEX IF NOT EXISTS runs_by_age ON runs (created, id);
CREATE INDEX IF NOT EXISTS runs_owned ON runs (created, id) WHERE owner != '';
CREATE INDEX IF NOT EXISTS cases_open ON cases (key) WHERE open;

-- The first list makes the summaries of the runs that exist already.
INSERT INTO summaries (run) SELECT id FROM runs WHERE TRUE ON CONFLICT DO NOTHING;

-- +goose StatementBegin
CREATE TRIGGER IF NOT EXISTS event_inserted AFTER INSERT ON events BEGIN
    INSERT INTO summaries (run) VALUES (NEW.run) ON CONFLICT (run) DO UPDATE SET format = 0 WHERE format != 0;
END;
-- +goose StatementEnd
-- +goose StatementBegin
CREATE TRIGGER IF NOT EXISTS event_updated AFTER UPDATE ON events BEGIN
    INSERT INTO summaries (run) VALUES (NEW.run) ON CONFLICT (run) DO UPDATE SET format = 0 WHERE format != 0;
END;
-- +goose StatementEnd
-- +goose StatementBegin
CREATE TRIGGER IF NOT EXISTS event_deleted AFTER DELETE ON events BEGIN
    INSERT INTO summaries (run) VALUES (OLD.run) ON CONFLICT (run) DO UPDATE SET format = 0 WHERE format != 0;
END;
-- +goose StatementEnd
