// Package memory keeps what runs have decided, reported and learned, and searches
// it together with the repository's docs and doc comments.
package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/store/database"
)

// Memory is one repository's memory. Its methods may be called at the same time,
// and from several processes.
type Memory struct {
	at      Location
	repo    *git.Repo
	meaning *meaning // nil without an embeddings model

	mu     sync.Mutex
	tables tables
	closed bool
}

// Location is where a memory is kept: on a Server that machines share or, without one, in a file in Dir.
type Location struct {
	Dir    string
	Server *database.DB
}

func (p Location) file() string { return filepath.Join(p.Dir, "memory.db") }

// Open returns a memory. It touches nothing until it is used.
func Open(at Location, repo *git.Repo, cfg config.Memory, environ []string) *Memory {
	m := &Memory{at: at, repo: repo}
	if cfg.Embeddings != nil {
		m.meaning = newMeaning(*cfg.Embeddings, environ)
	}
	return m
}

// Close closes the memory, and leaves its server open. Any later use fails.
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
	if t := (tables{m.at.Server, postgres{}}); t.DB != nil {
		if err := t.migrate(ctx, t.DB, m.meaning != nil); err != nil {
			return tables{}, err
		}
		return t, nil
	}
	db, err := database.OpenFile(ctx, m.at.file(), 3) // so that a search need not wait for the indexer
	if err != nil {
		return tables{}, fmt.Errorf("open %q: %w: move the file away to begin a new memory", m.at.file(), err)
	}
	if err := (sqlite{}).migrate(ctx, db, true); err != nil {
		return tables{}, errors.Join(fmt.Errorf("open %q: %w", m.at.file(), err), db.Close())
	}
	return tables{db, sqlite{}}, nil
}

// use runs one step on the database, and words its error.
func (m *Memory) use(ctx context.Context, step string, do func(tables) error) error {
	db, err := m.open(ctx)
	if err == nil {
		err = do(db)
	}
	if err == nil || ctx.Err() == nil && errors.Is(err, ErrKeywordsOnly) {
		return err
	}
	return fmt.Errorf("%s: %w", step, cmp.Or(ctx.Err(), err))
}

// blank says that nothing was ever stored, so that a look need not make the file.
func (m *Memory) blank() bool {
	_, err := os.Stat(m.at.file())
	return m.at.Server == nil && errors.Is(err, os.ErrNotExist)
}

// Learn keeps entries, except those that it has or was told to forget. They are
// kept even if the error is [ErrKeywordsOnly].
func (m *Memory) Learn(ctx context.Context, entries []Entry) error {
	if len(entries) == 0 {
		return nil
	}
	return m.use(ctx, "remember the run", func(db tables) error {
		err := db.transact(ctx, func(ctx context.Context, tx database.Tx) error { return db.add(ctx, tx, entries) })
		if err != nil {
			return err
		}
		// A person waits for the run to end, and Index embeds whatever is left.
		return m.meaning.catchUp(ctx, db, min(len(entries), embedBatch), shortWait)
	})
}

// Learned returns all that runs have left, oldest first.
func (m *Memory) Learned(ctx context.Context) (entries []Entry, err error) {
	if m.blank() {
		return []Entry{}, nil
	}
	err = m.use(ctx, "list the memory", func(db tables) (err error) {
		entries, err = selectEntries(ctx, db, `entries WHERE learned = 1 ORDER BY time, n`)
		return err
	})
	return entries, err
}

// Latest returns the newest entries of a kind that runs leave.
func (m *Memory) Latest(ctx context.Context, kind Kind, limit int) (entries []Entry, err error) {
	if m.blank() {
		return nil, nil
	}
	err = m.use(ctx, "list the memory", func(db tables) (err error) {
		entries, err = selectEntries(ctx, db, `entries WHERE learned = 1 AND kind = $1 ORDER BY time DESC, n DESC LIMIT $2`, kind, limit)
		return err
	})
	return entries, err
}

// Forget removes entries for good, and returns them. If one id names nothing that
// is or was remembered, it removes none.
func (m *Memory) Forget(ctx context.Context, ids []string) ([]Entry, error) {
	var removed []Entry
	err := m.use(ctx, "forget", func(db tables) error {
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

// forget leaves the entry's vector, which nothing finds without it, for [meaning.prune].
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
