package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workspace"
)

// try puts a built candidate through its gates and its tasks' acceptance
// commands, up to the first failure that counts.
func (j *job) try(ctx context.Context, order run.VerifyStarted, verdict *run.VerifyEnded) error {
	b := j.bench(run.Change{Before: order.Onto, After: verdict.Commit})
	defer b.release()
	err := b.gates(ctx, order, verdict)
	if err == nil && verdict.Setback == nil && !order.Revert {
		err = b.acceptance(ctx, order, verdict)
	}
	if unprepared, ok := errors.AsType[*workspace.SetupError](err); ok {
		verdict.Setback = &run.Setback{Cause: run.RedGate, Summary: "setup failed on the merged tree", Evidence: j.Checker.Mask(unprepared.Error())}
		return nil
	}
	return err
}

func (b *bench) gates(ctx context.Context, order run.VerifyStarted, verdict *run.VerifyEnded) error {
	if len(verdict.Files) == 0 || len(b.bar.Gates) == 0 {
		return nil
	}
	changed := verdict.Files
	if order.Full || len(order.Excused) > 0 { // Only a pass in full ends an excuse.
		changed = nil
	}
	scope, err := b.Code.Scope(ctx, verdict.Commit, changed)
	if err != nil {
		return err
	}
	verdict.Partial, verdict.Coverage = scope.Partial, b.coverage
	for _, g := range b.bar.Gates {
		result, err := b.gate(ctx, g, scope)
		switch {
		case err != nil:
			return err
		case result.Failure == "":
		case slices.Contains(order.Excused, g.Name):
			verdict.Red = append(verdict.Red, g.Name)
		default:
			verdict.Setback = &run.Setback{Cause: run.RedGate, Evidence: result.Output, Summary: fmt.Sprintf("gate %s failed on the merged tree: %s", g.Name, result.Failure)}
			return nil
		}
	}
	return nil
}

// acceptance is never cached, since it may look at the world outside the tree.
func (b *bench) acceptance(ctx context.Context, order run.VerifyStarted, verdict *run.VerifyEnded) error {
	for _, part := range order.Parts {
		var conditions []plan.Acceptance
		b.view(ctx, func(s *run.State) { conditions = s.Task(part.Task).Acceptance })
		for _, a := range conditions {
			if a.Run == "" {
				continue
			}
			scope, err := b.Code.Scope(ctx, verdict.Commit, verdict.Files)
			if err != nil {
				return err
			}
			result, err := b.command(ctx, run.Gate{Name: "acceptance of " + string(part.Task), Run: a.Run}, scope)
			if err != nil || result.Failure != "" {
				verdict.Blamed = part.Task
				verdict.Setback = &run.Setback{Cause: run.Unaccepted, Evidence: result.Output, Summary: "its acceptance failed on the merged tree: " + result.Failure}
				return err
			}
		}
	}
	return nil
}
