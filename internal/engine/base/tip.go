package base

import (
	"context"
	"fmt"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/engine/runref"
	"github.com/symphony/symphony/internal/git"
)

// fetchTries is how often a fetch is tried while the remote is unreachable.
const fetchTries = 3

// findTip returns a comparison that has only its Branch, and its Tip or a Problem.
func (c Comparer) findTip(ctx context.Context, r Run) (Comparison, error) {
	branch := r.Branch
	if branch.IsLocal() && c.SharedRemote != "" {
		// Each clone has its own branch of that name. The remote's branch is the one that they share.
		if began, err := c.Repo.Ref(ctx, runref.BeganHere(r.ID)); err != nil {
			return Comparison{}, err
		} else if began == "" {
			branch = git.TrackingBranch(c.SharedRemote, branch.Short())
		}
	}
	if !branch.IsLocal() {
		if remote, name, err := c.Repo.RemoteOf(ctx, branch); err != nil {
			return Comparison{}, err
		} else if remote != "" {
			return c.remoteTip(ctx, r, remote, name), nil
		}
	}
	return c.localTip(ctx, r, branch)
}

// localTip reads a branch that needs no fetch, and follows it if it was renamed.
func (c Comparer) localTip(ctx context.Context, r Run, branch git.Branch) (found Comparison, err error) {
	found.Branch = branch
	if found.Tip, err = c.Repo.Ref(ctx, string(branch)); err != nil || found.Tip != "" {
		return found, err
	}
	renamed, err := c.Repo.RenamedTo(ctx, branch)
	if err != nil || renamed == "" {
		found.Problem = fmt.Sprintf("the base branch %s no longer exists: `git merge %s` brings the run's work into the branch that you are on", branch.Short(), r.ID.Branch())
		return found, err
	}
	found.Branch = renamed
	found.Tip, err = c.Repo.Ref(ctx, string(renamed))
	return found, err
}

func (c Comparer) remoteTip(ctx context.Context, r Run, remote, name string) Comparison {
	found := Comparison{Branch: git.TrackingBranch(remote, name)}
	tip, err := c.fetch(ctx, remote, name)
	switch {
	case err != nil:
		found.Problem = fmt.Sprintf("%s cannot be fetched, so the branch may lack its latest commits: `symphony sync %s` tries again (%v)", found.Branch.Short(), r.ID, err)
	case tip == "":
		found.Problem = fmt.Sprintf("the remote %s has no branch %s, so there is no base branch to merge", remote, name)
		found.NeverPushed = !r.startedFrom(found.Branch)
	default:
		found.Tip = tip
	}
	return found
}

// fetch waits out a brief outage.
func (c Comparer) fetch(ctx context.Context, remoteName, branch string) (change.Commit, error) {
	remote, err := c.Remote(ctx, remoteName)
	if err != nil {
		return "", err
	}
	for try := 1; ; try++ {
		tip, err := remote.Fetch(ctx, branch)
		if !git.IsOutage(err) || try == fetchTries || git.Stopping(ctx) {
			return tip, err
		}
		select {
		case <-ctx.Done():
			return "", err
		case <-time.After(time.Duration(try) * 250 * time.Millisecond):
		}
	}
}
