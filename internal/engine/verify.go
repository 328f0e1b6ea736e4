package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/commit"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/toolchain"
)

// verify builds a candidate's commit, and runs the gates and its tasks'
// acceptance commands in a checkout of exactly that commit.
func (j *job) verify(ctx context.Context, order run.VerifyStarted) (run.Input, error) {
	verdict, err := j.build(ctx, order)
	if err != nil || verdict.Setback != nil {
		return verdict, err
	}
	j.post(ctx, run.Built{Job: j.ID, Commit: verdict.Commit})

	if slices.ContainsFunc(verdict.Files, toolchain.Telltale) {
		if verdict.Found, err = j.toolchainAt(ctx, verdict.Commit); err != nil {
			return nil, err
		}
		j.bar.Toolchain = j.bar.Plus(verdict.Found)
	}
	if err := j.prove(ctx, order, &verdict); err != nil {
		return nil, err
	}
	if verdict.Setback == nil && len(verdict.Red) > 0 {
		// Only now is it known that the commit must say so.
		verdict.Commit, err = j.Repo.Commit(ctx, verdict.Commit, order.Onto, j.message(ctx, order, verdict.Red))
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
				Summary: "it conflicts with the branch in " + run.List(paths),
			}
			return verdict, nil
		}
		tree = merged.Commit
	}
	var err error
	if verdict.Files, err = j.Repo.Changed(ctx, run.Change{Before: order.Onto, After: tree}); err == nil && len(verdict.Files) > 0 {
		verdict.Commit, err = j.Repo.Commit(ctx, tree, order.Onto, j.message(ctx, order, nil))
	}
	return verdict, err
}

func (j *job) message(ctx context.Context, order run.VerifyStarted, unverified []string) (text string) {
	if order.Revert {
		return commit.Revert(j.log.ID, order.Parts, unverified)
	}
	j.view(ctx, func(s *run.State) {
		tasks := make([]*run.Task, len(order.Parts))
		for i, part := range order.Parts {
			tasks[i] = s.Task(part.Task)
		}
		text = commit.Message(j.log.ID, tasks, unverified)
	})
	return text
}

// trial is a gate, or the acceptance command of a task.
type trial struct {
	run.Gate
	task plan.ID
}

func (j *job) trials(ctx context.Context, order run.VerifyStarted, changed bool) (trials []trial) {
	if changed {
		for _, g := range j.bar.Gates {
			trials = append(trials, trial{Gate: g})
		}
	}
	if order.Revert {
		return trials
	}
	j.view(ctx, func(s *run.State) {
		for _, part := range order.Parts {
			for _, a := range s.Task(part.Task).Acceptance {
				if a.Run != "" {
					trials = append(trials, trial{run.Gate{Name: "acceptance of " + string(part.Task), Run: a.Run}, part.Task})
				}
			}
		}
	})
	return trials
}

// prove runs the trials, up to the first failure that counts.
func (j *job) prove(ctx context.Context, order run.VerifyStarted, verdict *run.VerifyEnded) error {
	trials := j.trials(ctx, order, len(verdict.Files) > 0)
	if len(trials) == 0 {
		return nil
	}
	c, err := j.checkOut(ctx, at(verdict.Commit))
	if err != nil {
		return err
	}
	defer c.Release()
	if c.unprepared != nil {
		verdict.Setback = &run.Setback{Cause: run.RedGate, Summary: "setup failed on the merged tree", Evidence: c.unprepared.Error()}
		return nil
	}
	for _, t := range trials {
		failure, err := j.runGate(ctx, c, order.Onto, t.Gate)
		switch {
		case err != nil:
			return err
		case failure == nil:
		case t.task != "":
			verdict.Blamed = t.task
			verdict.Setback = &run.Setback{Cause: run.Unaccepted, Summary: "its acceptance failed on the merged tree: " + failure.Summary, Evidence: failure.Output}
			return nil
		case slices.Contains(order.Excused, t.Name):
			verdict.Red = append(verdict.Red, t.Name)
		default:
			verdict.Setback = &run.Setback{Cause: run.RedGate, Summary: fmt.Sprintf("gate %s failed on the merged tree: %s", t.Name, failure.Summary), Evidence: failure.Output}
			return nil
		}
	}
	return nil
}
