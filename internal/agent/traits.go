package agent

import (
	"slices"
	"strings"
)

// Traits are the facts about an agent that change the wording of its brief. The zero value describes an agent
// that loads no guide, and that is offered the team's tools under their plain names.
type Traits struct {
	// Guides holds the text of each file of the workspace that the agent sends to its model by itself.
	Guides []string
	Tools  ToolAccess
}

// Loads reports whether the agent sends a guide to its model by itself. It compares texts, so that a link to
// the guide or a copy of it counts too.
func (t Traits) Loads(guide string) bool {
	return slices.ContainsFunc(t.Guides, func(loaded string) bool { return strings.Contains(loaded, strings.TrimSpace(guide)) })
}

// ToolAccess says how an agent calls the team's tools.
type ToolAccess struct {
	Route Route
	// Prefix is what the agent puts before the name of each tool.
	Prefix string
	// Namespace, if set, is the group in which the model is shown the tools.
	Namespace string
	// Search, if set, is the agent's own tool with which the model must load a team tool before it calls that.
	Search string
}

// Route is the way in which an agent reaches the team's tools.
type Route string

// The routes.
const (
	// Directly means that the model is offered the tools, under names that Symphony knows.
	Directly Route = ""
	// OverMCP means that the agent is given the team's MCP server, and may rename its tools.
	OverMCP Route = "mcp"
	// InShell means that the agent calls a tool by running a command.
	InShell Route = "shell"
	// NoRoute means that the agent cannot call the tools.
	NoRoute Route = "none"
)
