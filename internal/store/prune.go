package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store/database"
)

// ErrUncollected means that a run's files hold finished work of agents that its log does not record yet.
var ErrUncollected = errors.New("its files hold work that is not yet in its log")

// prunedKey is the prefix of the cursor that tells other machines that a run has been pruned.
const prunedKey = "pruned "

// Remove deletes a run's events, summary and files. It returns [ErrOwned] if the run has an owner.
func (l *Log) Remove(ctx context.Context) error {
	return l.update(ctx, func(u *update) error {
		return u.prune(string(l.Files()), `INSERT INTO cursors (key, value) VALUES ('`+prunedKey+`' || $1, 'yes') ON CONFLICT DO NOTHING`,
			`DELETE FROM run_files WHERE run = $1`, `DELETE FROM assignments WHERE run = $1`, `DELETE FROM events WHERE run = $1`, `DELETE FROM runs WHERE id = $1`)
	})
}

// RemoveTranscripts deletes the transcripts and prompts of a run's jobs. It returns [ErrOwned] if the run
// has an owner.
func (l *Log) RemoveTranscripts(ctx context.Context) error {
	return l.update(ctx, func(u *update) error {
		if u.owner.token == "" && len(u.state.Jobs) > 0 {
			return ErrUncollected
		}
		return u.prune(l.Files().join("jobs"), `DELETE FROM run_files WHERE run = $1 AND name LIKE 'jobs/%'`)
	})
}

func (u *update) prune(folder string, statements ...string) error {
	if u.owner.token != "" {
		return ErrOwned
	}
	for _, statement := range statements {
		if err := u.exec(statement, u.ID); err != nil {
			return err
		}
	}
	// The folder is removed while the run is locked, so no new run can have taken the id yet.
	return os.RemoveAll(folder)
}

// discardStaleFiles removes what this machine still has of an earlier run with the
// same id, which another machine has pruned. A link in the folder says which run
// the files belong to. A failure only leaves the files, so it is not reported.
func (l *Log) discardStaleFiles(ctx context.Context) {
	if !l.Shared() {
		return
	}
	link := l.Files().join("created")
	_ = l.update(ctx, func(u *update) error { // The transaction keeps other processes out.
		created := strconv.FormatInt(u.created, 10)
		previous, err := os.Readlink(link)
		if previous == created {
			return nil
		} else if err == nil {
			// The settings and the attachments are those of the new run already.
			for _, name := range []string{"jobs", "tasks", "effects", "after-merge", "created"} {
				_ = os.RemoveAll(l.Files().join(name))
			}
		}
		return errors.Join(os.MkdirAll(string(l.Files()), 0o700), os.Symlink(created, link))
	})
}

// Tidy deletes the gate passes and the silent workers from before a time, and returns the database's free
// space to the disk.
func (s *Store) Tidy(ctx context.Context, before time.Time) error {
	err := errors.Join(
		database.Exec(ctx, s.db, `DELETE FROM passes WHERE time < $1`, before.UnixMilli()),
		database.Exec(ctx, s.db, `DELETE FROM workers WHERE heartbeat < $1 AND `+s.db.Silent("heartbeat"), before.UnixMilli()),
	)
	if err != nil || s.Shared() { // PostgreSQL vacuums by itself.
		return err
	}
	if live, err := database.First[bool](ctx, s.db, `SELECT TRUE FROM runs WHERE owner != '' LIMIT 1`); live || err != nil {
		return err // VACUUM would block the live runs. SQLite reuses the free space in any case.
	}
	return s.explain(database.Exec(ctx, s.db, `VACUUM`))
}

// Strays lists the runs that have files on this machine, and that another machine has pruned. A run that is
// only missing from the database is not listed, because this may be another database or an older backup.
func (s *Store) Strays(ctx context.Context) (strays []run.ID, err error) {
	folders, err := os.ReadDir(filepath.Join(s.dir, "runs"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list the runs' files: %w", err)
	}
	known, err := s.Runs(ctx)
	for i := 0; i < len(folders) && err == nil; i++ {
		var pruned string
		id := run.ID(folders[i].Name())
		pruned, err = s.Cursor(ctx, prunedKey+string(id))
		// A recent folder may belong to a new run with that id, whose attachments are written before its log.
		if info, gone := folders[i].Info(); gone == nil && pruned != "" && time.Since(info.ModTime()) > time.Hour && !slices.Contains(known, id) {
			strays = append(strays, id)
		}
	}
	return strays, err
}
