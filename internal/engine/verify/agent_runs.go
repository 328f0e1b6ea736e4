package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/workspace"
)

// AgentRuns runs the gates for one agent, each time that it asks. The zero value is ready to use, by one goroutine
// at a time.
type AgentRuns struct {
	// failed lasts from run to run, so that an agent cannot repeat a flaky gate until a pass is remembered.
	failed map[string]bool
}

// Run runs the gates on a commit that was built from the agent's files, just as [Job.Candidate] would. So a candidate
// with the same inputs finds the passes. It does not find the other checks done: it still compares the tests that the
// passes list, and runs its acceptance commands. Run returns a report for the agent.
func (r *AgentRuns) Run(ctx context.Context, j *Job, order run.VerifyStarted, built run.VerifyEnded) (report string, passed bool, err error) {
	j.Notice = func(string) {} // People hear of a new gate when a candidate brings it.
	c := candidate{j, order, &built}
	if err := c.addFoundGates(ctx); err != nil {
		return "", false, err
	}
	if len(c.GateSet.Gates) == 0 {
		return "This repository has no gates.", true, nil
	}
	v, err := c.verifier(ctx)
	if err != nil {
		return "", false, err
	}
	defer v.release()
	if r.failed == nil {
		r.failed = map[string]bool{}
	}
	v.failed = r.failed
	v.suite.Ran = func(name string, outcome run.GateOutcome, took time.Duration) {
		j.Post(run.GateRan{Job: j.ID, Gate: name, Outcome: outcome, Took: took, ByAgent: true})
	}

	var lines []string
	for _, step := range v.steps(built.AffectedOnly) {
		ran, err := v.runCached(ctx, step)
		if setupErr, ok := errors.AsType[*workspace.SetupError](err); ok {
			return "setup failed in a clean checkout of your files: " + c.Checker.Mask(setupErr.Error()), false, nil
		}
		switch {
		case err != nil:
			return "", false, err
		case ran.Failure != "" && !slices.Contains(order.AllowedFailures, step.Name):
			return strings.Join(append(lines, fmt.Sprintf("%s failed: %s", step.Name, ran.Failure), ran.Output), "\n"), false, nil
		case step.Early:
		case ran.Failure != "":
			lines = append(lines, fmt.Sprintf("%s failed, which blocks nothing, because it failed before your work too: %s", step.Name, ran.Failure), ran.Output)
		case ran.Flaky:
			lines = append(lines, step.Name+" is flaky: it failed, then passed")
		default:
			lines = append(lines, step.Name+" passed")
		}
	}
	return strings.Join(lines, "\n") + "\n", true, nil
}

// ReadOnly returns a cache that finds the passes of another, and records none.
func ReadOnly(passes PassCache) PassCache { return readOnly{passes} }

type readOnly struct{ PassCache }

func (readOnly) RecordPass(context.Context, string, store.Pass) error { return nil }
