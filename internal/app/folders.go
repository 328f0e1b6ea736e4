package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/symphony/symphony/internal/engine"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/workspace"
)

// InCheckout returns the project with the user's checkout as its folder, if its folder is that of a taken task or a
// preview. Those are repositories of their own, which have no runs.
func (p Project) InCheckout() Project {
	if home, err := p.Home(); err == nil {
		if checkout := workspace.CheckoutOf(home, p.Dir); checkout != "" {
			p.Dir = checkout
		}
	}
	return p
}

// CleanFolders removes the folders of the tasks that are no longer with a person, unless they hold work that was
// never submitted. s is nil if the repository has no store.
func CleanFolders(ctx context.Context, pool *workspace.Pool, s *store.Store) (cleaned workspace.Cleaned, err error) {
	names, err := pool.FolderNames()
	if err != nil {
		return cleaned, err
	}
	for _, name := range names {
		f, err := pool.Folder(ctx, name)
		if err != nil {
			cleaned.Kept = append(cleaned.Kept, workspace.Kept{Dir: "the folder of task " + name.Task, Reason: err.Error()})
			continue
		}
		if err := cleanFolder(ctx, s, name, f); err != nil {
			cleaned.Kept = append(cleaned.Kept, workspace.Kept{Dir: f.Dir, Reason: err.Error()})
		} else {
			cleaned.Removed++
		}
		f.Release()
	}
	return cleaned, nil
}

func cleanFolder(ctx context.Context, s *store.Store, name workspace.FolderName, f *workspace.Folder) error {
	var taken bool
	if s != nil {
		if err := s.Log(run.ID(name.Run)).View(ctx, func(s *run.State) {
			t := s.Task(plan.ID(name.Task))
			taken = t != nil && t.Takeover != nil && engine.FolderName(s, t.ID) == name
		}); err != nil {
			return err
		}
	}
	if taken {
		return fmt.Errorf("you have taken task %s of run %s", name.Task, name.Run)
	}
	if err := requireNoWork(ctx, f); err != nil {
		return err
	}
	if f.InUse(ctx) {
		return errors.New("in use")
	}
	return f.Remove(ctx)
}

// ErrUnsubmitted means that a task's folder holds a person's work that the run does not have.
var ErrUnsubmitted = errors.New("work that was not submitted")

func requireNoWork(ctx context.Context, f *workspace.Folder) error {
	work, err := f.Unsubmitted(ctx)
	if err == nil && work != "" {
		return fmt.Errorf("it has %w (%s); delete the folder if you do not need that", ErrUnsubmitted, work)
	}
	return err
}

// RequireSubmitted returns [ErrUnsubmitted] if pruning a run would delete a person's work.
func (p Pruner) RequireSubmitted(ctx context.Context, id run.ID) error {
	if p.LogsOnly {
		return nil
	}
	return p.eachFolder(ctx, id, func(*workspace.Folder) error { return nil })
}

// eachFolder calls do with each folder of a run. It stops at a folder that holds work which was not submitted.
func (p Pruner) eachFolder(ctx context.Context, id run.ID, do func(*workspace.Folder) error) error {
	names, err := p.engine.Pool.FolderNames()
	if err != nil {
		return err
	}
	for _, name := range names {
		if name.Run != string(id) {
			continue
		}
		f, err := p.engine.Pool.Folder(ctx, name)
		if err != nil {
			return err
		}
		if err = requireNoWork(ctx, f); err == nil {
			err = do(f)
		}
		if f.Release(); err != nil {
			return fmt.Errorf("%s: %w", f.Dir, err)
		}
	}
	return nil
}
