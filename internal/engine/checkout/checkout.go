// Package checkout gives a job a workspace that holds one tree and has been through the project's setup.
package checkout

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/codemap/codeview"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/engine/gate"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/refusal"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/workspace"
)

// Preparer takes workspaces from a pool and prepares them.
type Preparer struct {
	Pool     *workspace.Pool
	Settings config.Settings
	// Checker learns the secrets in the files that are copied into a workspace.
	Checker *check.Checker
	// Home is Symphony's own folder on this machine.
	Home string
	// UserEnv is the part of the user's environment that the settings let through.
	UserEnv []string
	// Env is what commands see: UserEnv, with symphony on the PATH.
	Env []string

	// Output receives the output of setup and of gates.
	Output io.Writer
	// Refusals is told what the sandbox refuses to setup and to gates.
	Refusals refusal.Reporter
	// Notices is called by Take with all that a person should know about a workspace, which may be nothing.
	Notices func(texts []string)
}

// Checkout is a workspace that holds one tree. Its holder must release it.
type Checkout struct {
	*workspace.Workspace
	Preparer Preparer
	// Tree.After is what the files hold, and Tree.Before is their HEAD.
	Tree change.Change
	// SetupError is set if setup failed. The tree itself may be the cause, so the caller decides what that means.
	SetupError *workspace.SetupError
	// ForceSetup makes the next Fill run every setup step, even those whose inputs have not changed.
	ForceSetup bool
}

// At returns the tree of a commit with no uncommitted changes.
func At(commit change.Commit) change.Change { return change.Change{Before: commit, After: commit} }

// Acquire takes a workspace without filling it. It tries the workspaces with the preferred numbers first.
func (p Preparer) Acquire(ctx context.Context, purpose workspace.Purpose, preferred ...int) (*Checkout, error) {
	w, err := p.Pool.Acquire(ctx, purpose, preferred...)
	if err != nil {
		return nil, err
	}
	return &Checkout{Workspace: w, Preparer: p}, nil
}

// Take is [Preparer.Acquire] followed by [Checkout.Fill]. Ending ctx interrupts only Fill, because Acquire
// may be saving the work of a process that crashed.
func (p Preparer) Take(ctx context.Context, purpose workspace.Purpose, tree change.Change, steps []gatespec.SetupStep, preferred ...int) (*Checkout, error) {
	c, err := p.Acquire(context.WithoutCancel(ctx), purpose, preferred...)
	if err != nil {
		return nil, err
	}
	handedOver := false
	defer func() {
		if !handedOver { // After an error or a panic.
			c.Release()
		}
	}()
	if err := c.Fill(ctx, tree, steps); err != nil {
		return nil, err
	}
	p.Notices(c.Notices())
	handedOver = true
	return c, nil
}

// Fill checks a tree out and runs setup. If a setup step fails, Fill sets SetupError and returns nil.
func (c *Checkout) Fill(ctx context.Context, tree change.Change, steps []gatespec.SetupStep) (err error) {
	defer slow.Step(ctx, "preparing a workspace")()
	c.Tree, c.SetupError = tree, nil
	if err := c.Checkout(ctx, tree.Before, tree.After); err != nil {
		return err
	}
	force := c.ForceSetup
	c.ForceSetup = false
	c.SetupError, err = c.Preparer.SetUp(ctx, c.Workspace, steps, force)
	return err
}

// Preparable is a [*workspace.Workspace] or a [*workspace.Folder].
type Preparable interface {
	Place(env []string) proc.Place
	Prepare(context.Context, workspace.Setup, io.Writer) error
	Diagnose(env []string, output string) string
}

// SetUp runs setup in a workspace that has its files. force runs even the steps that are up to date. The failure of a
// step is returned apart from other errors.
func (p Preparer) SetUp(ctx context.Context, w Preparable, steps []gatespec.SetupStep, force bool) (*workspace.SetupError, error) {
	watch := p.Refusals.Watch(w.Place(p.Env), "setup")
	setup := p.setup(steps)
	setup.Refused, setup.Force = watch.Add, force
	err := w.Prepare(ctx, setup, io.MultiWriter(p.Output, watch))
	refused := watch.End()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	failure, ok := errors.AsType[*workspace.SetupError](err)
	if !ok {
		return nil, err
	}
	// Say what the workspace or the sandbox may have to do with the failure.
	if cause := w.Diagnose(setup.Env, failure.Run+"\n"+failure.Output); cause != "" {
		failure.Output = strings.TrimSpace(failure.Output) + "\nThe workspace differs from your checkout: " + cause + "."
	}
	failure.Output = refusal.Explain(failure.Output, refused)
	return failure, nil
}

func (p Preparer) setup(steps []gatespec.SetupStep) workspace.Setup {
	setup := workspace.Setup{
		Copy:    p.Settings.Copy,
		OnCopy:  func(path string) { LearnSecrets(p.Checker, path) },
		Env:     p.Env,
		Timeout: time.Duration(p.Settings.Timeout),
		Tools:   func() string { return p.ToolsDigest(gatespec.Toolchain{Setup: steps}) },
	}
	for _, step := range steps {
		setup.Steps = append(setup.Steps, workspace.Step{Run: step.Run, Inputs: step.Inputs})
	}
	return setup
}

// CommandPlace returns the directory, environment and sandbox of a command in this checkout.
func (c *Checkout) CommandPlace() proc.Place { return c.Place(c.Preparer.Env) }

// CommandRunner returns a runner for commands that are not gates, such as one that rebuilds a
// lockfile. It does not set CI=1, under which package managers refuse to write lockfiles.
func (c *Checkout) CommandRunner() gate.Runner {
	p := c.Preparer
	return gate.Runner{
		Workspace: c.Workspace,
		Place:     c.CommandPlace(),
		Timeout:   time.Duration(p.Settings.Timeout),
		Lock:      filepath.Join(p.Home, "exclusive.lock"),
		Log:       p.Output,
		Refusals:  p.Refusals,
	}
}

// GateRunner returns a runner for the gates of a change that is based on base and affects scope.
func (c *Checkout) GateRunner(base change.Commit, scope codeview.Scope) gate.Runner {
	runner := c.CommandRunner()
	runner.Place = runner.Place.With("CI=1", "SYMPHONY_BASE="+string(base), "SYMPHONY_AFFECTED="+scope.Folders())
	return runner
}
