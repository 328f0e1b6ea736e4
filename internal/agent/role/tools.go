package role

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The names for the tools that an agent has of its own.
const (
	Read  = "read"
	Write = "write"
	Shell = "shell"
)

// The names of the team's tools, which package team serves.
const (
	ListTasks    = "list_tasks"
	ReadTask     = "read_task"
	Approach     = "approach"
	Claim        = "claim"
	RunGates     = "run_gates"
	NoteDecision = "note_decision"
	Ask          = "ask"
	Report       = "report"
	AddTask      = "add_task"
	Send         = "send"
	Inbox        = "inbox"
	Publish      = "publish"
	WaitFor      = "wait_for"
	QueryContext = "query_context"
	Checkpoint   = "checkpoint"

	// Team is shorthand for all the team's tools, in a list of tools.
	Team = "team"
)

var (
	teamTools    = []string{ListTasks, ReadTask, Approach, Claim, RunGates, NoteDecision, Ask, Report, AddTask, Send, Inbox, Publish, WaitFor, QueryContext, Checkpoint}
	builtInTools = slices.Concat([]string{Read, Write, Shell}, teamTools)
	// writingTools are those that a read-only role does not get by default for a task. A shell can write, and an added
	// task would write on the caller's behalf.
	writingTools = []string{Write, Shell, Claim, AddTask, Checkpoint}
)

// Grants reports whether a list of tools allows a tool. The name of an MCP server in the list allows all
// tools of that server, which are named "server.tool".
func Grants(tools []string, tool string) bool {
	server, _, _ := strings.Cut(tool, ".")
	return slices.Contains(tools, tool) || slices.Contains(tools, server)
}

// IsBuiltInTool reports whether a tool is one of Symphony's, as opposed to one that the user defined.
func IsBuiltInTool(name string) bool { return slices.Contains(builtInTools, name) }

func defaultTools(readOnly bool) []string {
	return slices.DeleteFunc(slices.Clone(builtInTools), func(tool string) bool {
		return readOnly && slices.Contains(writingTools, tool)
	})
}

// expandTeam replaces the shorthand "team" with the team's tools, and removes duplicates.
func expandTeam(names []string) []string {
	tools := []string{}
	for _, name := range names {
		meant := []string{name}
		if name == Team {
			meant = teamTools
		}
		for _, tool := range meant {
			if !slices.Contains(tools, tool) {
				tools = append(tools, tool)
			}
		}
	}
	return tools
}

// invalidInName matches the characters that model providers refuse in a tool's name.
var invalidInName = regexp.MustCompile(`[^\w-]`)

// maxToolName is less than the 64 characters that providers accept, because agents add a prefix of their own.
const maxToolName = 48

// MCPToolName returns the name under which agents see the tool that the settings call "server.tool".
func MCPToolName(server, member string) string {
	name := server + "__" + member
	if len(name) <= maxToolName && !invalidInName.MatchString(name) {
		return name
	}
	return fmt.Sprintf("%.*s_%.3x", maxToolName-7, invalidInName.ReplaceAllString(name, "_"), sha256.Sum256([]byte(name)))
}

// MCPToolPrefix returns the prefix of the names of all a server's tools.
func MCPToolPrefix(server string) string { return fmt.Sprintf("%.*s", maxToolName-7, server+"__") }
