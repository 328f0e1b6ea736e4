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
	// Early says that the command covers only some packages, and that the whole gate
	// follows. What an early step leaves behind is removed before then.
	Early bool
}

// Suite runs gates on one tree, one after another, as a person would in a fresh
// clone. A gate sees what the gates that passed before it have made, and nothing
// that a failed one has left.
type Suite struct {
	// Open checks the tree out afresh, and prepares it. It is not called until a gate has to run.
	Open func() (Runner, error)
	// Ran is told of each run.
	Ran func(gate string, outcome run.GateOutcome, took time.Duration)

	// runner is nil while there is no checkout that can be trusted.
	runner *Runner
	// passed are the steps whose outputs later ones may use. The first `done` of them have run in this checkout.
	passed []Step
	done   int
	// earlySince is when the early steps began, if the last step was one.
	earlySince workspace.FileTime
}

// Skip notes a step that need not run for its own verdict, since it has passed before.
// If it leaves outputs, it still runs before any later step that does.
func (s *Suite) Skip(step Step, leavesOutputs bool) {
	if leavesOutputs && !step.Early {
		s.passed = append(s.passed, step)
	}
}

// Run runs a step. One that fails is run once more in a new checkout, so that no
// agent is blamed for a flake.
func (s *Suite) Run(ctx context.Context, step Step) (Result, error) {
	result, took, err := s.try(ctx, step, func(*Runner) {})
	outcome := run.GatePassed
	if err == nil && result.Failure != "" && len(result.Changed) == 0 && !result.TimedOut {
		s.Ran(step.Name, run.GateSuspect, took)
		tests := result.Tests
		result, took, err = s.try(ctx, step, plainly)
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

// plainly takes away what could fail a gate that passes in a fresh clone: the
// additions that list tests, and turbo's cache, which restores only declared outputs.
func plainly(r *Runner) {
	r.Reporters, r.Place = "", r.Place.With("TURBO_FORCE=true")
}

// try runs a step once, with an adjusted runner. It returns how long the step itself took.
func (s *Suite) try(ctx context.Context, step Step, adjust func(*Runner)) (result Result, took time.Duration, err error) {
	if s.runner == nil {
		runner, err := s.Open()
		if err != nil {
			return result, 0, err
		}
		s.runner, s.done, s.earlySince = &runner, 0, 0
	}
	runner := *s.runner
	adjust(&runner)
	steps := slices.DeleteFunc(slices.Clone(s.passed[s.done:]), func(earlier Step) bool { return earlier.Early && !step.Early })
	for _, next := range append(steps, step) {
		if err = s.separate(next); err == nil {
			began := time.Now()
			result, err = runner.judge(ctx, next.Gate)
			took = time.Since(began)
		}
		if err != nil || result.Failure != "" {
			s.runner = nil
			return result, took, err
		}
	}
	s.passed = append(s.passed, step)
	s.done = len(s.passed)
	return result, took, nil
}

// separate keeps what early steps leave from the first step after them.
func (s *Suite) separate(next Step) (err error) {
	switch {
	case next.Early && s.earlySince == 0:
		s.earlySince, err = s.runner.Workspace.Now()
	case !next.Early && s.earlySince != 0:
		s.earlySince, err = 0, s.runner.Workspace.RemoveWritten(s.earlySince)
	}
	return err
}
