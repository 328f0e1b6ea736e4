package memory

import (
	"context"
	"database/sql"
	_ "embed" // the schema
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // the database/sql driver
)

//go:embed schema.sql
var schema string

// format is the version of the schema, and of the way that text becomes words.
const format = 1

func connect(path string) (*sql.DB, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	// First starts would otherwise race to turn on the write-ahead log.
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()
	source := url.URL{Scheme: "file", Path: path, RawQuery: url.Values{
		"_pragma": {"busy_timeout(30000)", "journal_mode(WAL)", "synchronous(NORMAL)"},
		"_txlock": {"immediate"},
	}.Encode()}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(3) // so that a search need not wait for the indexer
	if err := migrate(context.Background(), db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func migrate(ctx context.Context, db *sql.DB) error {
	var found int
	if err := db.QueryRowContext(ctx, `PRAGMA user_version`).Scan(&found); err != nil {
		return fmt.Errorf("%w: move the file away to begin a new memory", err)
	}
	switch {
	case found == format:
		return nil
	case found > format:
		return fmt.Errorf("a newer Symphony wrote it (format %d; this one reads up to %d): upgrade Symphony", found, format)
	}
	return transact(ctx, db, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, fmt.Sprintf("%s PRAGMA user_version = %d", schema, format))
		return err
	})
}

func transact(ctx context.Context, db *sql.DB, do func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := do(tx); err != nil {
		_ = tx.Rollback() // The first error is the one that matters.
		return err
	}
	return tx.Commit()
}

// querier is a database or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func eachRow(ctx context.Context, q querier, scan func(*sql.Rows) error, query string, args ...any) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// selectEntries runs a query that has been written from just after FROM.
func selectEntries(ctx context.Context, q querier, from string, args ...any) ([]Entry, error) {
	entries := []Entry{}
	err := eachRow(ctx, q, func(row *sql.Rows) error {
		var e Entry
		var millis int64
		err := row.Scan(&e.ID, &e.Kind, &e.Title, &e.Text, &e.Run, &e.Task, &millis, &e.File, &e.Line)
		if millis != 0 {
			e.Time = time.UnixMilli(millis).UTC()
		}
		entries = append(entries, e)
		return err
	}, `SELECT id, kind, title, text, run, task, time, file, line FROM `+from, args...)
	return entries, err
}

// insert adds the entries that are neither known nor forgotten.
func insert(ctx context.Context, tx *sql.Tx, entries []Entry) error {
	addEntry, err := tx.PrepareContext(ctx, `INSERT OR IGNORE INTO entries (id, kind, title, text, run, task, time, file, line)
		SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9 WHERE NOT EXISTS (SELECT 1 FROM forgotten WHERE id = ?1)`)
	if err != nil {
		return err
	}
	defer addEntry.Close()
	// The words come after all entries, since FTS5 writes out its buffer at other statements.
	added := make([]int64, len(entries))
	for i, e := range entries {
		if e = e.stored(); e.Text == "" {
			continue
		}
		result, err := addEntry.ExecContext(ctx, e.ID, e.Kind, e.Title, e.Text, e.Run, e.Task, max(e.Time.UnixMilli(), 0), e.File, e.Line)
		if err != nil {
			return err
		}
		if n, _ := result.RowsAffected(); n > 0 { // SQLite always knows both.
			added[i], _ = result.LastInsertId()
		}
	}
	addWords, err := tx.PrepareContext(ctx, `INSERT INTO words (rowid, title, text) VALUES (?, ?, ?)`)
	if err != nil {
		return err
	}
	defer addWords.Close()
	for i, n := range added {
		if n == 0 {
			continue
		}
		e := entries[i].stored()
		if _, err := addWords.ExecContext(ctx, n, strings.Join(indexWords(e.File+" "+e.Title), " "), strings.Join(indexWords(e.Text), " ")); err != nil {
			return err
		}
	}
	return nil
}
