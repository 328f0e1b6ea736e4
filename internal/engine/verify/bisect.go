package verify

import (
	"context"
	"errors"
	"slices"
	"sort"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/engine/checkout"
	"github.com/symphony/symphony/internal/engine/gate"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/workspace"
)

// bisect returns the first commit on which a gate fails, or "" if the gate passes on commits.After.
// It searches after commits.Before and up to commits.After: those commits landed when the gate had
// passed only for the packages that they affect. The gate runs for the packages of files, or in
// full if files is nil.
func (j *Job) bisect(ctx context.Context, gateName string, commits change.Change, files []string) (firstBad change.Commit, err error) {
	defer slow.Step(ctx, "looking for the commit that broke the gate "+gateName)()
	var suspects []change.Commit // the newest first
	for c := commits.After; c != commits.Before && c != "" && err == nil; c, err = j.Repo.Parent(ctx, c) {
		suspects = append(suspects, c)
	}
	// After an error every commit counts as good, which ends the search.
	isGood := func(i int) (passed bool) {
		if err == nil {
			passed, err = j.passesOn(ctx, suspects[i], gateName, files)
		}
		return passed || err != nil
	}
	if len(suspects) == 0 || isGood(0) {
		return "", err
	}
	oldestBad := sort.Search(len(suspects)-1, func(i int) bool { return isGood(i + 1) })
	return suspects[oldestBad], err
}

// passesOn reports whether a gate passes on a commit. It first runs the gates before that gate,
// which may build what the gate needs.
func (j *Job) passesOn(ctx context.Context, commit change.Commit, gateName string, files []string) (bool, error) {
	v, err := j.newUnloggedVerifier(ctx, checkout.At(commit), files, "to see whether "+gateName+" fails there too")
	if err != nil {
		return false, err
	}
	defer v.release()
	last := slices.IndexFunc(j.GateSet.Gates, func(g gatespec.Gate) bool { return g.Name == gateName })
	for _, step := range gate.AffectedOnly(j.GateSet.Gates[:last+1], v.scope.Command) {
		ran, err := v.runCached(ctx, step)
		if _, setupFailed := errors.AsType[*workspace.SetupError](err); setupFailed {
			return true, nil // A later commit may have added the setup step, so this commit counts as good.
		}
		if err != nil || step.Name == gateName {
			return ran.Failure == "", err
		}
	}
	return true, nil
}
