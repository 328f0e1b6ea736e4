package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/engine/runref"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/workspace"
)

// Pruner removes runs. Their branches stay, and so does what memory has learned from them.
type Pruner struct {
	*App // Its store must be open.
	// LogsOnly removes only the runs' transcripts and prompts.
	LogsOnly bool
}

// Old returns the runs that were over before a time, oldest first. It also returns
// the errors of the runs that cannot be read, whose age is unknown.
func (p Pruner) Old(ctx context.Context, before time.Time) (ids []run.ID, unreadable []string, err error) {
	runs, err := p.Store.Summaries(ctx, store.Page{})
	for _, r := range slices.Backward(runs) {
		// The files of a job that a dead owner left may hold an outcome that the log lacks.
		if r.State.Over() && r.Updated.Before(before) && (!p.LogsOnly || r.OpenJobs == 0) {
			ids = append(ids, r.ID)
		} else if r.State == report.Unreadable {
			unreadable = append(unreadable, r.Error)
		}
	}
	return ids, unreadable, err
}

// Prune removes one run. It removes the run's refs before its log, so that after a failure a second call can
// finish the work.
func (p Pruner) Prune(ctx context.Context, id run.ID) error {
	log := p.Store.Log(id)
	if status, err := log.Status(ctx); err != nil {
		return err
	} else if status.Live {
		return fmt.Errorf("run %s is at work: `symphony cancel %[1]s` stops it", id)
	}
	if p.LogsOnly {
		err := log.RemoveTranscripts(ctx)
		if errors.Is(err, store.ErrUncollected) {
			return fmt.Errorf("run %s was interrupted, and %w: first `symphony run --id %[1]s`", id, err)
		}
		return err
	}
	if err := p.eachFolder(ctx, id, func(f *workspace.Folder) error { return f.Remove(ctx) }); err != nil {
		return err
	}
	if x := p.engine.Exchange; x != nil {
		if err := p.updateLocalBranch(ctx, log); err != nil {
			return fmt.Errorf("keep the branch of run %s: %w", id, err)
		}
		if err := x.Remote.DeleteRefs(ctx, runref.Prefix(id)); err != nil {
			return fmt.Errorf("remove the refs of run %s from the remote %s: %w", id, x.Remote.Name, err)
		}
	}
	if err := p.removeRefs(ctx, id); err != nil {
		return err
	}
	return log.Remove(ctx)
}

// CountsToday reports whether the run has spent part of today's daily budget. Removing such a run would give
// that part back.
func (p Pruner) CountsToday(ctx context.Context, id run.ID) (counts bool, err error) {
	if daily := p.Settings.DailyBudget; daily.Tokens > 0 || daily.USD > 0 {
		err = p.Store.Log(id).View(ctx, func(s *run.State) {
			spent := s.SharedUsage(time.Now()).Spent
			counts = spent.Tokens > 0 || spent.USD > 0
		})
	}
	return counts, err
}

func (p Pruner) removeRefs(ctx context.Context, id run.ID) error {
	refs, err := p.Repo.Refs(ctx, runref.Prefix(id))
	if err != nil {
		return err
	}
	return p.Repo.DeleteRefs(ctx, slices.Collect(maps.Keys(refs))...)
}

// Tidy removes this machine's files and refs of runs that another machine has pruned, and the backup of Symphony's
// git objects. It also removes the cached gate passes and the silent workers that are older than before.
func (p Pruner) Tidy(ctx context.Context, before time.Time) error {
	strays, err := p.Store.Strays(ctx)
	for i := 0; i < len(strays) && err == nil; i++ {
		if err = p.removeRefs(ctx, strays[i]); err == nil {
			err = os.RemoveAll(string(p.Store.Log(strays[i]).Files()))
		}
	}
	if err != nil {
		return err
	}
	p.Repo.DropBackup()
	return p.Store.Tidy(ctx, before)
}
