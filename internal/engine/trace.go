package engine

import (
	"context"
	"errors"
	"slices"
	"sort"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/engine/gate"
	"github.com/symphony/symphony/internal/workspace"
)

// trace looks for the commit that made a gate fail, among those that passed it only
// for the packages that they affect. They lie after commits.Before, up to commits.After.
// The gate runs for the packages of some files, or in full. If it passes on the
// last of the commits, there is no culprit.
func (j *job) trace(ctx context.Context, red gatespec.Gate, commits change.Change, files []string) (culprit change.Commit, err error) {
	var suspects []change.Commit // the newest first
	for c := commits.After; c != commits.Before && c != "" && err == nil; c, err = j.Repo.Parent(ctx, c) {
		suspects = append(suspects, c)
	}
	passes := func(i int) (passed bool) {
		if err == nil {
			passed, err = j.passesOn(ctx, suspects[i], red, files)
		}
		return passed || err != nil
	}
	if len(suspects) == 0 || passes(0) {
		return "", err
	}
	oldestRed := sort.Search(len(suspects)-1, func(i int) bool { return passes(i + 1) })
	return suspects[oldestRed], err
}

// passesOn runs a gate on a commit, after the gates before it.
func (j *job) passesOn(ctx context.Context, commit change.Commit, g gatespec.Gate, files []string) (bool, error) {
	b, err := j.aside(ctx, at(commit), files, "to find the commit that broke "+g.Name)
	if err != nil {
		return false, err
	}
	defer b.release()
	upTo := slices.IndexFunc(j.bar.Gates, func(other gatespec.Gate) bool { return other.Name == g.Name })
	for _, step := range gate.AffectedOnly(j.bar.Gates[:upTo+1], b.scope.Command) {
		result, err := b.gate(ctx, step)
		if _, unprepared := errors.AsType[*workspace.SetupError](err); unprepared {
			return true, nil // Set-up may have come with a later commit, so this shows nothing.
		}
		if err != nil || step.Name == g.Name {
			return result.Failure == "", err
		}
	}
	return true, nil
}
