package engine

import (
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/engine/checkout"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workspace"
)

// undo runs a finished task's undo command. After a crash, the command runs again.
func (j *job) undo(order run.UndoStarted) (run.Input, error) {
	c, err := j.checkOut(workspace.ForGates, checkout.At(order.Commit))
	if err != nil {
		return nil, err
	}
	defer c.Release()
	runner := c.CommandRunner()
	runner.Place = runner.Place.With("SYMPHONY_RUN="+string(j.log.ID), "SYMPHONY_TASK="+string(j.Task))
	result, err := runner.Exec(j.stop, gatespec.Gate{Run: order.Command})
	outcome := run.UndoEnded{Job: j.ID}
	if result.Failure != "" {
		outcome.Failure = j.Checker.Mask(result.Failure + "\n" + result.Output)
	}
	return outcome, err
}
