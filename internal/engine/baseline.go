package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/symphony/symphony/internal/run"
)

// baseline runs every gate on a commit that no task made.
func (j *job) baseline(ctx context.Context, order run.BaselineStarted) (run.Input, error) {
	found, err := j.toolchainAt(ctx, order.Commit)
	if err != nil {
		return nil, err
	}
	j.bar.Toolchain = j.bar.Plus(found)
	outcome := run.BaselineEnded{Job: j.ID, Found: found}
	if len(j.bar.Gates) == 0 {
		return outcome, nil
	}
	c, err := j.checkOut(ctx, at(order.Commit))
	if err != nil {
		return nil, err
	}
	defer c.Release()
	if c.unprepared != nil {
		return nil, setupFault(c)
	}
	var evidence []string
	for _, g := range j.bar.Gates {
		failure, err := j.runGate(ctx, c, order.Commit, g)
		if err != nil {
			return nil, err
		}
		if failure != nil {
			outcome.Red = append(outcome.Red, g.Name)
			evidence = append(evidence, strings.TrimSpace(failure.Summary+"\n"+failure.Output))
		}
	}
	outcome.Evidence = strings.Join(evidence, "\n")
	return outcome, nil
}

// setupFault is for setup that fails where no agent can be the cause.
func setupFault(c *checkout) error {
	return fmt.Errorf("%w\nMend `setup` in symphony.yaml, or install what it needs", c.unprepared)
}
