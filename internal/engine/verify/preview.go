package verify

import (
	"context"
	"fmt"
	"io"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/engine/checkout"
	"github.com/symphony/symphony/internal/engine/gate"
	"github.com/symphony/symphony/internal/run"
)

// Preview runs the gates in an agent's own workspace, because the agent asked. It returns a report
// for the agent, and writes the gates' output to log. The agent controls that workspace, so a pass is not recorded.
func (j *Job) Preview(ctx context.Context, c *checkout.Checkout, work run.Work, log io.Writer) (report string, passed bool, err error) {
	scope, err := j.Code.Scope(ctx, work.After, work.Files)
	if err != nil {
		return "", false, err
	}
	runner := c.GateRunner(c.Tree.Before, scope)
	runner.Place, runner.Log = runner.Place.Concurrent(), log
	for _, step := range gate.Steps(j.GateSet.Gates, scope.Command, j.Checkouts.Settings.LandOn == config.LandOnAffected) {
		ran, err := runner.Exec(ctx, step.Gate)
		if err != nil || ran.Failure != "" {
			return fmt.Sprintf("%s%s failed: %s\n%s", report, step.Name, ran.Failure, j.Checker.Mask(ran.Output)), false, err
		}
		if !step.Early {
			report += step.Name + " passed\n"
		}
	}
	return report, true, nil
}
