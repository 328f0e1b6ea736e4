// Package store keeps the logs of runs, their summaries, and the jobs that they order. It uses a SQLite file
// that several processes may share, or PostgreSQL for several machines.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/riverqueue/river"

	"github.com/symphony/symphony/internal/store/database"
)

const fileName = "symphony.db"

// Store holds a repository's runs. It is safe for concurrent use.
type Store struct {
	// dir holds this machine's files, and the database too unless that is shared.
	dir    string
	db     *database.DB
	driver *driver
	jobs   *river.Client[*sql.Tx] // only inserts jobs

	// Mask, if set, hides secrets in the inputs of [Log.Post].
	Mask func(string) string

	cache    *runCache
	failures readFailures
	// audited is set once this process has compared every summary with its log.
	audited atomic.Bool

	bus
}

// Exists reports whether dir holds a store.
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

// Connect opens a store that machines share. This machine keeps its own files in dir.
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
	s.driver, s.cache = newDriver(s.db), newRunCache()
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

// Shared reports whether other machines use the store too.
func (s *Store) Shared() bool { return s.db.Shared() }

// Server returns the database of a shared store, so that other packages can keep tables in it. It returns
// nil if the store is not shared.
func (s *Store) Server() *database.DB {
	if !s.Shared() {
		return nil
	}
	return s.db
}
