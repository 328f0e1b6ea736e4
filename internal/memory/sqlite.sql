CREATE TABLE entries (
    n       INTEGER PRIMARY KEY,
    id      TEXT NOT NULL UNIQUE,
    kind    TEXT NOT NULL,
    title   TEXT NOT NULL,
    text    TEXT NOT NULL,
    run     TEXT NOT NULL,
    task    TEXT NOT NULL,
    time    INTEGER NOT NULL, -- Unix milliseconds, or 0
    file    TEXT NOT NULL,
    line    INTEGER NOT NULL,
    learned INTEGER AS (kind NOT IN ('doc', 'comment'))
);
CREATE INDEX entries_by_file ON entries (learned, file);

-- Text is split into words before it gets here. The rowid is entries.n.
CREATE VIRTUAL TABLE words USING fts5 (
    title, text, content = '', contentless_delete = 1,
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
);
CREATE TRIGGER entry_removed AFTER DELETE ON entries BEGIN
    DELETE FROM words WHERE rowid = old.n;
END;

-- Vectors go by an entry's id, so an edit to one section keeps those of the others.
CREATE TABLE vectors (
    model  TEXT NOT NULL,
    id     TEXT NOT NULL,
    vector BLOB NOT NULL, -- a signed byte for each dimension
    PRIMARY KEY (model, id)
);

-- The files whose entries are above, as they were read.
CREATE TABLE files (
    path TEXT PRIMARY KEY,
    blob TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE forgotten (id TEXT PRIMARY KEY) WITHOUT ROWID;
