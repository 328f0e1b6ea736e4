// Package base compares a run's branch with the branch that the run is based on.
package base

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/run"
)

// Run is what a comparison needs to know of a run.
type Run struct {
	ID run.ID
	// Branch is the base branch. It is empty if the run started from something else.
	Branch git.Branch
	// StartedFrom is [run.Created.BaseName].
	StartedFrom string
	// Base is the commit that the run last built on, and Head is the tip of the run's branch.
	Base, Head change.Commit
	Landings   []run.Landing
}

// RunOf reads a Run from a run's state.
func RunOf(s *run.State) Run {
	return Run{ID: s.ID, Branch: git.Branch(s.Rules.BaseRef), StartedFrom: s.BaseName, Base: s.Base, Head: s.Head, Landings: slices.Clone(s.Landings)}
}

// NoBranch explains that a run has no base branch.
func (r Run) NoBranch() string {
	return fmt.Sprintf("run %s has no base branch, since %q names none: `git merge %s` brings its work into the branch that you are on", r.ID, r.StartedFrom, r.ID.Branch())
}

// Comparison says how a run's head relates to its base branch.
type Comparison struct {
	// Branch is the branch that was compared, and Tip is its commit. Tip is empty if the branch cannot be read.
	Branch git.Branch
	Tip    change.Commit
	// Theirs is what the branch has and the head lacks. It is zero if there is nothing to merge.
	Theirs change.Change
	// HasWork is true if the branch has all the run's work already, merged or squashed.
	HasWork bool
	// Problem says why the branch must not be merged, and what a person can do.
	Problem string
	// NeverPushed is true if the Problem is only that the remote lacks a branch of which the run used the local version.
	NeverPushed bool
}

// Comparer compares runs with their base branches in one clone.
type Comparer struct {
	Repo *git.Repo
	// Remote returns the remote with a name.
	Remote func(ctx context.Context, name string) (*git.Remote, error)
	// SharedRemote names the remote through which machines share a run. It is empty if they do not.
	SharedRemote string
}

// Compare fetches a run's base branch if that is remote, and compares it with the run's head.
func (c Comparer) Compare(ctx context.Context, r Run) (Comparison, error) {
	if r.Branch == "" {
		return Comparison{Problem: r.NoBranch()}, nil
	}
	found, err := c.findTip(ctx, r)
	if err != nil || found.Problem != "" {
		return found, err
	}
	if found.Tip == r.Base {
		found.HasWork = r.Head == r.Base
		return found, nil
	}
	fork, err := c.Repo.ForkPoint(ctx, r.Head, found.Tip)
	if err != nil {
		return found, err
	}
	if dropped, err := c.droppedCommit(ctx, r, found, fork); err != nil || dropped != "" {
		found.Problem = fmt.Sprintf("%s was rewritten and no longer has the commit %s, which the run built on, so a merge would bring that commit back: "+
			"to take only the run's own work, run `git diff --binary %s %s | git apply --3way` on your branch", found.Branch.Short(), dropped.Short(), r.Base.Short(), r.ID.Branch())
		return found, err
	}
	if fork != found.Tip {
		if fork, err = c.lastTaken(ctx, r, change.Change{Before: fork, After: found.Tip}); err != nil {
			return found, err
		}
		found.Theirs = change.Change{Before: fork, After: found.Tip}
	}
	found.HasWork = fork == r.Head
	return found, nil
}

// droppedCommit returns a commit that the run got from its base branch, and that the branch no longer has.
// It returns "" if there is none. fork is the newest commit that the head and the branch share.
func (c Comparer) droppedCommit(ctx context.Context, r Run, found Comparison, fork change.Commit) (_ change.Commit, err error) {
	if fork == "" {
		return r.Base, nil
	}
	held := r.Base
	// A run that began on a local branch may have commits that the remote never had.
	if !found.Branch.IsLocal() && !r.startedFrom(found.Branch) {
		if held, err = c.Repo.LastHeld(ctx, found.Branch, r.Base); err != nil || held == "" {
			return "", err
		}
	}
	if fork == held {
		return "", nil
	}
	// If the fork is not older than that commit, the branch still has it, or a person has merged the
	// rewritten branch into the run's.
	if older, err := c.Repo.IsAncestor(ctx, fork, held); err != nil || !older {
		return "", err
	}
	return held, nil
}

func (r Run) startedFrom(b git.Branch) bool {
	return strings.TrimPrefix(strings.TrimPrefix(r.StartedFrom, "refs/"), "remotes/") == b.Short()
}

// lastTaken returns the newest head of the run whose work the base branch has gained through a squash or a
// rebase. It returns theirs.Before if there is none. A merge that starts from that head does not see the run's
// own work as a change of the base branch, which would conflict with the run's later work.
func (c Comparer) lastTaken(ctx context.Context, r Run, theirs change.Change) (change.Commit, error) {
	if theirs.Before == r.Head {
		return r.Head, nil
	}
	files, err := c.Repo.Changed(ctx, theirs)
	if err != nil {
		return "", err
	}
	slices.Sort(files)
	touched := func(file string) bool { _, found := slices.BinarySearch(files, file); return found }
	for _, l := range slices.Backward(r.Landings) {
		// Most moves of a base branch have nothing to do with the run, which the names of the files show quickly.
		if l.After != r.Head && !slices.ContainsFunc(l.Files, touched) {
			continue
		}
		ours := change.Change{Before: theirs.Before, After: l.After}
		if newer, err := c.Repo.IsAncestor(ctx, ours.Before, ours.After); err != nil || !newer || ours.Before == ours.After {
			return theirs.Before, err
		}
		changed, err := c.Repo.Changed(ctx, ours)
		if err != nil {
			return "", err
		}
		if len(slices.DeleteFunc(changed, touched)) > 0 {
			continue
		}
		if taken, err := c.Repo.ContainsChange(ctx, theirs.After, ours); err != nil || taken {
			return l.After, err
		}
	}
	return theirs.Before, nil
}
