package app

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/engine/runref"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// branchState is what a run's log says about the run's branch.
type branchState struct {
	runExists, live bool
	// landing is true if a job that moves the branch is unfinished.
	landing bool
	// replacesBase is [run.State.SyncReplacesBase].
	replacesBase bool
	// head is where the branch should be, and formerHeads are where it has been.
	head        change.Commit
	formerHeads []change.Commit
}

// branchStateOf reads the branch's state from a run's state. If the run does not exist yet, its head is base.
func branchStateOf(s *run.State, base change.Commit) branchState {
	b := branchState{runExists: s.Seq > 0, live: s.Live, replacesBase: s.SyncReplacesBase(), head: cmp.Or(s.Head, base)}
	for _, l := range s.Landings {
		b.formerHeads = append(b.formerHeads, l.Before)
	}
	for _, j := range s.Jobs {
		if _, lands := j.Order.(run.LandStarted); lands {
			b.landing = true
		}
	}
	return b
}

// fastForward moves a run's branch to a commit that was made elsewhere, but only if the
// branch is at one of the commits in from. An empty commit there stands for a missing branch.
func (a *App) fastForward(ctx context.Context, id run.ID, from []change.Commit, to change.Commit) error {
	tip, err := a.Repo.Ref(ctx, runref.Branch(id))
	if err != nil || !slices.Contains(from, tip) {
		return err
	}
	if worktree, err := a.Repo.CheckedOut(ctx, id.Branch()); err != nil || worktree != "" {
		return cmp.Or(err, fmt.Errorf("%s is checked out in %s, so it cannot take the commits that were made elsewhere: switch that checkout to another branch", id.Branch(), worktree))
	}
	return a.Repo.MoveRef(ctx, runref.Branch(id), tip, to)
}

// updateLocalBranch gives this clone's branch all the commits that a run has landed, on any machine.
func (a *App) updateLocalBranch(ctx context.Context, log *store.Log) error {
	var b branchState
	if err := log.View(ctx, func(s *run.State) { b = branchStateOf(s, "") }); err != nil || len(b.formerHeads) == 0 {
		return err
	}
	if err := a.FetchCommits(ctx, log.ID, b.head); err != nil {
		return err
	}
	return a.fastForward(ctx, log.ID, append(b.formerHeads, ""), b.head)
}

// ValidateBranchName returns an error if git could not create the branch of a new run with this id.
func (a *App) ValidateBranchName(ctx context.Context, id run.ID) error {
	branches, err := a.Repo.Refs(ctx, "refs/heads/symphony")
	for _, ref := range slices.Sorted(maps.Keys(branches)) {
		name := strings.TrimPrefix(ref, "refs/heads/")
		if name == id.Branch() {
			return withHint(fmt.Errorf("the branch %s exists already: delete it, or give the run another id", name), " with --id")
		}
		if strings.HasPrefix(id.Branch(), name+"/") || strings.HasPrefix(name, id.Branch()+"/") {
			return fmt.Errorf("git cannot hold the branch %s beside your branch %s: rename that with `git branch -m %[2]s NEW`", id.Branch(), name)
		}
	}
	return err
}
