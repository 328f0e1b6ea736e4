package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/engine/verify"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report/commit"
	"github.com/symphony/symphony/internal/run"
)

// keptBoth has, for each task of a candidate, the files in which its merge kept both sides.
type keptBoth map[plan.ID][]string

func (k keptBoth) files() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(k))...))))
}

// verifyCandidate merges the work of some tasks into one commit, and verifies exactly that commit.
func (j *job) verifyCandidate(ctx context.Context, order run.VerifyStarted) (run.Input, error) {
	result, kept, err := j.buildCandidate(ctx, order)
	if err != nil || result.Setback != nil {
		return result, err
	}
	if err := j.verification().Candidate(ctx, order, &result); err != nil {
		return nil, err
	}
	if result.Setback != nil {
		return result, nil
	}
	for _, part := range order.Parts {
		j.noticeKeptBoth(part.Task, kept[part.Task])
	}
	if len(result.Red) > 0 {
		// The commit lands with allowed failures. Its message must name them, and they are known only now.
		result.Commit, err = j.commitCandidate(ctx, result.Commit, order, result, kept)
	}
	return result, err
}

// buildCandidate applies each task's work to order.Onto, and commits the tree. The result has a
// setback if some work conflicts. Its Commit is order.Onto if there is nothing to commit.
func (j *job) buildCandidate(ctx context.Context, order run.VerifyStarted) (result run.VerifyEnded, kept keptBoth, err error) {
	result, kept = run.VerifyEnded{Job: j.ID, Commit: order.Onto}, keptBoth{}
	tree := order.Onto
	for _, part := range order.Parts {
		merged, err := j.merge(ctx, tree, part.Change)
		if err != nil {
			return result, kept, err
		}
		if paths, lines := describeConflicts(merged.Conflicts); len(paths) > 0 {
			result.Blamed, result.Setback = part.Task, &run.Setback{
				Cause: run.Conflict, Paths: paths, Evidence: strings.Join(lines, "\n"),
				Summary: "it conflicts with the branch in " + english.List(paths),
			}
			return result, kept, nil
		}
		tree, kept[part.Task] = merged.Commit, merged.KeptBoth
	}
	if result.Files, err = j.Repo.Changed(ctx, change.Change{Before: order.Onto, After: tree}); err != nil {
		return result, kept, err
	}
	if len(result.Files) == 0 && order.Merges == "" {
		return result, kept, nil
	}
	if order.AffectedOnly && len(j.gateSet.Gates) > 0 {
		scope, err := j.Code.Scope(ctx, tree, verify.ScopeFiles(order, result.Files))
		if err != nil {
			return result, kept, err
		}
		result.AffectedOnly = scope.AffectedOnly
	}
	result.Commit, err = j.commitCandidate(ctx, tree, order, result, kept)
	return result, kept, err
}

// commitCandidate makes the commit that is to land, with the files of tree.
func (j *job) commitCandidate(ctx context.Context, tree change.Commit, order run.VerifyStarted, result run.VerifyEnded, kept keptBoth) (change.Commit, error) {
	if order.Revert {
		return j.Repo.Commit(ctx, tree, order.Onto, commit.Revert(j.log.ID, order.Parts, result.Red), order.Merges)
	}
	var author, text string
	j.view(func(s *run.State) {
		tasks := make([]*run.Task, len(order.Parts))
		for i, part := range order.Parts {
			tasks[i] = s.Task(part.Task)
		}
		author, text = commit.Author(tasks), commit.Message(j.log.ID, tasks, result.Red)
	})
	text += commit.KeptBoth(kept.files())
	if result.AffectedOnly {
		text += commit.AffectedOnly + "\n"
	}
	return j.Repo.CommitAs(ctx, author, tree, order.Onto, j.Checker.Mask(text), order.Merges)
}
