package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/symphony/symphony/internal/agent/loader"
	"github.com/symphony/symphony/internal/agent/role"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/codemap/codeview"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/engine/checkout"
	"github.com/symphony/symphony/internal/engine/remote"
	"github.com/symphony/symphony/internal/engine/review"
	"github.com/symphony/symphony/internal/engine/verify"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/memory"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox"
	"github.com/symphony/symphony/internal/proc/sandbox/refusal"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workspace"
)

// Engine does the jobs of one repository's runs, under one version of the settings.
type Engine struct {
	Repo      *git.Repo
	Pool      *workspace.Pool
	Settings  config.Settings
	Roles     role.Registry
	Agents    *loader.Loader
	Workflows map[string]plan.Workflow
	Checker   *check.Checker
	Code      codeview.View
	Memory    *memory.Memory
	// Exchange is nil unless the store is shared and the repository has a remote.
	Exchange *remote.Exchange
	// ForgeRemote, if set, holds the remote on which pull requests are opened, once delivery has connected it.
	ForgeRemote *atomic.Pointer[git.Remote]
	// Sandbox is nil if the settings turn it off.
	Sandbox *sandbox.Sandbox
	// Environ is the user's whole environment. Commands see only an allow-list of it.
	Environ []string
	// Home is the folder for Symphony's files that belong to no one repository.
	Home string

	lastWorkspace sync.Map // from a taskKey to the number of the workspace that the task last had
	reviews       review.Cache
}

// Rules returns what package run needs to know of the settings, for a run that starts from base.
func (e *Engine) Rules(ctx context.Context, base change.Commit) (run.Rules, error) {
	s := e.Settings
	if err := verify.ValidateCommands(ctx, e.Repo, s, e.Environ, base); err != nil {
		return run.Rules{}, err
	}
	files, err := e.Repo.Files(ctx, base)
	if err != nil {
		return run.Rules{}, err
	}
	toolchain, err := verify.Toolchain(ctx, e.Repo, s, base)
	return run.Rules{
		Parallel: s.Parallel, ParallelGates: s.ParallelGates, Speculate: s.Speculate,
		Budget:    run.Budget{Usage: run.Usage{Tokens: s.Budget.Tokens, USD: s.Budget.USD}, Time: s.Budget.Time},
		Roles:     e.Roles.Rules(),
		Fallbacks: e.Agents.Fallbacks(),
		Unmetered: e.Agents.Unmetered(),
		Toolchain: toolchain, FindSetup: s.Setup == nil, FindGates: s.Gates == nil, FindRegenerate: s.Regenerate == nil,
		LandOnAffected: s.LandOn == config.LandOnAffected,
		TaskReviewers:  s.Review.Task, FinalReviewers: s.Review.Final,
		Guarded: s.Guarded, Shared: s.SharedAmong(files), Workflows: e.Workflows,
		OnClash: run.Remedy(strings.TrimPrefix(s.Arbiter.OnClash, "auto")), PauseStale: s.Arbiter.OnStale == "pause",
		Sandbox: checkout.SandboxDigest(s.Sandbox),
	}, err
}

// NeedsBaselineFirst reports whether the gates should pass on the base before
// any agent starts. See [verify.NeedsBaselineFirst].
func (e *Engine) NeedsBaselineFirst(ctx context.Context, passes verify.PassCache, chain gatespec.Toolchain) (bool, error) {
	return verify.NeedsBaselineFirst(ctx, passes, chain, e.Pool.Redirected(e.allowedEnv()))
}

// Confinement tests the sandbox. It returns a description of the tier in force, and of what that tier leaves open.
func (e *Engine) Confinement() (string, error) {
	if e.Sandbox == nil {
		return "off, so agents and gates run with all your rights", nil
	}
	return e.Sandbox.Describe()
}

// Refusals returns a reporter that calls found for each thing that the sandbox refuses to a command.
func (e *Engine) Refusals(found func(run.SandboxRefusal)) refusal.Reporter {
	return refusal.Reporter{Environ: e.Environ, Checkout: e.Repo.Root, Mask: e.Checker.Mask, Found: found}
}

// Scanner returns the scanner that keeps secrets out of this repository's pushes.
func (e *Engine) Scanner() remote.Scanner { return remote.Scanner{Repo: e.Repo, Checker: e.Checker} }

// Placement returns the rules for which jobs go to workers.
func (e *Engine) Placement() remote.Placement {
	return remote.Placement{Settings: e.Settings, Exchange: e.Exchange}
}

// DryRun takes a workspace in which to try setup and gates. The caller closes it. Its first Prepare
// runs every setup step, even those that are up to date, to show what the sandbox refuses them.
func (e *Engine) DryRun(ctx context.Context, commit change.Commit, steps []gatespec.SetupStep) (*verify.DryRun, error) {
	return e.dryRun(ctx, workspace.ForGates, commit, steps, true)
}

// DryRunFor is like DryRun, in a workspace for any purpose. It skips setup steps that are up to date.
func (e *Engine) DryRunFor(ctx context.Context, purpose workspace.Purpose, commit change.Commit, steps []gatespec.SetupStep) (*verify.DryRun, error) {
	return e.dryRun(ctx, purpose, commit, steps, false)
}

func (e *Engine) dryRun(ctx context.Context, purpose workspace.Purpose, commit change.Commit, steps []gatespec.SetupStep, forceSetup bool) (*verify.DryRun, error) {
	program, err := e.linkProgram()
	if err != nil {
		return nil, err
	}
	scope, err := e.Code.Scope(ctx, commit, nil)
	if err != nil {
		return nil, err
	}
	c, err := e.preparer(program).Acquire(ctx, purpose)
	if err != nil {
		return nil, err
	}
	c.ForceSetup = forceSetup
	return verify.NewDryRun(c, commit, steps, scope), nil
}

// preparer returns a preparer that discards its output, and whose commands find program on their PATH.
func (e *Engine) preparer(program string) checkout.Preparer {
	path, _ := proc.LookupEnv("PATH", e.Environ)
	return checkout.Preparer{
		Pool: e.Pool, Settings: e.Settings, Checker: e.Checker, Home: e.Home,
		UserEnv: e.allowedEnv(),
		Env:     proc.Place{Env: e.allowedEnv()}.With("PATH=" + filepath.Dir(program) + ":" + path).Env,
		Output:  io.Discard, Refusals: e.Refusals(nil), Notices: func([]string) {},
	}
}

// allowedEnv returns the user's environment variables that commands may see.
func (e *Engine) allowedEnv() []string { return proc.Allowed(e.Environ, e.Settings.Env...) }

// linkProgram returns a link to this program in a folder that holds nothing else, so that the
// folder can go on agents' PATH.
func (e *Engine) linkProgram() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	link := filepath.Join(e.Home, "bin", fmt.Sprintf("%.6x", sha256.Sum256([]byte(self))), "symphony")
	if err = os.MkdirAll(filepath.Dir(link), 0o700); err == nil {
		err = os.Symlink(self, link)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("put symphony on agents' PATH: %w", err)
	}
	return link, nil
}
