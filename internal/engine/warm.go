package engine

import (
	"context"
	"io"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/engine/checkout"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/workspace"
)

// warmWorkspaces prepares workspaces for the first tasks and the first review while the planner works, until stop
// is called. It ignores failures, because a task will meet the same failure and report it.
func (j *job) warmWorkspaces(commit change.Commit) (stop func()) {
	quiet := j.checkouts
	quiet.Output = io.Discard
	return j.inBackground(j.stop, func(ctx context.Context) {
		for n := 1; n < j.Settings.Parallel && ctx.Err() == nil; n++ { // The planner's own workspace is the first.
			c, err := quiet.Take(ctx, workspace.ForAgents, checkout.At(commit), j.gateSet.Setup)
			if err != nil {
				return
			}
			defer c.Release() // Each is held to the end, or the pool would return the same workspace again.
			if c.SetupError != nil {
				return
			}
		}
		if ctx.Err() == nil && slices.ContainsFunc(j.Settings.Review.Task, func(name string) bool { return j.Roles[name].AnswerPolicy().Throwaway }) {
			if c, err := quiet.Take(ctx, workspace.ForReviewers, checkout.At(commit), j.gateSet.Setup); err == nil {
				c.Release()
			}
		}
	})
}

// smallRepoFiles is how many files can be mapped in about the time that an agent takes to start.
const smallRepoFiles = 3000

// shouldAwaitCodeMap reports whether a task's brief should wait for the code map. The first map of
// a large repository takes seconds. So a task that names no files to read starts without the map,
// and buildCodeMap is asked to make it meanwhile.
func (env *runEnv) shouldAwaitCodeMap(ctx context.Context, t plan.Task, commit change.Commit) bool {
	if env.Code.Warm() || len(t.Reads) > 0 {
		return true
	}
	if entries, _ := env.Repo.Entries(ctx, commit); len(entries) <= smallRepoFiles { // Building the map reports any error.
		return true
	}
	select {
	case env.mapWanted <- commit:
	default:
	}
	return false
}

// buildCodeMap waits until a task has started without the code map, and then builds the map.
func (env *runEnv) buildCodeMap(ctx context.Context) {
	select {
	case commit := <-env.mapWanted:
		_, _ = env.Code.At(ctx, commit) // The next job that needs the map gets the same error.
	case <-ctx.Done():
	}
}
