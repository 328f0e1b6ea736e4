package engine

import (
	"context"
	"io"
	"time"

	"github.com/symphony/symphony/internal/codeview"
	"github.com/symphony/symphony/internal/gate"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/sandbox"
	"github.com/symphony/symphony/internal/workspace"
)

// Rehearsal is a prepared workspace in which commands run as they would in a run, with no run.
type Rehearsal struct {
	engine    *Engine
	workspace *workspace.Workspace
	commit    run.Commit
	setup     workspace.Setup
	scope     codeview.Scope
	prepared  bool
}

// Rehearse takes a workspace, which the caller releases by Close.
func (e *Engine) Rehearse(ctx context.Context, commit run.Commit, steps []run.SetupStep) (r *Rehearsal, err error) {
	self, err := e.exposeSelf()
	if err != nil {
		return nil, err
	}
	r = &Rehearsal{engine: e, commit: commit, setup: e.setup(steps, e.commandEnv(self))}
	if r.scope, err = e.Code.Scope(ctx, commit, nil); err != nil {
		return nil, err
	}
	if r.workspace, err = e.Pool.Acquire(ctx); err != nil {
		return nil, err
	}
	r.workspace.Sandbox = e.Sandbox
	return r, nil
}

// Place is where its commands run.
func (r *Rehearsal) Place() proc.Place { return r.workspace.Place(r.setup.Env) }

// Prepare checks the commit out and runs setup, unless the workspace is as those left it.
func (r *Rehearsal) Prepare(ctx context.Context, log io.Writer) error {
	if r.prepared {
		return nil
	}
	err := r.workspace.Checkout(ctx, r.commit, r.commit)
	if err == nil {
		err = r.workspace.Prepare(ctx, r.setup, log)
	}
	r.prepared = err == nil
	return err
}

// Gate runs one gate in full.
func (r *Rehearsal) Gate(ctx context.Context, g run.Gate) (result gate.Result, err error) {
	if err := r.Prepare(ctx, nil); err != nil {
		return result, err
	}
	runner := r.engine.gateRunner(ctx, r.workspace, r.setup.Env, r.commit, r.scope)
	runner.Log, runner.Ran = io.Discard, func(string, run.GateOutcome, time.Duration) {}
	result, err = runner.Run(ctx, g)
	r.prepared, result.Output = !result.Dirtied, sandbox.Advise(r.engine.Sandbox, result.Output)
	return result, err
}

// Close gives the workspace back, prepared for the first run.
func (r *Rehearsal) Close() { r.workspace.Release() }
