package engine

import (
	"context"
	"fmt"

	"github.com/symphony/symphony/internal/run"
)

// undo runs a finished task's undo command. After a crash it runs it again.
func (j *job) undo(ctx context.Context, order run.UndoStarted) (run.Input, error) {
	c, err := j.checkOut(ctx, at(order.Commit))
	if err != nil {
		return nil, err
	}
	defer c.Release()
	runner := j.runner(ctx, c, order.Commit)
	runner.Place = c.Place(j.env).With("SYMPHONY_RUN="+string(j.log.ID), "SYMPHONY_TASK="+string(j.Task))
	exit, output, err := runner.Exec(j.stop, run.Gate{Run: order.Command})
	outcome := run.UndoEnded{Job: j.ID}
	if !exit.OK() {
		outcome.Failure = fmt.Sprintf("`%s`: %s\n%s", order.Command, exit, output)
	}
	return outcome, err
}
