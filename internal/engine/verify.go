package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/report/commit"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workspace/toolchain"
)

// verify builds a candidate's commit, and runs the gates and its tasks'
// acceptance commands in a checkout of exactly that commit.
func (j *job) verify(ctx context.Context, order run.VerifyStarted) (run.Input, error) {
	verdict, err := j.build(ctx, order)
	if err == nil && verdict.Setback == nil {
		err = j.screenCandidate(ctx, order, &verdict)
	}
	if err == nil && verdict.Setback == nil {
		err = j.checkLinks(ctx, order, &verdict)
	}
	if err != nil || verdict.Setback != nil {
		return verdict, err
	}
	j.post(ctx, run.CandidateBuilt{Job: j.ID, Commit: verdict.Commit})

	if slices.ContainsFunc(verdict.Files, toolchain.AffectsToolchain) {
		if verdict.Found, err = j.grownToolchain(ctx, verdict.Commit); err != nil {
			return nil, err
		}
		j.bar.Toolchain = j.bar.Plus(verdict.Found)
	}
	if err = j.try(ctx, order, &verdict); err == nil && verdict.Setback == nil {
		err = j.prove(ctx, order, &verdict)
	}
	if err == nil && verdict.Setback == nil && len(verdict.Red) > 0 {
		// Only now is it known that the commit must say so.
		verdict.Commit, err = j.Repo.Commit(ctx, verdict.Commit, order.Onto, j.message(ctx, order, verdict), order.Merges)
	}
	return verdict, err
}

func (j *job) build(ctx context.Context, order run.VerifyStarted) (run.VerifyEnded, error) {
	verdict := run.VerifyEnded{Job: j.ID, Commit: order.Onto}
	tree := order.Onto
	for _, part := range order.Parts {
		merged, err := j.merge(ctx, tree, part.Change)
		if err != nil {
			return verdict, err
		}
		if paths, lines := describeConflicts(merged.Conflicts); len(paths) > 0 {
			verdict.Blamed, verdict.Setback = part.Task, &run.Setback{
				Cause: run.Conflict, Paths: paths, Evidence: strings.Join(lines, "\n"),
				Summary: "it conflicts with the branch in " + english.List(paths),
			}
			return verdict, nil
		}
		tree = merged.Commit
	}
	var err error
	if verdict.Files, err = j.Repo.Changed(ctx, change.Change{Before: order.Onto, After: tree}); err != nil || len(verdict.Files) == 0 && order.Merges == "" {
		return verdict, err
	}
	if order.AffectedOnly && len(j.bar.Gates) > 0 {
		scope, err := j.Code.Scope(ctx, tree, affecting(order, verdict.Files))
		if verdict.AffectedOnly = scope.AffectedOnly; err != nil {
			return verdict, err
		}
	}
	verdict.Commit, err = j.Repo.Commit(ctx, tree, order.Onto, j.message(ctx, order, verdict), order.Merges)
	return verdict, err
}

func (j *job) message(ctx context.Context, order run.VerifyStarted, verdict run.VerifyEnded) (text string) {
	if order.Revert {
		return commit.Revert(j.log.ID, order.Parts, verdict.Red)
	}
	j.view(ctx, func(s *run.State) {
		tasks := make([]*run.Task, len(order.Parts))
		for i, part := range order.Parts {
			tasks[i] = s.Task(part.Task)
		}
		text = commit.Message(j.log.ID, tasks, verdict.Red)
	})
	if verdict.AffectedOnly {
		text += commit.AffectedOnly + "\n"
	}
	return j.Checker.Mask(text)
}

// screenCandidate sends back a commit that adds a secret although each task's change passed. A regenerated lockfile can.
func (j *job) screenCandidate(ctx context.Context, order run.VerifyStarted, verdict *run.VerifyEnded) error {
	if verdict.Commit == order.Onto {
		return nil
	}
	message, err := j.Repo.Message(ctx, verdict.Commit)
	if err != nil {
		return err
	}
	in := check.Input{
		Repo: j.Repo, Change: change.Change{Before: order.Onto, After: verdict.Commit}, Base: j.userCommits(ctx).Base, Text: message,
		Trusted: j.Exchange == nil,
	}
	if order.Merges != "" {
		in.Public = []change.Commit{order.Merges}
	}
	findings, err := j.Checker.Leaks(ctx, in)
	if len(findings) > 0 {
		verdict.Commit = order.Onto // The log must not name a commit that cannot be pushed.
		verdict.Setback = &run.Setback{Cause: run.FailedCheck, Summary: "the merged tree holds a secret", Evidence: check.Lines(findings)}
	}
	return err
}
