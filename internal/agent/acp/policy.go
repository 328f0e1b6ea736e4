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
	// server is the MCP server whose tool it is, if any.
	server string
	// paths have their links resolved, and are relative to the workspace.
	paths []string
}

// permit is the whole policy. Its error is the reason to give the agent.
//
//   - The team's tools are always allowed, and other MCP servers' never.
//   - Changing a file needs Write, and a path inside the workspace and Paths.
//   - Reading needs Read and, outside the workspace, Shell.
//   - The mode is not the agent's to change.
//   - Anything else needs Shell, which could do the same.
//
// It is early warning only. A shell writes unasked, so the diff is what counts.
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

// choose picks the option that says yes or no for this once. "Always" would
// outlast the turn, in the user's settings.
func choose(options []sdk.PermissionOption, allow bool) (outcome sdk.RequestPermissionOutcome, allowed bool) {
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
