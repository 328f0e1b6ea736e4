// Package store keeps the logs of runs, and the jobs that they order, in one
// SQLite database that several processes may share.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/riverqueue/river"
	_ "modernc.org/sqlite" // the database/sql driver

	"github.com/symphony/symphony/internal/run"
)

const fileName = "symphony.db"

// Store is the record of a repository's runs.
type Store struct {
	dir    string
	db     *sql.DB
	driver *driver
	jobs   *river.Client[*sql.Tx] // inserts, and never works

	mu   sync.Mutex
	logs map[run.ID]*Log
}

// Exists says that dir holds a store.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, fileName))
	return err == nil
}

// Open opens the store in dir, making or migrating it as needed.
func Open(ctx context.Context, dir string) (*Store, error) {
	if err := os.MkdirAll(filepath.Join(dir, "owners"), 0o700); err != nil {
		return nil, fmt.Errorf("make the store: %w", err)
	}
	source := url.URL{Scheme: "file", Path: filepath.Join(dir, fileName), RawQuery: url.Values{
		"_pragma": {"busy_timeout(30000)", "journal_mode(WAL)", "synchronous(NORMAL)", "foreign_keys(ON)"},
		"_txlock": {"immediate"},
	}.Encode()}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // SQLite has one writer; more connections only add lock errors.
	s := &Store{dir: dir, db: db, driver: newDriver(db), logs: map[run.ID]*Log{}}
	if err = s.migrate(ctx); err == nil {
		s.jobs, err = river.NewClient(s.driver, &river.Config{Logger: quiet})
	}
	if err != nil {
		return nil, errors.Join(s.explain(fmt.Errorf("open the store in %s: %w", dir, err)), db.Close())
	}
	return s, nil
}

// Close closes the store.
func (s *Store) Close() error { return s.db.Close() }

// Runs lists the runs, oldest first.
func (s *Store) Runs(ctx context.Context) ([]run.ID, error) {
	return column[run.ID](ctx, s.db, `SELECT id FROM runs ORDER BY created, id`)
}

// Each reads every run, oldest first. One that cannot be read hides no other.
func (s *Store) Each(ctx context.Context, read func(*run.State)) error {
	ids, err := s.Runs(ctx)
	for _, id := range ids {
		if log := s.Log(id); log.Reap(ctx) == nil {
			_ = log.View(ctx, read)
		}
	}
	return err
}

// Log returns the log of a run, which need not exist yet.
func (s *Store) Log(id run.ID) *Log {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.logs[id] == nil {
		s.logs[id] = &Log{ID: id, store: s, state: run.NewState(), grown: make(chan struct{})}
	}
	return s.logs[id]
}

// querier is a database or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

func column[T any](ctx context.Context, q querier, query string, args ...any) ([]T, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var values []T
	for rows.Next() {
		var value T
		if err := rows.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}

func (s *Store) transact(ctx context.Context, do func(*sql.Tx) error) (err error) {
	defer func() { err = s.explain(err) }()
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := do(tx); err != nil {
		_ = tx.Rollback() // The first error is the one that matters.
		return err
	}
	return tx.Commit()
}
