package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/engine/gate"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workspace"
)

// try puts a built candidate through its gates and its tasks' acceptance
// commands, up to the first failure that counts. Then it looks for missing tests.
func (j *job) try(ctx context.Context, order run.VerifyStarted, verdict *run.VerifyEnded) error {
	gated := len(verdict.Files) > 0 && len(j.bar.Gates) > 0
	commands := j.acceptanceCommands(ctx, order)
	if !gated && len(commands) == 0 {
		return nil
	}
	b, err := j.bench(ctx, change.Change{Before: order.Onto, After: verdict.Commit}, affecting(order, verdict.Files))
	if err != nil {
		return err
	}
	b.partial = verdict.AffectedOnly
	var red *gatespec.Gate
	if gated {
		red, err = b.gates(ctx, order, verdict)
	}
	if err == nil && verdict.Setback == nil {
		err = b.acceptance(commands, verdict)
	}
	b.release() // What follows may need a workspace of its own.

	switch unprepared, failed := errors.AsType[*workspace.SetupError](err); {
	case failed:
		verdict.Setback = &run.Setback{Cause: run.RedGate, Summary: "setup failed on the merged tree", Evidence: j.Checker.Mask(unprepared.Error())}
		return nil
	case err != nil:
	case red != nil && order.LastFull != "":
		verdict.RedGate = red.Name
		verdict.FirstBadCommit, err = j.trace(ctx, *red, change.Change{Before: order.LastFull, After: order.Onto}, verdict.Files)
	case gated && verdict.Setback == nil && j.Checker.ComparesTests():
		err = b.compareTests(ctx, order, verdict)
	}
	return err
}

// affecting returns the files whose packages count as affected, or nil if all packages do.
func affecting(order run.VerifyStarted, changed []string) []string {
	if order.Full || len(order.AllowedFailures) > 0 { // Only a pass in full ends an excuse.
		return nil
	}
	return changed
}

// gates returns the gate that sends the candidate back, if one does.
func (b *bench) gates(ctx context.Context, order run.VerifyStarted, verdict *run.VerifyEnded) (red *gatespec.Gate, err error) {
	verdict.Coverage = b.coverage
	for _, step := range b.steps(verdict.AffectedOnly) {
		result, err := b.gate(ctx, step)
		switch {
		case err != nil:
			return nil, err
		case result.Failure == "":
		case slices.Contains(order.AllowedFailures, step.Name):
			verdict.Red = append(verdict.Red, step.Name)
		default:
			verdict.Setback = &run.Setback{Cause: run.RedGate, Evidence: result.Output, Summary: fmt.Sprintf("gate %s failed on the merged tree: %s", step.Name, result.Failure)}
			return &b.bar.Gates[slices.IndexFunc(b.bar.Gates, func(g gatespec.Gate) bool { return g.Name == step.Name })], nil
		}
	}
	return nil, nil
}

// acceptanceCommand is a command that one task's work must pass.
type acceptanceCommand struct {
	task plan.ID
	run  string
}

func (j *job) acceptanceCommands(ctx context.Context, order run.VerifyStarted) (commands []acceptanceCommand) {
	if order.Revert {
		return nil
	}
	j.view(ctx, func(s *run.State) {
		for _, part := range order.Parts {
			for _, a := range s.Task(part.Task).Acceptance {
				if a.Run != "" {
					commands = append(commands, acceptanceCommand{part.Task, a.Run})
				}
			}
		}
	})
	return commands
}

// acceptance is never cached, since it may look at the world outside the tree.
// Its command may change the files that any gate may, since it often builds too.
func (b *bench) acceptance(commands []acceptanceCommand, verdict *run.VerifyEnded) error {
	for _, c := range commands {
		g := gatespec.Gate{Name: "acceptance of " + string(c.task), Run: c.run}
		for _, other := range b.bar.Gates {
			g.Rewrites = append(g.Rewrites, other.Rewrites...)
		}
		result, err := b.command(gate.Step{Gate: g})
		if err != nil || result.Failure != "" {
			verdict.Blamed = c.task
			verdict.Setback = &run.Setback{Cause: run.Unaccepted, Evidence: result.Output, Summary: "its acceptance failed on the merged tree: " + result.Failure}
			return err
		}
	}
	return nil
}
