package gate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workspace"
)

// Step is one run of a gate.
type Step struct {
	gatespec.Gate
	// Early is set if the command covers only the affected packages, and the whole gate runs later. The files
	// that an early step writes are removed before then.
	Early bool
}

// Suite runs gates on one tree, one after another, as a person would in a fresh
// clone. A gate sees what the gates that passed before it have made, and nothing
// that a failed one has left.
type Suite struct {
	// Open checks the tree out afresh, and prepares it. It is not called until a gate has to run.
	Open func() (Runner, error)
	// Ran is called after each run of a gate.
	Ran func(gate string, outcome run.GateOutcome, took time.Duration)

	// runner is nil while there is no checkout that can be trusted.
	runner *Runner
	// prerequisites are the passed steps whose outputs later steps may use. The first prerequisitesRun of
	// them have run in the current checkout.
	prerequisites    []Step
	prerequisitesRun int
	// earlySince is when the current series of early steps began. It is zero if the last step was not early.
	earlySince workspace.FileTime
	// historyInTree is set once a step has read the history and left files, from which later steps may learn it.
	historyInTree bool
}

// Skip records that a step has passed before, and so need not run. If the step leaves outputs, it still runs
// before any later step that has to run.
func (s *Suite) Skip(step Step, leavesOutputs bool) {
	if leavesOutputs && !step.Early {
		s.prerequisites = append(s.prerequisites, step)
	}
}

// Run runs a step. If the step fails, it runs once more in a new checkout, so
// that no agent is blamed for a flaky gate.
func (s *Suite) Run(ctx context.Context, step Step) (Result, error) {
	result, took, err := s.runOnce(ctx, step, func(*Runner) {})
	outcome := run.GatePassed
	if err == nil && result.Failure != "" && len(result.Changed) == 0 && !result.TimedOut {
		s.Ran(step.Name, run.GateSuspect, took)
		tests := result.Tests
		result, took, err = s.runOnce(ctx, step, withoutExtras)
		outcome, result.Flaky, result.Tests = run.GateFlaky, result.Failure == "", tests
	}
	if err != nil {
		return result, fmt.Errorf("run gate %q: %w", step.Name, err)
	}
	if result.Failure != "" {
		outcome = run.GateFailed
	}
	s.Ran(step.Name, outcome, took)
	return result, nil
}

// withoutExtras removes what could fail a gate that passes in a fresh clone: the helpers that list tests,
// and turbo's cache, which restores only declared outputs.
func withoutExtras(r *Runner) {
	r.Reporters, r.Place = "", r.Place.With("TURBO_FORCE=true")
}

// runOnce runs a step with an adjusted runner, after any prerequisites that the checkout lacks. It returns
// how long the step itself took.
func (s *Suite) runOnce(ctx context.Context, step Step, adjust func(*Runner)) (result Result, took time.Duration, err error) {
	if s.runner == nil {
		runner, err := s.Open()
		if err != nil {
			return result, 0, err
		}
		s.runner, s.prerequisitesRun, s.earlySince = &runner, 0, 0
	}
	runner := *s.runner
	adjust(&runner)
	steps := slices.DeleteFunc(slices.Clone(s.prerequisites[s.prerequisitesRun:]), func(earlier Step) bool { return earlier.Early && !step.Early })
	for _, next := range append(steps, step) {
		if err = s.cleanUpEarlySteps(next); err == nil {
			began := time.Now()
			result, err = runner.runAndInspect(ctx, next.Gate)
			took = time.Since(began)
		}
		if err != nil || result.Failure != "" {
			s.runner = nil
			return result, took, err
		}
		result.ReadHistory = result.ReadHistory || s.historyInTree
		s.historyInTree = s.historyInTree || result.ReadHistory && result.wroteInTree
	}
	s.prerequisites = append(s.prerequisites, step)
	s.prerequisitesRun = len(s.prerequisites)
	return result, took, nil
}

// cleanUpEarlySteps is called before each step. Before the first full step after a series of early steps, it
// removes the files that the series wrote.
func (s *Suite) cleanUpEarlySteps(next Step) (err error) {
	switch {
	case next.Early && s.earlySince == 0:
		s.earlySince, err = s.runner.Workspace.Now()
	case !next.Early && s.earlySince != 0:
		s.earlySince, err = 0, s.runner.Workspace.RemoveWritten(s.earlySince)
	}
	return err
}
