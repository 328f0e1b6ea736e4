// Package memory keeps what runs have decided, reported and learned, and searches
// it together with the repository's docs and doc comments.
package memory

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git"
)

// Memory is one repository's memory. Its methods may be called at the same time,
// and from several processes.
type Memory struct {
	path    string
	repo    *git.Repo
	meaning *meaning // nil without an embeddings model

	mu     sync.Mutex
	db     *sql.DB
	closed bool
}

// Open returns the memory in dir. It touches nothing until it is used.
func Open(dir string, repo *git.Repo, cfg config.Memory, environ []string) *Memory {
	m := &Memory{path: filepath.Join(dir, "memory.db"), repo: repo}
	if cfg.Embeddings != nil {
		m.meaning = newMeaning(*cfg.Embeddings, environ)
	}
	return m
}

// Close closes the memory. Any later use fails.
func (m *Memory) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed = true; m.db == nil {
		return nil
	}
	return m.db.Close()
}

func (m *Memory) database() (db *sql.DB, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return nil, errors.New("the memory is closed")
	}
	if m.db == nil {
		if m.db, err = connect(m.path); err != nil {
			return nil, fmt.Errorf("open %q: %w", m.path, err)
		}
	}
	return m.db, nil
}

// use runs one step on the database, and words its error.
func (m *Memory) use(ctx context.Context, step string, do func(*sql.DB) error) error {
	db, err := m.database()
	if err == nil {
		err = do(db)
	}
	if err == nil || ctx.Err() == nil && errors.Is(err, ErrWordsOnly) {
		return err
	}
	return fmt.Errorf("%s: %w", step, cmp.Or(ctx.Err(), err))
}

// blank says that nothing was ever stored, so that a look need not make the file.
func (m *Memory) blank() bool {
	_, err := os.Stat(m.path)
	return errors.Is(err, os.ErrNotExist)
}

// Learn keeps entries, except those that it has or was told to forget. They are
// kept even if the error is [ErrWordsOnly].
func (m *Memory) Learn(ctx context.Context, entries []Entry) error {
	if len(entries) == 0 {
		return nil
	}
	return m.use(ctx, "remember the run", func(db *sql.DB) error {
		err := transact(ctx, db, func(tx *sql.Tx) error { return insert(ctx, tx, entries) })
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
	err = m.use(ctx, "list the memory", func(db *sql.DB) (err error) {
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
	err = m.use(ctx, "list the memory", func(db *sql.DB) (err error) {
		entries, err = selectEntries(ctx, db, `entries WHERE learned = 1 AND kind = ? ORDER BY time DESC, n DESC LIMIT ?`, kind, limit)
		return err
	})
	return entries, err
}

// Forget removes entries for good, and returns them. If one id names nothing that
// is or was remembered, it removes none.
func (m *Memory) Forget(ctx context.Context, ids []string) ([]Entry, error) {
	removed := []Entry{}
	err := m.use(ctx, "forget", func(db *sql.DB) error {
		return transact(ctx, db, func(tx *sql.Tx) error {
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

func forget(ctx context.Context, tx *sql.Tx, id string) ([]Entry, error) {
	var gone bool
	if err := tx.QueryRowContext(ctx, `SELECT count(*) FROM forgotten WHERE id = ?`, id).Scan(&gone); err != nil || gone {
		return nil, err
	}
	entries, err := selectEntries(ctx, tx, `entries WHERE id = ?`, id)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("no entry has the id %.40q, so nothing was removed: `symphony memory` shows the ids", id)
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO forgotten VALUES (?1); DELETE FROM entries WHERE id = ?1; DELETE FROM vectors WHERE id = ?1`, id)
	return entries, err
}
