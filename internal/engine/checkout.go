package engine

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/symphony/symphony/internal/codeview"
	"github.com/symphony/symphony/internal/gate"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/sandbox"
	"github.com/symphony/symphony/internal/workspace"
)

// checkout is a workspace with one tree in it, prepared.
type checkout struct {
	*workspace.Workspace
	// tree.After is what the files are, and tree.Before is their HEAD.
	tree run.Change
	// unprepared is set if setup failed, which may be the tree's own fault.
	unprepared *workspace.SetupError
	// loose goes with each snapshot of an attempt, since any may be its last.
	loose run.Loose
}

func at(commit run.Commit) run.Change { return run.Change{Before: commit, After: commit} }

// checkOut takes a workspace from the pool. The caller releases it.
func (j *job) checkOut(ctx context.Context, tree run.Change) (*checkout, error) {
	w, err := j.acquire(ctx)
	if err != nil {
		return nil, err
	}
	c := &checkout{Workspace: w, tree: tree}
	if err := j.fill(c); err != nil {
		w.Release()
		return nil, err
	}
	for _, text := range w.Notices() {
		j.notice(ctx, text)
	}
	return c, nil
}

// acquire gives a task's further attempt the folder of its last, if that is free:
// its conversation names paths there, and its build caches fit.
func (j *job) acquire(ctx context.Context) (*workspace.Workspace, error) {
	_, attempts := j.Order.(run.AttemptStarted)
	task := string(j.log.ID) + " " + string(j.Task)
	var preferred []int
	if last, ok := j.folders.Load(task); ok && attempts {
		preferred = []int{last.(int)}
	}
	w, err := j.Pool.Acquire(ctx, preferred...)
	if err != nil {
		return nil, err
	}
	if w.Sandbox = j.Sandbox; attempts {
		j.folders.Store(task, w.Number)
	}
	return w, nil
}

func (j *job) fill(c *checkout) error {
	if err := c.Checkout(j.stop, c.tree.Before, c.tree.After); err != nil {
		return err
	}
	c.unprepared = nil
	err := c.Prepare(j.stop, j.setup(j.bar.Setup, j.env), j.transcript)
	if j.stop.Err() != nil {
		return j.stop.Err()
	}
	if errors.As(err, &c.unprepared) {
		c.unprepared.Output = sandbox.Advise(j.Sandbox, c.unprepared.Output)
		return nil
	}
	return err
}

// runner runs gates in a checkout whose change lies on base.
func (j *job) runner(ctx context.Context, c *checkout, base run.Commit, scope codeview.Scope) gate.Runner {
	runner := j.gateRunner(ctx, c.Workspace, j.env, base, scope)
	runner.Log = j.transcript
	runner.Ran = func(name string, outcome run.GateOutcome, took time.Duration) {
		j.post(ctx, run.GateRan{Job: j.ID, Gate: name, Outcome: outcome, Took: took})
	}
	return runner
}

// setup is how a workspace is prepared with these steps.
func (e *Engine) setup(steps []run.SetupStep, env []string) workspace.Setup {
	setup := workspace.Setup{Copy: e.Settings.Copy, Copying: e.learnCopied, Env: env, Timeout: time.Duration(e.Settings.Timeout)}
	for _, step := range steps {
		setup.Steps = append(setup.Steps, workspace.Step{Run: step.Run, Inputs: step.Inputs})
	}
	return setup
}

// gateRunner runs gates in a workspace whose change lies on base.
func (e *Engine) gateRunner(ctx context.Context, w *workspace.Workspace, env []string, base run.Commit, scope codeview.Scope) gate.Runner {
	return gate.Runner{
		Place:    w.Place(env).With("CI=1", "SYMPHONY_BASE="+string(base), "SYMPHONY_AFFECTED="+scope.Folders()),
		Timeout:  time.Duration(e.Settings.Timeout),
		Lock:     filepath.Join(e.Home, "exclusive.lock"),
		Modified: func() ([]string, error) { return w.Modified(ctx) },
	}
}
