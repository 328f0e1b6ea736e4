package database

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // registers its driver
)

// OpenFile opens a SQLite database that several processes may share, making it if need be.
func OpenFile(ctx context.Context, path string, connections int) (*DB, error) {
	source := url.URL{Scheme: "file", Path: path, RawQuery: url.Values{
		"_pragma": {"busy_timeout(30000)", "journal_mode(WAL)", "synchronous(NORMAL)", "foreign_keys(ON)"},
		"_txlock": {"immediate"},
	}.Encode()}
	pool, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(connections)
	db := &DB{SQL: pool, dir: filepath.Dir(path)}
	// Without the lock, processes that start together would race to turn on the write-ahead log.
	unlock, err := db.lockFile(ctx, filepath.Base(path))
	if err == nil {
		defer unlock()
		err = pool.PingContext(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return db, nil
}

func (db *DB) lockFile(ctx context.Context, name string) (unlock func(), err error) {
	dir := filepath.Join(db.dir, "locks")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, name))
	_, err = lock.TryLockContext(ctx, 5*time.Millisecond)
	return func() { lock.Close() }, err
}
