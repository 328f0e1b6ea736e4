package engine

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/codemap/codeview"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/engine/gate"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/refusal"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workspace"
	"github.com/symphony/symphony/internal/workspace/toolchain"
)

// checkout is a workspace with one tree in it, prepared.
type checkout struct {
	*workspace.Workspace
	// tree.After is what the files are, and tree.Before is their HEAD.
	tree change.Change
	// unprepared is set if setup failed, which may be the tree's own fault.
	unprepared *workspace.SetupError
	// loose goes with each snapshot of an attempt, since any may be its last.
	loose run.Leftovers
}

func at(commit change.Commit) change.Change { return change.Change{Before: commit, After: commit} }

// checkOut takes a workspace for an agent. The caller releases it.
func (j *job) checkOut(ctx context.Context, tree change.Change) (*checkout, error) {
	return j.checkOutFor(ctx, workspace.ForAgents, tree)
}

// checkOutForGates takes a workspace in which no agent has ever worked. The caller releases it.
func (j *job) checkOutForGates(ctx context.Context, commit change.Commit) (*checkout, error) {
	return j.checkOutFor(ctx, workspace.ForGates, at(commit))
}

// original returns a prepared place with the run's base, which holds nothing that the run's agents wrote.
func (j *job) original(ctx context.Context) (_ proc.Place, release func(), err error) {
	c, err := j.checkOutFor(ctx, workspace.ForSecrets, at(j.userCommits(ctx).Base))
	if err != nil {
		return proc.Place{}, nil, err
	}
	return c.Place(j.env), c.Release, nil
}

func (j *job) checkOutFor(ctx context.Context, purpose workspace.Purpose, tree change.Change) (*checkout, error) {
	w, err := j.acquire(ctx, purpose)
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
func (j *job) acquire(ctx context.Context, purpose workspace.Purpose) (*workspace.Workspace, error) {
	if _, attempts := j.Order.(run.AttemptStarted); !attempts || purpose != workspace.ForAgents {
		return j.Pool.Acquire(ctx, purpose)
	}
	task := string(j.log.ID) + " " + string(j.Task)
	var preferred []int
	if last, ok := j.folders.Load(task); ok {
		preferred = []int{last.(int)}
	}
	w, err := j.Pool.Acquire(ctx, purpose, preferred...)
	if err != nil {
		return nil, err
	}
	j.folders.Store(task, w.Number)
	return w, nil
}

func (j *job) fill(c *checkout) error {
	if err := c.Checkout(j.stop, c.tree.Before, c.tree.After); err != nil {
		return err
	}
	c.unprepared = nil
	err := prepare(j.stop, c.Workspace, j.setup(j.bar.Setup, j.env), j.refusals, j.transcript)
	if j.stop.Err() != nil {
		return j.stop.Err()
	}
	if errors.As(err, &c.unprepared) {
		return nil
	}
	return err
}

// prepare runs setup in a workspace. If a step fails, it adds to the step's
// output what the workspace or the sandbox may have to do with that.
func prepare(ctx context.Context, w *workspace.Workspace, setup workspace.Setup, refusals refusal.Reporter, log io.Writer) error {
	watch := refusals.Watch(w.Place(setup.Env), "setup")
	setup.Refused = watch.Add
	err := w.Prepare(ctx, setup, io.MultiWriter(log, watch))
	refused := watch.End()
	if failure, ok := errors.AsType[*workspace.SetupError](err); ok {
		if cause := w.Diagnose(setup.Env, failure.Run+"\n"+failure.Output); cause != "" {
			failure.Output = strings.TrimSpace(failure.Output) + "\nThe workspace differs from your checkout: " + cause + "."
		}
		failure.Output = refusal.Explain(failure.Output, refused)
	}
	return err
}

// runner runs gates in a checkout whose change lies on base.
func (j *job) runner(c *checkout, base change.Commit, scope codeview.Scope) gate.Runner {
	runner := j.gateRunner(c.Workspace, j.env, base, scope)
	runner.Log, runner.Refusals = j.transcript, j.refusals
	return runner
}

// setup is how a workspace is prepared with these steps.
func (e *Engine) setup(steps []gatespec.SetupStep, env []string) workspace.Setup {
	setup := workspace.Setup{
		Copy: e.Settings.Copy, OnCopy: e.learnCopied, Env: env, Timeout: time.Duration(e.Settings.Timeout),
		Tools: func() string { return e.installedTools(gatespec.Toolchain{Setup: steps}) },
	}
	for _, step := range steps {
		setup.Steps = append(setup.Steps, workspace.Step{Run: step.Run, Inputs: step.Inputs})
	}
	return setup
}

// installedTools returns text that changes when any program does that a toolchain
// may run, or when the sandbox lets them reach something else.
func (e *Engine) installedTools(chain gatespec.Toolchain) string {
	return toolchain.InstalledDigest(proc.Allowed(e.Environ, e.Settings.Env...), commandsOf(chain)...) + e.sandboxKey()
}

func commandsOf(chain gatespec.Toolchain) (commands []string) {
	for _, step := range chain.Setup {
		commands = append(commands, step.Run)
	}
	for _, g := range chain.Gates {
		commands = append(commands, g.Run)
	}
	return commands
}

// gateRunner runs gates in a workspace whose change lies on base.
func (e *Engine) gateRunner(w *workspace.Workspace, env []string, base change.Commit, scope codeview.Scope) gate.Runner {
	return gate.Runner{
		Workspace: w,
		Place:     w.Place(env).With("CI=1", "SYMPHONY_BASE="+string(base), "SYMPHONY_AFFECTED="+scope.Folders()),
		Timeout:   time.Duration(e.Settings.Timeout),
		Lock:      filepath.Join(e.Home, "exclusive.lock"),
	}
}
