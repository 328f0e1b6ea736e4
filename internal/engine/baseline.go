package engine

import (
	"context"
	"errors"
	"strings"

	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workspace"
)

// baseline runs every gate in full, on the branch as it is.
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
	everything, err := j.Code.Scope(ctx, order.Commit, nil)
	if err != nil {
		return nil, err
	}
	b := j.bench(at(order.Commit))
	defer b.release()
	var evidence []string
	for _, g := range j.bar.Gates {
		result, err := b.gate(ctx, g, everything)
		if unprepared, ok := errors.AsType[*workspace.SetupError](err); ok {
			return nil, setupFault(unprepared)
		} else if err != nil {
			return nil, err
		}
		if result.Failure != "" {
			outcome.Red = append(outcome.Red, g.Name)
			evidence = append(evidence, strings.TrimSpace(result.Failure+"\n"+result.Output))
		}
	}
	outcome.Evidence = strings.Join(evidence, "\n")
	return outcome, nil
}
