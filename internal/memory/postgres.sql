CREATE TABLE entries (
    n       BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id      TEXT NOT NULL UNIQUE,
    kind    TEXT NOT NULL,
    title   TEXT NOT NULL,
    text    TEXT NOT NULL,
    run     TEXT NOT NULL,
    task    TEXT NOT NULL,
    time    BIGINT NOT NULL, -- Unix milliseconds, or 0
    file    TEXT NOT NULL,
    line    INTEGER NOT NULL,
    learned INTEGER GENERATED ALWAYS AS ((kind NOT IN ('doc', 'comment'))::integer) STORED,
    words   TSVECTOR NOT NULL
);
CREATE INDEX entries_by_file ON entries (learned, file);
CREATE INDEX entries_by_words ON entries USING gin (words);

-- The files whose entries are above, as they were read.
CREATE TABLE files (
    path TEXT PRIMARY KEY,
    blob TEXT NOT NULL
);

CREATE TABLE forgotten (id TEXT PRIMARY KEY);

CREATE TABLE memory_format (format INTEGER NOT NULL);
