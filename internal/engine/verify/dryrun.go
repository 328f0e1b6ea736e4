package verify

import (
	"context"
	"io"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/codemap/codeview"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/engine/checkout"
	"github.com/symphony/symphony/internal/engine/gate"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/refusal"
	"github.com/symphony/symphony/internal/run"
)

// DryRun runs setup and gates on a commit just as a run would, but outside any run. It records no passes.
type DryRun struct {
	// Refusals is told what the sandbox refuses to setup and to the gates.
	Refusals refusal.Reporter

	checkout *checkout.Checkout
	commit   change.Commit
	steps    []gatespec.SetupStep
	scope    codeview.Scope
	suite    gate.Suite
	// clean is set if Prepare has succeeded and no gate has run since.
	clean bool
}

// NewDryRun returns a dry run that takes over a workspace. scope holds all packages of the commit.
func NewDryRun(c *checkout.Checkout, commit change.Commit, steps []gatespec.SetupStep, scope codeview.Scope) *DryRun {
	return &DryRun{
		Refusals: c.Preparer.Refusals, checkout: c, commit: commit, steps: steps, scope: scope,
		suite: gate.Suite{Ran: func(string, run.GateOutcome, time.Duration) {}},
	}
}

// Place returns the directory, environment and sandbox of the dry run's commands.
func (r *DryRun) Place() proc.Place { return r.checkout.CommandPlace() }

// Prepare checks the commit out and runs setup, whose output goes to log. If a step fails, it
// returns a *workspace.SetupError.
func (r *DryRun) Prepare(ctx context.Context, log io.Writer) error {
	c := r.checkout
	c.Preparer.Output, c.Preparer.Refusals = log, r.Refusals
	err := c.Fill(ctx, checkout.At(r.commit), r.steps)
	if err == nil && c.SetupError != nil {
		err = c.SetupError
	}
	r.clean = err == nil
	return err
}

// Gate runs one gate in full. The gate sees what the gates that passed before it have built.
func (r *DryRun) Gate(ctx context.Context, g gatespec.Gate) (gate.Result, error) {
	r.suite.Open = func() (gate.Runner, error) { return r.open(ctx) }
	return r.suite.Run(ctx, gate.Step{Gate: g})
}

func (r *DryRun) open(ctx context.Context) (gate.Runner, error) {
	if !r.clean {
		if err := r.Prepare(ctx, io.Discard); err != nil {
			return gate.Runner{}, err
		}
	}
	r.clean = false
	runner := r.checkout.GateRunner(r.commit, r.scope)
	runner.Log, runner.Reporters, runner.Refusals = io.Discard, reportersDir(r.checkout.Preparer), r.Refusals
	return runner, nil
}

// Diagnose says how the workspace or the sandbox made a gate fail, and what to set. It returns ""
// if neither seems to be the cause.
func (r *DryRun) Diagnose(g gatespec.Gate, failed gate.Result) string {
	return diagnose(r.checkout, g, failed)
}

// Close gives the workspace back. It stays prepared, so the next run starts sooner.
func (r *DryRun) Close() { r.checkout.Release() }
