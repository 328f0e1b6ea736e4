package store

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/symphony/symphony/internal/run"
)

var errFull = errors.New("no space left on its disk: free some")

// explain replaces an error that a full disk caused, which SQLite often reports as a plain I/O error.
func (s *Store) explain(err error) error {
	fault, ok := errors.AsType[*sqlite.Error](err)
	if ok && (fault.Code() == codes.SQLITE_FULL || s.diskNearlyFull()) || errors.Is(err, syscall.ENOSPC) {
		return fmt.Errorf("write to the store in %s: %w", s.dir, errFull)
	}
	return err
}

// diskNearlyFull reports whether the disk has less free space than SQLite may need for one write.
func (s *Store) diskNearlyFull() bool {
	var disk syscall.Statfs_t
	return syscall.Statfs(s.dir, &disk) == nil && disk.Bavail*uint64(disk.Bsize) < 256<<10
}

// presumeAbandoned makes readers see the run as it will be once its owner's death can be recorded. They see
// it that way until the log grows.
func (l *Log) presumeAbandoned(ctx context.Context, row runRow) error {
	replay := l.store.uncached(row.Key)
	if err := replay.catchUp(ctx, l.store.db, row); err != nil {
		return err
	}
	logged := replay.state.Seq
	if _, err := run.Decide(replay.state, row.owner.abandoned(), time.Now().UTC()); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.catchUp(ctx, l.store.db, row)
	l.presumed, replay.state.Seq = replay.state, logged
	return err
}
