// Package engine carries out what the rules order. Each kind of job has a
// file, and each is one function from an order to an outcome that is safe to
// call again after a crash. Nothing here decides what happens next.
package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/symphony/symphony/internal/agent/loader"
	"github.com/symphony/symphony/internal/agent/role"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/codemap/codeview"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/engine/remote"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/memory"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workspace"
)

// Engine works on the runs of one repository, under one set of settings.
type Engine struct {
	Repo      *git.Repo
	Pool      *workspace.Pool
	Settings  config.Settings
	Roles     role.Registry
	Agents    *loader.Loader
	Workflows map[string]plan.Workflow
	Checker   *check.Checker
	Code      codeview.View
	// Memory and Exchange come with the store.
	Memory   *memory.Memory
	Exchange *remote.Exchange
	// Sandbox is nil if the settings turn it off.
	Sandbox *sandbox.Sandbox
	// Environ is the user's whole environment. Commands see an allow-list of it.
	Environ []string
	// Home is where Symphony keeps what is not a repository's own.
	Home string

	folders sync.Map // the number of the workspace that each task last had, by run and task
}

// Rules returns what the core must know of the settings, for a run from base.
func (e *Engine) Rules(ctx context.Context, base change.Commit) (run.Rules, error) {
	s := e.Settings
	if err := e.checkCommands(ctx, base); err != nil {
		return run.Rules{}, err
	}
	toolchain, err := e.toolchainAt(ctx, base)
	return run.Rules{
		Parallel: s.Parallel, ParallelGates: s.ParallelGates,
		Budget:    run.Budget{Usage: run.Usage{Tokens: s.Budget.Tokens, USD: s.Budget.USD}, Time: s.Budget.Time},
		Roles:     e.Roles.Rules(),
		Unmetered: e.Agents.Unmetered(),
		Toolchain: toolchain, FindSetup: s.Setup == nil, FindGates: s.Gates == nil, FindRegenerate: s.Regenerate == nil,
		LandOnAffected: s.LandOn == config.LandOnAffected,
		TaskReviewers:  s.Review.Task, FinalReviewers: s.Review.Final,
		Guarded: s.Guarded, Shared: s.Shared, Workflows: e.Workflows,
		OnClash: run.Remedy(strings.TrimPrefix(s.Arbiter.OnClash, "auto")), PauseStale: s.Arbiter.OnStale == "pause",
		Sandbox: e.sandboxKey(),
	}, err
}

// Confinement proves that the sandbox works, and says which tier is in force and what that leaves open.
func (e *Engine) Confinement() (string, error) {
	if e.Sandbox == nil {
		return "off, so agents and gates run with all your rights", nil
	}
	return e.Sandbox.Describe()
}

// exposeSelf returns a path to this program in a folder that holds nothing
// else, so that the folder can go on agents' PATH.
func (e *Engine) exposeSelf() (string, error) {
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

// commandEnv is what commands see, with this program on their PATH.
func (e *Engine) commandEnv(self string) []string {
	path, _ := proc.LookupEnv("PATH", e.Environ)
	return proc.Place{Env: proc.Allowed(e.Environ, e.Settings.Env...)}.With("PATH=" + filepath.Dir(self) + ":" + path).Env
}

// Keys is the folder of the keys by which turns reach the team's tools.
func (e *Engine) Keys() string { return filepath.Join(e.Home, "keys") }

// Scanner returns what scans this repository's pushes for secrets.
func (e *Engine) Scanner() remote.Scanner { return remote.Scanner{Repo: e.Repo, Checker: e.Checker} }

// Placement returns what tells which jobs belong on workers.
func (e *Engine) Placement() remote.Placement {
	return remote.Placement{Settings: e.Settings, Exchange: e.Exchange}
}
