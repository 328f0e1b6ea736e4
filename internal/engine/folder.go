package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/engine/checkout"
	"github.com/symphony/symphony/internal/engine/remote"
	"github.com/symphony/symphony/internal/engine/runref"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/workspace"
)

// Folder describes a folder that a person has been given.
type Folder struct {
	Path string
	// Conflicts are for the person to resolve.
	Conflicts []git.Conflict
	// Notes are what else the person should know, such as that setup failed.
	Notes []string
}

// openFolder fills the folder of a taken task, or brings it up to date.
func (env *runEnv) openFolder(ctx context.Context, task plan.ID) (Folder, error) {
	f, err := env.taskFolder(ctx, env.log, task)
	if err != nil {
		return Folder{}, err
	}
	defer f.Release()
	// Merging may run a command that rebuilds a lockfile, as in a job. The rules know nothing of this job.
	j := &job{runEnv: env, Job: run.Job{Task: task}, stop: ctx, checkouts: env.preparer(env.program)}
	var order run.AttemptStarted
	var last run.FolderOpened
	var commits []change.Commit
	if err := env.log.View(ctx, func(s *run.State) {
		t := s.Task(task)
		order, j.gateSet = s.StartOf(t), s.GateSet
		commits = remote.JobCommits(s, run.Job{Task: task, Order: order})
		if t.Takeover != nil && t.Takeover.Folder != nil {
			last = *t.Takeover.Folder
		}
	}); err != nil {
		return Folder{}, err
	}
	if err := env.Exchange.Fetch(ctx, env.log.ID, commits...); err != nil {
		return Folder{}, err
	}
	reading, err := env.saveFolder(ctx, env.log.ID, task, f)
	if err != nil {
		return Folder{}, err
	}
	contents, start, err := j.folderContents(ctx, order, f, reading, last.Path == f.Dir)
	if err != nil {
		return Folder{}, err
	}
	if err := f.Fill(context.WithoutCancel(ctx), reading, contents); err != nil {
		return Folder{}, err
	}
	folder, err := setUpFolder(ctx, j.checkouts, f, j.gateSet.Setup)
	if err != nil {
		return Folder{}, err
	}
	if _, err := env.saveFolder(ctx, env.log.ID, task, f); err != nil {
		return Folder{}, err
	}
	folder.Conflicts, folder.Notes = start.Conflicts, append(folder.Notes, start.notes()...)
	if last.Path != "" && last.Path != f.Dir {
		folder.Notes = append(folder.Notes, fmt.Sprintf("the task had the folder %s before; edits that were not submitted are still there", last.Path))
	}
	// The log names the files without the person's edits, which stay on this machine until they are submitted.
	opened := run.FolderOpened{Task: task, Path: f.Dir, Onto: order.Onto, BuildsOn: order.BuildsOn, Tree: change.Change{Before: contents.Tree.Before, After: contents.Known}}
	_, err = env.submit(ctx, opened)
	return folder, err
}

// folderContents merges a task's starting point with the work in its folder. isCurrent is true if the log names the folder.
func (j *job) folderContents(ctx context.Context, order run.AttemptStarted, f *workspace.Folder, r workspace.Reading, isCurrent bool) (workspace.Contents, startingPoint, error) {
	start, err := j.findStartingPoint(ctx, order)
	if err != nil {
		return workspace.Contents{}, start, err
	}
	c := workspace.Contents{Tree: start.Tree, Known: start.Tree.After}
	if order.Carry != nil {
		c.Includes = order.Carry.After
	}
	own, hasAllWork := r.Change, order.Carry == nil || f.Includes(c.Includes)
	if own.After == "" && isCurrent { // Symphony's home was deleted, but the repository has the last saved work.
		if own, err = j.savedAt(ctx, runref.Folder(j.log.ID, j.Task)); err != nil {
			return c, start, err
		}
		hasAllWork = true
	}
	if own.After == "" {
		return c, start, nil
	}
	if own.Before != c.Tree.Before && c.Tree.Before != order.Onto { // A merge makes a new commit each time, even of the same files.
		if same, err := j.Repo.SameFiles(ctx, own.Before, c.Tree.Before); err != nil {
			return c, start, err
		} else if same {
			c.Tree.Before = own.Before
		}
	}
	onto := c.Tree.Before
	if hasAllWork {
		start.Conflicts = slices.DeleteFunc(start.Conflicts, func(c git.Conflict) bool { return !slices.Contains(start.MarkedInBase, c.Path) })
	} else { // Someone else has worked on the task since, so only the edits that were never submitted are added.
		onto, own.Before = c.Tree.After, f.Known()
	}
	merged, err := j.merge(ctx, onto, own)
	c.Tree.After, start.Conflicts = merged.Commit, append(start.Conflicts, merged.Conflicts...)
	start.KeptBoth = slices.Compact(slices.Sorted(slices.Values(append(start.KeptBoth, merged.KeptBoth...))))
	return c, start, err
}

// notes describes the earlier work that is not in the files, and the conflicts that Symphony settled.
func (s startingPoint) notes() (notes []string) {
	for _, l := range s.SideWork {
		notes = append(notes, fmt.Sprintf("the agent left work in %s", l))
	}
	for _, text := range slices.Concat(s.SubmoduleChanges, s.RemovedSecrets) {
		notes = append(notes, "about the agent's work: "+text)
	}
	if len(s.KeptBoth) > 0 {
		notes = append(notes, describeKeptBoth("this task", s.KeptBoth))
	}
	for _, file := range s.BaseConflicts {
		notes = append(notes, "other tasks of its group conflict with each other in "+file)
	}
	return notes
}

// setUpFolder runs setup in a folder that has just been filled. A step that fails only leaves a note.
func setUpFolder(ctx context.Context, p checkout.Preparer, f *workspace.Folder, steps []gatespec.SetupStep) (Folder, error) {
	failure, err := p.SetUp(ctx, f, steps, false)
	folder := Folder{Path: f.Dir, Notes: append(f.Notices(), f.Notes...)}
	if failure != nil {
		folder.Notes = append(folder.Notes, p.Checker.Mask(failure.Error()))
	}
	return folder, err
}

// taskFolder opens the folder of a task, whether or not it exists. The caller releases it.
func (e *Engine) taskFolder(ctx context.Context, log *store.Log, task plan.ID) (*workspace.Folder, error) {
	var name workspace.FolderName
	if err := log.View(ctx, func(s *run.State) { name = FolderName(s, task) }); err != nil {
		return nil, err
	}
	return e.Pool.Folder(ctx, name)
}

// FolderName identifies the folder of a task.
func FolderName(s *run.State, task plan.ID) workspace.FolderName {
	return workspace.FolderName{Run: string(s.ID), Task: string(task), Began: s.Began.UnixMilli()}
}

// saveFolder reads a task's folder, and keeps its files under a ref.
func (e *Engine) saveFolder(ctx context.Context, id run.ID, task plan.ID, f *workspace.Folder) (workspace.Reading, error) {
	r, err := f.Read(ctx)
	if err == nil && f.Exists() {
		err = e.Repo.SetRef(ctx, runref.Folder(id, task), r.After)
	}
	return r, err
}

// savedAt returns the change of the snapshot at a ref. It is zero if there is no such ref.
func (e *Engine) savedAt(ctx context.Context, ref string) (saved change.Change, err error) {
	if saved.After, err = e.Repo.Ref(ctx, ref); err == nil && saved.After != "" {
		saved.Before, err = e.Repo.Parent(ctx, saved.After)
	}
	return saved, err
}
