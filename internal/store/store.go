// Package store keeps the logs of runs, and the jobs that they order: in a SQLite
// file that several processes may share, or in PostgreSQL for several machines.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/riverqueue/river"

	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store/database"
)

const fileName = "symphony.db"

// Store is the record of a repository's runs.
type Store struct {
	// dir holds this machine's files, and the database too unless that is shared.
	dir    string
	db     *database.DB
	driver *driver
	jobs   *river.Client[*sql.Tx] // inserts, and never works

	// Mask, if set, hides secrets in what people post.
	Mask func(string) string

	mu   sync.Mutex
	logs map[run.ID]*Log

	bus
}

// Exists says that dir holds a store.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, fileName))
	return err == nil
}

// Open opens the store in dir, making or migrating it as needed.
func Open(ctx context.Context, dir string) (*Store, error) {
	s := &Store{dir: dir}
	// SQLite has one writer; more connections only add lock errors.
	err := s.open(ctx, func() (*database.DB, error) { return database.OpenFile(ctx, filepath.Join(dir, fileName), 1) })
	if err != nil {
		return nil, s.explain(fmt.Errorf("open the store in %s: %w", dir, err))
	}
	return s, nil
}

// Connect opens a store that machines share. This one keeps its own files in dir.
func Connect(ctx context.Context, dir string, address database.Address) (*Store, error) {
	s := &Store{dir: dir}
	if err := s.open(ctx, func() (*database.DB, error) { return database.Connect(ctx, address) }); err != nil {
		return nil, fmt.Errorf("open the store in %s: %w", address, err)
	}
	s.listen()
	return s, nil
}

func (s *Store) open(ctx context.Context, connect func() (*database.DB, error)) (err error) {
	if err := os.MkdirAll(filepath.Join(s.dir, "owners"), 0o700); err != nil {
		return err
	}
	if s.db, err = connect(); err != nil {
		return err
	}
	s.driver, s.logs = newDriver(s.db), map[run.ID]*Log{}
	if err = s.migrate(ctx); err == nil {
		s.jobs, err = river.NewClient(s.driver, &river.Config{Logger: quiet, Schema: s.db.Schema()})
	}
	if err != nil {
		return errors.Join(err, s.db.Close())
	}
	return nil
}

// Close closes the store.
func (s *Store) Close() error {
	s.stopListening()
	return s.db.Close()
}

// Shared says that other machines use the store too.
func (s *Store) Shared() bool { return s.db.Shared() }

// Server returns the database of a shared store, for others to keep tables in, or else nil.
func (s *Store) Server() *database.DB {
	if !s.Shared() {
		return nil
	}
	return s.db
}

// Runs lists the runs, oldest first.
func (s *Store) Runs(ctx context.Context) ([]run.ID, error) {
	return database.Column[run.ID](ctx, s.db, `SELECT id FROM runs ORDER BY created, id`)
}

// Each reads every run, oldest first. One that cannot be read hides no other.
// Those that have not changed cost no query of their own.
func (s *Store) Each(ctx context.Context, read func(*run.State)) error {
	rows, err := s.selectRuns(ctx, s.db, `ORDER BY created, id`)
	for _, row := range rows {
		if log := s.Log(row.id); log.reapIfGone(ctx, row) == nil {
			_ = log.viewFrom(ctx, row, read)
		}
	}
	return err
}

// Log returns the log of a run, which need not exist yet.
func (s *Store) Log(id run.ID) *Log {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.logs[id] == nil {
		s.logs[id] = &Log{ID: id, store: s, state: run.NewState()}
	}
	return s.logs[id]
}

// runRow is what the table of runs says, with the length of the run's log.
type runRow struct {
	id           run.ID
	created, seq int64
	owner        ownerRow
}

func (s *Store) selectRuns(ctx context.Context, q database.Querier, clause string, args ...any) ([]runRow, error) {
	return database.Select(ctx, q, func(row *sql.Rows, r *runRow) error {
		return row.Scan(&r.id, &r.created, &r.seq, &r.owner.token, &r.owner.heartbeat, &r.owner.silent)
	}, `SELECT id, created, (SELECT coalesce(max(seq), 0) FROM events WHERE run = id), owner, heartbeat, `+s.db.Silent("heartbeat")+` FROM runs `+clause, args...)
}
