package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/engine/checkout"
	"github.com/symphony/symphony/internal/engine/runref"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/workspace"
)

// WorkSoFar returns the change of a task as it is now, or that of the whole run if task is empty. It disturbs no
// job. The checker masks the change's secrets from then on.
func (e *Engine) WorkSoFar(ctx context.Context, log *store.Log, task plan.ID) (change.Change, error) {
	var work change.Change
	var openAttempt string // the ref of an attempt that has not ended
	var taken bool
	var unknown error
	if err := log.View(ctx, func(s *run.State) {
		if work = (change.Change{Before: s.Base, After: s.Head}); task == "" {
			return
		}
		var t *run.Task
		if t, unknown = s.Lookup(task); unknown != nil {
			return
		}
		work, taken = loggedWork(s, t), t.Takeover != nil && t.Takeover.Folder != nil
		if s.Jobs[t.Latest().Job] != nil {
			openAttempt = runref.Work(s.ID, task, t.Latest().Number)
		}
	}); err != nil || unknown != nil {
		return work, cmp.Or(err, unknown)
	}
	var fresh change.Change
	var err error
	if taken {
		fresh, err = e.readFolder(ctx, log, task)
	} else if openAttempt != "" {
		if fresh, err = e.Pool.Peek(ctx, openAttempt); err == nil && fresh.After == "" {
			fresh, err = e.savedAt(ctx, openAttempt)
		}
	}
	if work = cmp.Or(fresh, work); err == nil && fresh.After == "" {
		err = e.Exchange.Fetch(ctx, log.ID, work.Before, work.After)
	}
	if err == nil {
		_, err = e.learnSecrets(ctx, work)
	}
	return work, err
}

// loggedWork returns the latest change of a task that the log has.
func loggedWork(s *run.State, t *run.Task) change.Change {
	alone := slices.IndexFunc(s.Landings, func(l run.Landing) bool { return l.After == t.Commit && len(l.Tasks) == 1 })
	switch {
	case t.Phase == run.Done && alone >= 0:
		return s.Landings[alone].Change
	case t.Takeover != nil && t.Takeover.Submission != nil:
		return t.Takeover.Submission.Change
	case s.Jobs[t.Latest().Job] != nil && t.Latest().LiveSnapshot != nil:
		return t.Latest().LiveSnapshot.Change
	case t.Work() != nil:
		return t.Work().Change
	}
	return checkout.At(s.Head)
}

// readFolder returns the work in a task's folder. It is zero if this machine has never had that folder.
func (e *Engine) readFolder(ctx context.Context, log *store.Log, task plan.ID) (change.Change, error) {
	f, err := e.taskFolder(ctx, log, task)
	if err != nil {
		return change.Change{}, err
	}
	defer f.Release()
	r, err := e.saveFolder(ctx, log.ID, task, f)
	return r.Change, err
}

// Preview returns a throwaway folder that holds [Engine.WorkSoFar] as uncommitted changes, with setup done.
func (e *Engine) Preview(ctx context.Context, log *store.Log, task plan.ID) (Folder, error) {
	tree, err := e.WorkSoFar(ctx, log, task)
	if err != nil {
		return Folder{}, err
	}
	if task == "" { // The run's work is committed, so its history is there to read.
		tree = checkout.At(tree.After)
	}
	var steps []gatespec.SetupStep
	if err := log.View(ctx, func(s *run.State) { steps = s.GateSet.Setup }); err != nil {
		return Folder{}, err
	}
	program, err := e.linkProgram()
	if err != nil {
		return Folder{}, err
	}
	f, err := e.Pool.Preview(ctx, tree)
	if err != nil {
		return Folder{}, err
	}
	defer f.Release()
	if f.Exists() {
		return Folder{Path: f.Dir}, nil
	}
	if err := f.Fill(ctx, workspace.Reading{}, workspace.Contents{Tree: tree, Known: tree.After}); err != nil {
		return Folder{}, err
	}
	return setUpFolder(ctx, e.preparer(program), f, steps)
}
