package acp

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/symphony/symphony/internal/agent"
)

// action is what a program asks permission for.
type action struct {
	kind sdk.ToolKind
	// server is the MCP server that offers the tool, if any.
	server string
	// paths have their links resolved, and are relative to the workspace.
	paths []string
}

// permit returns an error if the policy forbids an action. The error is the reason that the agent is given.
//
//   - The team's tools are always allowed, and those of other MCP servers never are.
//   - Changing a file needs Write, and a path inside both the workspace and Paths.
//   - Reading needs Read, and also Shell if the path is outside the workspace.
//   - The agent may not change its mode.
//   - Anything else needs Shell, because a shell could do the same.
//
// This is only an early warning. A shell writes without asking, so the check of the diff is what enforces
// the policy.
func permit(p agent.Policy, a action) error {
	switch {
	case a.server == teamServer || a.server == "" && a.kind == sdk.ToolKindThink:
		return nil
	case a.server != "":
		return fmt.Errorf("your role has no tools of the MCP server %q", a.server)
	}
	switch a.kind {
	case sdk.ToolKindEdit, sdk.ToolKindDelete, sdk.ToolKindMove:
		if !p.Write {
			return errors.New("your role may not change files")
		}
		for _, path := range a.paths {
			if !filepath.IsLocal(path) {
				return fmt.Errorf("%q is outside the workspace", path)
			}
			if len(p.Paths) > 0 && !p.Paths.Match(path) {
				return fmt.Errorf("%q is outside the paths that your role may change (%s)", path, strings.Join(p.Paths, ", "))
			}
		}
	case sdk.ToolKindRead, sdk.ToolKindSearch:
		if !p.Read {
			return errors.New("your role may not read files")
		}
		for _, path := range a.paths {
			if !filepath.IsLocal(path) && !p.Shell {
				return fmt.Errorf("%q is outside the workspace", path)
			}
		}
	case sdk.ToolKindSwitchMode:
		return errors.New("the mode is fixed")
	default:
		if !p.Shell {
			return errors.New("your role may not run commands, or reach beyond the workspace")
		}
	}
	return nil
}

// chooseOption picks the option that allows or rejects this one call. It never picks "always", which the
// program would save in the user's settings.
func chooseOption(options []sdk.PermissionOption, allow bool) (outcome sdk.RequestPermissionOutcome, allowed bool) {
	pick := func(kind sdk.PermissionOptionKind) (sdk.RequestPermissionOutcome, bool) {
		for _, option := range options {
			if option.Kind == kind {
				return sdk.NewRequestPermissionOutcomeSelected(option.OptionId), true
			}
		}
		return sdk.NewRequestPermissionOutcomeCancelled(), false
	}
	if outcome, ok := pick(sdk.PermissionOptionKindAllowOnce); ok && allow {
		return outcome, true
	}
	outcome, _ = pick(sdk.PermissionOptionKindRejectOnce)
	return outcome, false
}
