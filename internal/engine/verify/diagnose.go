package verify

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/engine/checkout"
	"github.com/symphony/symphony/internal/engine/gate"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/proc/sandbox"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workspace"
)

// A gate should give the same result in a workspace as in a fresh clone. This file finds the
// settings for which it would not, and explains failures that no agent has caused.

// ValidateCommands refuses setup steps and gates that name a tracked file by its path in the user's
// own checkout. Such a command would use the user's copy, and not the tree under test.
func ValidateCommands(ctx context.Context, repo *git.Repo, settings config.Settings, environ []string, base change.Commit) error {
	granted := sandbox.Granted(settings.Sandbox, repo.Root, environ)
	validate := func(key string, position int, command string) error {
		for _, path := range workspace.CheckoutPaths(repo.Root, command) {
			files, err := repo.FS(ctx, base)
			if err != nil {
				return err
			}
			relative, _ := filepath.Rel(repo.Root, path)
			if _, err := fs.Stat(files, relative); err == nil && !slices.Contains(granted.Read, path) {
				return settings.ErrorAt([]string{key, fmt.Sprint(position)}, "this command names %s, which is in your checkout and not in the tree "+
					"under test: write %q, since commands start in the root of that tree, or list the path under `sandbox: {read: […]}`", path, relative)
			}
		}
		return nil
	}
	for i, command := range settings.Setup {
		if err := validate("setup", i, command); err != nil {
			return err
		}
	}
	for i, g := range settings.Gates {
		if err := validate("gates", i, g.Run); err != nil {
			return err
		}
	}
	return nil
}

// diagnose says how the workspace or the sandbox made a gate fail, and what to set. It returns ""
// if neither seems to be the cause.
func diagnose(c *checkout.Checkout, g gatespec.Gate, failed gate.Result) string {
	if len(failed.Changed) > 0 {
		return ""
	}
	if cause := c.Diagnose(c.Preparer.Env, g.Run+"\n"+failed.Output); cause != "" {
		return fmt.Sprintf("the gate %s cannot run in a workspace as it does in your checkout: %s", g.Name, cause)
	}
	if refused := run.Foreground(failed.Refused); len(refused) > 0 {
		return fmt.Sprintf("the gate %s fails before any agent has worked, perhaps because %s", g.Name, refused[0])
	}
	return ""
}

// Remedy says how the settings can fix a gate that fails on the user's own commit. It returns "" if they cannot.
func Remedy(g gatespec.Gate, failed gate.Result) string {
	switch {
	case len(failed.Changed) > 0:
		return fmt.Sprintf("If the gate %s always rewrites these files, give it `rewrites: [%s]` in the settings, and they are put back after it. "+
			"If it formats or fixes code, use the form of its command that only checks.", g.Name, english.List(failed.Changed))
	case failed.TimedOut:
		return fmt.Sprintf("If the gate %s watches files or serves until it is stopped, set `gates` to a command that ends by itself. If it is only slow, raise `timeout`.", g.Name)
	}
	return ""
}

// ExplainSetupError adds advice to a setup failure that no agent can have caused.
func ExplainSetupError(err *workspace.SetupError) error {
	if agent.CouldNotRun(err.Exit, err.Output) {
		return fmt.Errorf("%w\nFix `setup` in the settings, or install what it needs. %s", err, agent.CannotRunAdvice)
	}
	return fmt.Errorf("%w\nFix `setup` in the settings, or install what it needs", err)
}
