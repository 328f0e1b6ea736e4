package engine

import (
	"context"
	"slices"

	"github.com/symphony/symphony/internal/engine/verify"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/run"
)

// useMergedToolchain gives the agent that repairs a merge of the base branch the setup steps and gates that the
// merge must pass.
func (a *attempt) useMergedToolchain(ctx context.Context) (err error) {
	if merge := a.order.Merge; merge != nil && merge.Base {
		a.gateSet.Toolchain, err = verify.ToolchainAfterMerge(ctx, a.Repo, a.Settings, a.gateSet.Toolchain, merge.Theirs)
	}
	return err
}

// mergedDiff returns what the merged branch has changed, for the agent that repairs the merge. The files that
// are in conflict, or that the run's work depends on, come first.
func (a *attempt) mergedDiff(ctx context.Context) (string, error) {
	theirs := a.order.Merge.Theirs
	if _, err := a.learnSecrets(ctx, theirs); err != nil {
		return "", err
	}
	var tasks []*run.Task
	a.view(func(s *run.State) {
		for _, t := range s.Tasks {
			tasks = append(tasks, t.Copy())
		}
	})
	_, patch, err := a.diffOfBase(ctx, theirs, func(file string) bool {
		return slices.ContainsFunc(a.start.Conflicts, func(c git.Conflict) bool { return c.Path == file }) ||
			slices.ContainsFunc(tasks, func(t *run.Task) bool { return t.NeedsFile(file) })
	})
	return patch, err
}
