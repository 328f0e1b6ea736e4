package engine

import (
	"context"
	"io"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/codemap/codeview"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/engine/gate"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/refusal"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workspace"
)

// DryRun is a prepared workspace in which commands run as they would in a run, with no run.
type DryRun struct {
	// Refusals is told what the sandbox refuses to setup and to the gates.
	Refusals refusal.Reporter

	engine    *Engine
	workspace *workspace.Workspace
	commit    change.Commit
	setup     workspace.Setup
	scope     codeview.Scope
	suite     gate.Suite
	// unused says that no gate has run since Prepare.
	unused bool
}

// DryRun takes a workspace, which the caller releases by Close. Its first
// Prepare runs every step of set-up, to show what the sandbox refuses them.
func (e *Engine) DryRun(ctx context.Context, commit change.Commit, steps []gatespec.SetupStep) (*DryRun, error) {
	r, err := e.DryRunFor(ctx, workspace.ForGates, commit, steps)
	if err == nil {
		r.setup.Force = true
	}
	return r, err
}

// DryRunFor is [Engine.Rehearse] in a workspace for any purpose.
func (e *Engine) DryRunFor(ctx context.Context, purpose workspace.Purpose, commit change.Commit, steps []gatespec.SetupStep) (r *DryRun, err error) {
	self, err := e.exposeSelf()
	if err != nil {
		return nil, err
	}
	r = &DryRun{Refusals: e.Refusals(nil), engine: e, commit: commit, setup: e.setup(steps, e.commandEnv(self))}
	r.suite = gate.Suite{Open: func() (gate.Runner, error) { return r.open(ctx) }, Ran: func(string, run.GateOutcome, time.Duration) {}}
	if r.scope, err = e.Code.Scope(ctx, commit, nil); err != nil {
		return nil, err
	}
	if r.workspace, err = e.Pool.Acquire(ctx, purpose); err != nil {
		return nil, err
	}
	return r, nil
}

// Place is where its commands run.
func (r *DryRun) Place() proc.Place { return r.workspace.Place(r.setup.Env) }

// Prepare checks the commit out and runs setup.
func (r *DryRun) Prepare(ctx context.Context, log io.Writer) error {
	err := r.workspace.Checkout(ctx, r.commit, r.commit)
	if err == nil {
		err = prepare(ctx, r.workspace, r.setup, r.Refusals, log)
	}
	r.unused, r.setup.Force = err == nil, false
	return err
}

func (r *DryRun) open(ctx context.Context) (runner gate.Runner, err error) {
	if !r.unused {
		err = r.Prepare(ctx, io.Discard)
	}
	runner = r.engine.gateRunner(r.workspace, r.setup.Env, r.commit, r.scope)
	runner.Log, runner.Reporters, runner.Refusals, r.unused = io.Discard, r.engine.reporters(), r.Refusals, false
	return runner, err
}

// Gate runs one gate in full.
func (r *DryRun) Gate(ctx context.Context, g gatespec.Gate) (gate.Result, error) {
	return r.suite.Run(ctx, gate.Step{Gate: g})
}

// Diagnose says how the workspace has made a gate fail and what to set, or nothing if it does not seem to have.
func (r *DryRun) Diagnose(g gatespec.Gate, failed gate.Result) string {
	return difference(r.workspace, r.setup.Env, g, failed)
}

// Close gives the workspace back, prepared for the first run.
func (r *DryRun) Close() { r.workspace.Release() }
