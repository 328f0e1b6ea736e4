package brief

import (
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/agent/role"
)

// ToolName returns the name by which the agent calls a tool from a role's list. An MCP server's name stands
// for all of its tools, and gives a pattern.
func (c Context) ToolName(tool string) string {
	switch server, member, _ := strings.Cut(tool, "."); {
	case isOwnTool(tool):
		return tool
	case member != "":
		tool = role.MCPToolName(server, member)
	case slices.Contains(c.MCPServers, server):
		tool = role.MCPToolPrefix(server) + "*"
	}
	return c.Access.Prefix + tool
}

// Tool formats a tool's name as code within a sentence.
func (c Context) Tool(tool string) string { return inlineCode(c.ToolName(tool)) }

// ToolNames is [Context.ToolName] for a list.
func (c Context) ToolNames(tools []string) (names []string) {
	for _, tool := range tools {
		names = append(names, c.ToolName(tool))
	}
	return names
}

// callable returns those of the tools that the agent can reach.
func (c Context) callable(tools []string) []string {
	return slices.DeleteFunc(slices.Clone(tools), func(tool string) bool { return c.Access.Route == agent.NoRoute && !isOwnTool(tool) })
}

// isOwnTool reports whether a tool is one that an agent has of its own. Package team serves all others.
func isOwnTool(tool string) bool {
	return tool == role.Read || tool == role.Write || tool == role.Shell
}
