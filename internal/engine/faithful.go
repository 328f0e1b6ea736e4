package engine

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/engine/gate"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/workspace"
)

// A workspace is faithful if gates give the same verdict in it as in a fresh clone.
// This file finds the cases in which it is not, before anything is spent.

// checkCommands refuses set-up and gates that name the user's own copy of the code.
func (e *Engine) checkCommands(ctx context.Context, base change.Commit) error {
	granted := sandbox.Granted(e.Settings.Sandbox, e.Repo.Root, e.Environ)
	check := func(key string, position int, command string) error {
		for _, path := range workspace.CheckoutPaths(e.Repo.Root, command) {
			files, err := e.Repo.FS(ctx, base)
			if err != nil {
				return err
			}
			relative, _ := filepath.Rel(e.Repo.Root, path)
			if _, err := fs.Stat(files, relative); err == nil && !slices.Contains(granted.Read, path) {
				return e.Settings.ErrorAt([]string{key, fmt.Sprint(position)}, "this command names %s, which is in your checkout and not in the tree "+
					"under test: write %q, since commands start in the root of that tree, or list the path under `sandbox: {read: […]}`", path, relative)
			}
		}
		return nil
	}
	for i, command := range e.Settings.Setup {
		if err := check("setup", i, command); err != nil {
			return err
		}
	}
	for i, g := range e.Settings.Gates {
		if err := check("gates", i, g.Run); err != nil {
			return err
		}
	}
	return nil
}

// NeedsBaselineFirst reports whether the gates should pass on the base before any agent
// starts. That is so if they have never passed in this repository, and either
// Symphony found them or some variable leads into the user's checkout.
func (e *Engine) NeedsBaselineFirst(ctx context.Context, log *store.Log, chain gatespec.Toolchain) (bool, error) {
	found := slices.ContainsFunc(chain.Gates, func(g gatespec.Gate) bool { return g.Found })
	if len(chain.Gates) == 0 || !found && len(e.redirected()) == 0 {
		return false, nil
	}
	pass, err := log.Passed(ctx, e.triedKey(chain))
	return pass == nil, err
}

func (e *Engine) redirected() []string {
	return e.Pool.Redirected(proc.Allowed(e.Environ, e.Settings.Env...))
}

func (e *Engine) triedKey(chain gatespec.Toolchain) string {
	return digest(slices.Concat([]string{"tried"}, commandsOf(chain), e.redirected())...)
}

// difference says how a workspace has made a gate fail and what to set, or nothing if it does not seem to have.
func difference(w *workspace.Workspace, env []string, g gatespec.Gate, result gate.Result) string {
	if len(result.Changed) > 0 {
		return ""
	}
	if cause := w.Diagnose(env, g.Run+"\n"+result.Output); cause != "" {
		return fmt.Sprintf("the gate %s cannot run in a workspace as it does in your checkout: %s", g.Name, cause)
	}
	if refused := run.Foreground(result.Refused); len(refused) > 0 {
		return fmt.Sprintf("the gate %s fails before any agent has worked, perhaps because %s", g.Name, refused[0])
	}
	return ""
}

// Remedy says how the settings can mend a gate that fails on the user's own commit, if they can.
func Remedy(g gatespec.Gate, result gate.Result) string {
	switch {
	case len(result.Changed) > 0:
		return fmt.Sprintf("If the gate %s always rewrites these files, give it `rewrites: [%s]` in the settings, and they are put back after it. "+
			"If it formats or fixes code, use the form of its command that only checks.", g.Name, english.List(result.Changed))
	case result.TimedOut:
		return fmt.Sprintf("If the gate %s watches files or serves until it is stopped, set `gates` to a command that ends by itself. If it is only slow, raise `timeout`.", g.Name)
	}
	return ""
}

// setupFault is for setup that fails where no agent can be the cause.
func setupFault(err *workspace.SetupError) error {
	if agent.CouldNotRun(err.Exit, err.Output) {
		return fmt.Errorf("%w\nMend `setup` in the settings, or install what it needs. %s", err, agent.CannotRunAdvice)
	}
	return fmt.Errorf("%w\nMend `setup` in the settings, or install what it needs", err)
}
