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

// ErrUncollected says that a run's files hold what agents have finished, and its log does not yet.
var ErrUncollected = errors.New("its files hold work that is not yet in its log")

// prunedKey begins the cursor by which other machines know that a run is gone for good.
const prunedKey = "pruned "

// Remove forgets a run that is not at work: its events, and its files.
func (l *Log) Remove(ctx context.Context) error {
	return l.update(ctx, func(u *update) error {
		return u.prune(string(l.Files()), `INSERT INTO cursors (key, value) VALUES ('`+prunedKey+`' || $1, 'yes') ON CONFLICT DO NOTHING`,
			`DELETE FROM run_files WHERE run = $1`, `DELETE FROM assignments WHERE run = $1`, `DELETE FROM events WHERE run = $1`, `DELETE FROM runs WHERE id = $1`)
	})
}

// RemoveTranscripts forgets what the agents and gates of a run that is not at work said, and were told.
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
	// While the run is locked, and so before any new one can take its id.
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

// Tidy forgets the gate passes and the silent workers from before a time, and
// gives the room of all that was removed back to the disk.
func (s *Store) Tidy(ctx context.Context, before time.Time) error {
	err := errors.Join(
		database.Exec(ctx, s.db, `DELETE FROM passes WHERE time < $1`, before.UnixMilli()),
		database.Exec(ctx, s.db, `DELETE FROM workers WHERE heartbeat < $1 AND `+s.db.Silent("heartbeat"), before.UnixMilli()),
	)
	if err != nil || s.Shared() { // PostgreSQL vacuums by itself.
		return err
	}
	if live, err := database.First[bool](ctx, s.db, `SELECT TRUE FROM runs WHERE owner != '' LIMIT 1`); live || err != nil {
		return err // It would hold them up. The room is used again in any case.
	}
	return s.explain(database.Exec(ctx, s.db, `VACUUM`))
}

// Strays lists the runs that have files on this machine, and that another machine has pruned.
// That the database lacks a run is not enough: it may be another database, or an older backup.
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
		// A new run of that id has its attachments before it has its log.
		if info, gone := folders[i].Info(); gone == nil && pruned != "" && time.Since(info.ModTime()) > time.Hour && !slices.Contains(known, id) {
			strays = append(strays, id)
		}
	}
	return strays, err
}
