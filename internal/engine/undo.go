package engine

import (
	"context"

	"github.com/symphony/symphony/internal/codemap/codeview"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/run"
)

// undo runs a finished task's undo command. After a crash it runs it again.
func (j *job) undo(ctx context.Context, order run.UndoStarted) (run.Input, error) {
	c, err := j.checkOutForGates(ctx, order.Commit)
	if err != nil {
		return nil, err
	}
	defer c.Release()
	runner := j.runner(c, order.Commit, codeview.Scope{})
	runner.Place = c.Place(j.env).With("SYMPHONY_RUN="+string(j.log.ID), "SYMPHONY_TASK="+string(j.Task))
	result, err := runner.Exec(j.stop, gatespec.Gate{Run: order.Command})
	outcome := run.UndoEnded{Job: j.ID}
	if result.Failure != "" {
		outcome.Failure = j.Checker.Mask(result.Failure + "\n" + result.Output)
	}
	return outcome, err
}
