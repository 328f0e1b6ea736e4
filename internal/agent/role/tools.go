package role

import (
	"slices"
	"strings"
)

// An agent's own tools.
const (
	Read  = "read"
	Write = "write"
	Shell = "shell"
)

// The team's tools.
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

	// Team stands for all of them in a list of tools.
	Team = "team"
)

var (
	teamTools    = []string{ListTasks, ReadTask, Approach, Claim, RunGates, NoteDecision, Ask, Report, AddTask, Send, Inbox, Publish, WaitFor, QueryContext, Checkpoint}
	builtInTools = slices.Concat([]string{Read, Write, Shell}, teamTools)
	// A shell can write, and an added task would write on the caller's behalf.
	writingTools = []string{Write, Shell, Claim, AddTask, Checkpoint}
)

// Grants says whether a list of tools allows one. An MCP server's name in the
// list allows each of its tools, which are named "server.tool".
func Grants(tools []string, tool string) bool {
	server, _, _ := strings.Cut(tool, ".")
	return slices.Contains(tools, tool) || slices.Contains(tools, server)
}

// IsBuiltInTool tells Symphony's tools from the user's.
func IsBuiltInTool(name string) bool { return slices.Contains(builtInTools, name) }

func defaultTools(readOnly bool) []string {
	return slices.DeleteFunc(slices.Clone(builtInTools), func(tool string) bool {
		return readOnly && slices.Contains(writingTools, tool)
	})
}

// expand writes out the shorthand, and drops repeats.
func expand(names []string) []string {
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
