package acp

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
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

// toolCall is all that a program has said of one call. Codex's request for
// permission names only the call's id, so the rest must be remembered.
type toolCall struct {
	title, server    string
	kind             sdk.ToolKind
	locations, diffs []string
	shown            bool
}

// prefixed matches how programs name an MCP server's tool: mcp__SERVER__TOOL, or
// for the team's also symphony_TOOL, symphony: TOOL and the like.
var prefixed = regexp.MustCompile(`^mcp__(.+?)__|^(?:mcp\W?_?)?(` + teamServer + `)[_:/.]`)

func (c *toolCall) merge(u sdk.ToolCallUpdate) {
	if title, ok := u.Title.Value(); ok && title != "" {
		c.title = title
	}
	if kind, ok := u.Kind.Value(); ok && kind != "" {
		c.kind = kind
	}
	if locations, _ := u.Locations.Value(); len(locations) > 0 {
		c.locations = nil
		for _, location := range locations {
			c.locations = append(c.locations, location.Path)
		}
	}
	if contents, _ := u.Content.Value(); len(contents) > 0 {
		c.diffs = nil
		for _, content := range contents {
			if content.Diff != nil {
				c.diffs = append(c.diffs, content.Diff.Path)
			}
		}
	}

	meta, _ := u.Meta.Value()
	var gemini struct {
		MCP struct {
			Server string `json:"server_name"`
		}
	}
	var codex struct{ Server string }
	input, _ := u.RawInput.Value()
	if meta.Get("gemini-cli", &gemini) == nil && gemini.MCP.Server != "" {
		c.server = gemini.MCP.Server
	} else if meta["is_mcp_tool_call"] != nil && json.Unmarshal(input, &codex) == nil {
		c.server = codex.Server
	}
}

func (c *toolCall) action(workspace string) action {
	a := action{kind: c.kind, server: c.server}
	// The title of a command or an edit is the model's to choose, so it proves nothing.
	if name := prefixed.FindStringSubmatch(c.title); a.server == "" && name != nil && (c.kind == "" || c.kind == sdk.ToolKindOther) {
		a.server = name[1] + name[2]
	}
	root := resolve("/", workspace, 0)
	for _, path := range append(c.locations, c.diffs...) {
		relative, _ := filepath.Rel(root, resolve(root, path, 0)) // both are absolute
		a.paths = append(a.paths, relative)
	}
	return a
}

// resolve follows path from dir as the kernel would, where the file, or the
// target of a link, need not exist yet.
func resolve(dir, path string, depth int) string {
	if filepath.IsAbs(path) {
		dir = "/"
	}
	for name := range strings.SplitSeq(path, "/") {
		next := filepath.Join(dir, name)
		if target, err := os.Readlink(next); err == nil {
			if depth == 8 {
				return "/" // links in a circle lead nowhere in the workspace
			}
			next = resolve(dir, target, depth+1)
		}
		dir = next
	}
	return dir
}
