package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/engine/base"
	"github.com/symphony/symphony/internal/engine/runref"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/run"
)

// ErrNeedsSync is part of the refusal of a merge that can be tried again after [Host.Sync].
const ErrNeedsSync = run.Refusal("the run needs a sync first")

// Sync asks a run to merge its base branch, through the gates. It returns once the request is recorded, and
// the run is resumed if this host may do that.
func (h *Host) Sync(ctx context.Context, id run.ID) error {
	if _, err := h.requireBase(ctx, id); err != nil {
		return err
	}
	if err := h.requireResumable(ctx, id); err != nil {
		return err
	}
	_, err := h.Steer(ctx, id, run.Sync{})
	return err
}

// requireBase is readBase for a run that must exist and have a base branch.
func (a *App) requireBase(ctx context.Context, id run.ID) (base.Run, error) {
	r, err := a.readBase(ctx, id)
	switch {
	case err != nil:
		return r, err
	case r.ID == "":
		ids, err := a.Store.Runs(ctx)
		return r, cmp.Or(err, NoSuchRun(id, ids))
	case r.Branch == "":
		return r, run.Refusal(r.NoBranch())
	}
	return r, nil
}

// BaseMove is what [App.MoveBase] did.
type BaseMove struct {
	// Branch is the short name of the user's branch.
	Branch string
	// Change is zero if the branch had the run's work already.
	change.Change
}

// MoveBase moves the base branch of a run that is done forward to the run's head, along with the files of its
// checkout. For a remote-tracking base, it moves the local branch of that name. It makes no commit, pushes
// nothing, and is safe to repeat.
//
// A [run.Refusal] means that nothing was changed. [ErrNeedsSync] is returned only if nothing else is known to
// stand in the way, so that nobody pays for a sync in vain.
func (a *App) MoveBase(ctx context.Context, id run.ID) (BaseMove, error) {
	r, err := a.requireBase(ctx, id)
	if err == nil {
		err = a.requireDone(ctx, r)
	}
	if err != nil {
		return BaseMove{}, err
	}
	found, err := a.engine.CompareWithBase(ctx, r)
	if err != nil || found.Problem != "" {
		return BaseMove{}, cmp.Or[error](err, run.Refusal(found.Problem))
	}
	branch, tip, err := a.localBranchFor(ctx, id, found)
	if err != nil {
		return BaseMove{}, err
	}
	fork, err := a.Repo.ForkPoint(ctx, r.Head, tip)
	if err != nil {
		return BaseMove{}, err
	}
	ungated, err := a.hasUngatedCommits(ctx, r)
	switch {
	case err != nil:
		return BaseMove{}, err
	case fork == r.Head && !ungated:
		return BaseMove{Branch: branch.Short()}, nil
	case found.HasWork && found.Tip != r.Head && !ungated:
		return BaseMove{Branch: found.Branch.Short()}, nil
	}
	if fork != tip && branch != found.Branch {
		if err := a.requirePushed(ctx, id, branch, tip, found); err != nil {
			return BaseMove{}, err
		}
	}

	move := BaseMove{Branch: branch.Short(), Change: change.Change{Before: tip, After: r.Head}}
	if ungated || found.Theirs.After != "" {
		// Whatever the sync brings, the run's own files will have to be written.
		err = cmp.Or[error](a.Repo.CheckFastForward(ctx, branch, change.Change{Before: cmp.Or(found.Theirs.Before, tip), After: r.Head}), ErrNeedsSync)
	} else {
		err = a.Repo.FastForward(ctx, branch, move.Change)
	}
	return move, explainBaseMove(id, branch, err)
}

// requireDone refuses a run whose branch is not finished.
func (a *App) requireDone(ctx context.Context, r base.Run) error {
	log := a.Store.Log(r.ID)
	if err := log.Reap(ctx); err != nil {
		return err
	}
	var status run.Status
	var live bool
	var head change.Commit
	if err := log.View(ctx, func(s *run.State) { status, live, head = s.Status(), s.Live, s.Head }); err != nil {
		return err
	}
	next, hint := "resume it", " with `symphony run --id %s`"
	switch {
	case status == run.RunDone && head == r.Head:
		return a.updateLocalBranch(ctx, log)
	case status == run.RunDone:
		return refuse("run %s has just landed more work: try again", r.ID)
	case live:
		next, hint = "wait for it", " with `symphony watch %s`"
	case status == run.RunEscalated:
		next, hint = "it needs you first", ", as `symphony status %s` shows"
	}
	return withHint(refuse("run %s is not done, so it cannot be merged: %s", r.ID, next), hint, r.ID)
}

// hasUngatedCommits reports whether a person has changed a run's branch since the run ended.
func (a *App) hasUngatedCommits(ctx context.Context, r base.Run) (bool, error) {
	tip, err := a.Repo.Ref(ctx, runref.Branch(r.ID))
	return tip != "" && tip != r.Head, err
}

// localBranchFor returns the user's branch that stands for a base branch, and its tip.
func (a *App) localBranchFor(ctx context.Context, id run.ID, found base.Comparison) (git.Branch, change.Commit, error) {
	if found.Branch.IsLocal() {
		return found.Branch, found.Tip, nil
	}
	_, name, err := a.Repo.RemoteOf(ctx, found.Branch)
	if err != nil {
		return "", "", err
	}
	tip, err := a.Repo.Ref(ctx, string(git.LocalBranch(name)))
	if err == nil && (name == "" || tip == "") {
		err = withHint(refuse("the base of run %s is %s, which has no local branch to move, and Symphony does not push to it: create that branch, or open a pull request",
			id, found.Branch.Short()), " with `symphony run --id %s --pr`", id)
	}
	return git.LocalBranch(name), tip, err
}

// requirePushed refuses a local branch with commits that no sync with its remote branch would bring in.
func (a *App) requirePushed(ctx context.Context, id run.ID, local git.Branch, tip change.Commit, found base.Comparison) error {
	pushed, err := a.Repo.IsAncestor(ctx, tip, found.Tip)
	if err != nil || pushed {
		return err
	}
	return refuse("run %s follows %s, and your %s has commits that neither has, so it cannot move forward: push them and try again, or run `git merge %s` on %[3]s",
		id, found.Branch.Short(), local.Short(), id.Branch())
}

// explainBaseMove turns git's reasons not to move a branch into refusals.
func explainBaseMove(id run.ID, branch git.Branch, err error) error {
	if busy, ok := errors.AsType[git.BusyError](err); ok {
		return refuse("%s is not moved, because %v: finish or abort it, and try again", branch.Short(), busy)
	}
	if edits, ok := errors.AsType[git.EditsError](err); ok {
		return refuse("%s is not moved, because that would overwrite uncommitted work in %s: %s\nCommit, stash or move those files, and try again",
			branch.Short(), edits.Checkout, english.List(edits.Paths))
	}
	if errors.Is(err, git.ErrMoved) || errors.Is(err, ErrNeedsSync) {
		return withHint(fmt.Errorf("%s or %s has new commits, so %w: sync it, wait until it is done, and merge again", branch.Short(), id.Branch(), ErrNeedsSync),
			" (`symphony merge %s` does all that)", id)
	}
	return err
}

func refuse(format string, args ...any) error { return run.Refusal(fmt.Sprintf(format, args...)) }
