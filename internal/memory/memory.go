// Package memory is a repository's long-term memory. It stores the decisions, reports and lessons of earlier
// runs, and indexes the repository's docs and doc comments. The engine searches it for entries to put in an
// agent's brief.
//
// The memory is kept in SQLite or PostgreSQL. Search is by keyword, and also by vector if the settings name
// an embeddings model.
package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store/database"
)

// Memory is one repository's memory. Its methods are safe for concurrent use, also from several processes.
type Memory struct {
	location Location
	repo     *git.Repo
	vectors  *vectorSearch // nil without an embeddings model

	mu     sync.Mutex
	tables tables
	closed bool
}

// Location says where a memory is kept: in Server, a PostgreSQL database that several machines share, or
// else in a SQLite file in Dir.
type Location struct {
	Dir    string
	Server *database.DB
}

func (p Location) file() string { return filepath.Join(p.Dir, "memory.db") }

// Open returns a memory. The database is not opened or created until it is first used.
func Open(at Location, repo *git.Repo, cfg config.Memory, environ []string) *Memory {
	m := &Memory{location: at, repo: repo}
	if cfg.Embeddings != nil {
		m.vectors = newVectorSearch(*cfg.Embeddings, environ)
	}
	return m
}

// Close closes the memory, but not a shared Server. Any later use fails.
func (m *Memory) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed = true; m.tables.DB == nil || m.tables.Shared() {
		return nil
	}
	return m.tables.Close()
}

func (m *Memory) open(ctx context.Context) (_ tables, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return tables{}, errors.New("the memory is closed")
	}
	if m.tables.DB == nil {
		m.tables, err = m.connect(ctx)
	}
	return m.tables, err
}

func (m *Memory) connect(ctx context.Context) (tables, error) {
	if t := (tables{m.location.Server, postgres{}}); t.DB != nil {
		if err := t.migrate(ctx, t.DB, m.vectors != nil); err != nil {
			return tables{}, err
		}
		return t, nil
	}
	db, err := database.OpenFile(ctx, m.location.file(), 3) // Several connections, so that a search need not wait for the indexer.
	if err != nil {
		return tables{}, fmt.Errorf("open %q: %w: move the file away to begin a new memory", m.location.file(), err)
	}
	if err := (sqlite{}).migrate(ctx, db, true); err != nil {
		return tables{}, errors.Join(fmt.Errorf("open %q: %w", m.location.file(), err), db.Close())
	}
	return tables{db, sqlite{}}, nil
}

// withTables opens the database and calls do. It prefixes an error with step, except for [ErrKeywordsOnly].
func (m *Memory) withTables(ctx context.Context, step string, do func(tables) error) error {
	db, err := m.open(ctx)
	if err == nil {
		err = do(db)
	}
	if err == nil || ctx.Err() == nil && errors.Is(err, ErrKeywordsOnly) {
		return err
	}
	return fmt.Errorf("%s: %w", step, cmp.Or(ctx.Err(), err))
}

// isEmpty reports whether the memory's file does not exist yet, so that a read need not create it.
func (m *Memory) isEmpty() bool {
	_, err := os.Stat(m.location.file())
	return m.location.Server == nil && errors.Is(err, os.ErrNotExist)
}

// Learn stores entries. It skips those that are already stored or were forgotten. The entries are stored
// even if the error is [ErrKeywordsOnly].
func (m *Memory) Learn(ctx context.Context, entries []Entry) error {
	if len(entries) == 0 {
		return nil
	}
	return m.withTables(ctx, "remember the run", func(db tables) error {
		err := db.transact(ctx, func(ctx context.Context, tx database.Tx) error { return db.add(ctx, tx, entries) })
		if err != nil {
			return err
		}
		// Embed one batch at most, because a person is waiting for the run to end. Index embeds the rest.
		return m.vectors.embedMissing(ctx, db, min(len(entries), embedBatch), shortWait)
	})
}

// Relearn is [Memory.Learn] for all that [FromRun] returns. A run is learned each time that it stops, so Relearn
// first removes what was learned from it before and no longer holds, such as a finding that has since been waived.
// It leaves alone the entries from before the run began, because a pruned run's id can be used again.
func (m *Memory) Relearn(ctx context.Context, id run.ID, began time.Time, entries []Entry) error {
	if m.isEmpty() {
		return m.Learn(ctx, entries)
	}
	titles := map[string]string{} // by ID
	for _, e := range slices.Backward(entries) {
		e = e.stored()
		titles[e.ID] = e.Title
	}
	err := m.withTables(ctx, "remember the run", func(db tables) error {
		return db.transact(ctx, func(ctx context.Context, tx database.Tx) error {
			earlier, err := selectEntries(ctx, tx, `entries WHERE learned = 1 AND run = $1 AND time >= $2 AND kind <> $3`, id, began.UnixMilli(), Review)
			for _, e := range earlier {
				// A person's words are never taken back. An entry whose title has changed is stored again.
				title, holds := titles[e.ID]
				if err == nil && (holds && title != e.Title || !holds && (e.Kind != Lesson || !strings.HasPrefix(e.Text, fromPerson))) {
					err = database.Exec(ctx, tx, `DELETE FROM entries WHERE id = $1`, e.ID)
				}
			}
			return err
		})
	})
	if err != nil {
		return err
	}
	return m.Learn(ctx, entries)
}

// Learned returns all entries that came from runs, oldest first.
func (m *Memory) Learned(ctx context.Context) (entries []Entry, err error) {
	if m.isEmpty() {
		return []Entry{}, nil
	}
	err = m.withTables(ctx, "list the memory", func(db tables) (err error) {
		entries, err = selectEntries(ctx, db, `entries WHERE learned = 1 ORDER BY time, n`)
		return err
	})
	return entries, err
}

// Latest returns up to limit entries of one kind that came from runs, newest first.
func (m *Memory) Latest(ctx context.Context, kind Kind, limit int) (entries []Entry, err error) {
	if m.isEmpty() {
		return nil, nil
	}
	err = m.withTables(ctx, "list the memory", func(db tables) (err error) {
		entries, err = selectEntries(ctx, db, `entries WHERE learned = 1 AND kind = $1 ORDER BY time DESC, n DESC LIMIT $2`, kind, limit)
		return err
	})
	return entries, err
}

// Forget removes entries so that they are never stored again, and returns them. If any id is unknown, it
// removes nothing. The id of an entry that was already forgotten is accepted.
func (m *Memory) Forget(ctx context.Context, ids []string) ([]Entry, error) {
	var removed []Entry
	err := m.withTables(ctx, "forget", func(db tables) error {
		return db.transact(ctx, func(ctx context.Context, tx database.Tx) error {
			removed = []Entry{}
			for _, id := range ids {
				entries, err := forget(ctx, tx, id)
				if err != nil {
					return err
				}
				removed = append(removed, entries...)
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	return removed, nil
}

// forget removes one entry. Its vector stays until [vectorSearch.prune] runs, but no search finds a vector
// without its entry.
func forget(ctx context.Context, tx database.Tx, id string) ([]Entry, error) {
	if gone, err := database.First[bool](ctx, tx, `SELECT TRUE FROM forgotten WHERE id = $1`, id); err != nil || gone {
		return nil, err
	}
	entries, err := selectEntries(ctx, tx, `entries WHERE id = $1`, id)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("no entry has the id %.40q, so nothing was removed: `symphony memory` shows the ids", id)
	}
	return entries, cmp.Or(database.Exec(ctx, tx, `INSERT INTO forgotten VALUES ($1)`, id), database.Exec(ctx, tx, `DELETE FROM entries WHERE id = $1`, id))
}
