package engine

import (
	"cmp"
	"context"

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
	where, err := locateWork(ctx, log, task, func(*run.State, *run.Task) {})
	if err != nil {
		return change.Change{}, err
	}
	work, err := e.readEdited(ctx, log, task, where, (*workspace.Workspace).Snapshot)
	if err == nil && work.After == "" {
		work, err = where.logged, e.Exchange.Fetch(ctx, log.ID, where.logged.Before, where.logged.After)
	}
	if err == nil {
		err = e.learnShownSecrets(ctx, work)
	}
	return work, err
}

// workLocation says where the latest work of a task or a run is.
type workLocation struct {
	logged change.Change
	// editedAt is set while an agent or a person edits the files. It is the ref at which their work is saved.
	editedAt string
	taken    bool
}

// locateWork finds the work of a task, or of the run if task is empty. It calls also with the same state, and with
// the task if there is one.
func locateWork(ctx context.Context, log *store.Log, task plan.ID, also func(*run.State, *run.Task)) (where workLocation, unknown error) {
	err := log.View(ctx, func(s *run.State) {
		if task == "" {
			where.logged = change.Change{Before: s.Base, After: s.Head}
			also(s, nil)
			return
		}
		var t *run.Task
		if t, unknown = s.Lookup(task); unknown != nil {
			return
		}
		where = workLocation{logged: loggedWork(s, t), taken: t.Takeover != nil && t.Takeover.Folder != nil}
		if where.taken {
			where.editedAt = runref.Folder(s.ID, task)
		} else if s.Jobs[t.Latest().Job] != nil {
			where.editedAt = runref.Work(s.ID, task, t.Latest().Number)
		}
		also(s, t)
	})
	return where, cmp.Or(err, unknown)
}

// readEdited returns the work in the files that are being edited. It is zero if this machine has no such files.
func (e *Engine) readEdited(ctx context.Context, log *store.Log, task plan.ID, where workLocation, take workspace.Snapshotter) (change.Change, error) {
	switch {
	case where.editedAt == "":
		return change.Change{}, nil
	case where.taken:
		return e.readFolder(ctx, log, task)
	}
	work, err := e.Pool.Peek(ctx, where.editedAt, take)
	if err == nil && work.After == "" {
		return e.savedAt(ctx, where.editedAt)
	}
	return work, err
}

// loggedWork returns the latest change of a task that the log has. For a task that has landed, that is the commit
// that landed, which holds the work of its whole group.
func loggedWork(s *run.State, t *run.Task) change.Change {
	switch landing, landed := s.LandingOf(t); {
	case landed:
		return landing.Change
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
