package agenttest

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// Step is one reply of a [Model]. A step that uses a tool takes the tool's name from the agent that is
// asking.
type Step struct {
	text    string
	status  int
	fault   Fault
	release <-chan struct{}
	call    func(dialect) toolCall
}

// Say answers with text, which ends the agent's turn.
func Say(text string) Step { return Step{text: text} }

// Fail answers with an HTTP error, each time that it is asked.
func Fail(status int, message string) Step { return Step{status: status, text: message} }

// FailWith answers with a fault, each time that it is asked. [Model.Break] does that for all scripts.
func FailWith(fault Fault) Step { return Step{fault: fault} }

// Hang never answers.
func Hang() Step { return Say("").After(make(chan struct{})) }

// Write creates a file with the agent's own tool. The path may be relative to the
// workspace. Claude Code overwrites only what it has [Read], and Codex ends a
// file with a newline.
func Write(path, content string) Step {
	return Step{call: func(d dialect) toolCall { return d.write(path, content) }}
}

// Read reads a file.
func Read(path string) Step {
	return Step{call: func(d dialect) toolCall { return d.read(path) }}
}

// Shell runs a command.
func Shell(command string) Step {
	return Step{call: func(d dialect) toolCall { return d.shell(command) }}
}

// Call calls a team tool. An agent program reaches it through the MCP server "symphony". The built-in agent
// calls it by its plain name, so Call works for that agent's own tools too.
func Call(tool string, args map[string]any) Step {
	input := object{}
	maps.Copy(input, args)
	return Step{call: func(d dialect) toolCall {
		return toolCall{name: d.teamPrefix + tool, namespace: d.teamNamespace, args: input}
	}}
}

// Use calls one of an agent's own tools by the name that the agent gives it.
func Use(tool string, args map[string]any) Step {
	return Step{call: func(dialect) toolCall { return toolCall{name: tool, args: args} }}
}

// Saying puts text before a step's tool call, in the same reply.
func (s Step) Saying(text string) Step {
	s.text = text
	return s
}

// After delays a step until release is closed.
func (s Step) After(release <-chan struct{}) Step {
	s.release = release
	return s
}

func (s Step) callFor(req Request) *toolCall {
	if s.call == nil {
		return nil
	}
	call := s.call(dialectOf(req))
	return &call
}

func (s Step) asShell() string {
	script := func(text string) toolCall { return toolCall{input: text} }
	switch {
	case s.release != nil:
		return "sleep 999"
	case s.status != 0:
		return "echo " + proc.Quote(s.text) + " >&2; exit 1"
	case s.call == nil:
		return "printf %s " + proc.Quote(s.text)
	}
	return "(" + cmp.Or(s.call(dialect{
		write: func(path, content string) toolCall {
			return script(fmt.Sprintf("mkdir -p %s && printf %%s %s >%s", proc.Quote(filepath.Dir(path)), proc.Quote(content), proc.Quote(path)))
		},
		read:  func(path string) toolCall { return script("cat " + proc.Quote(path)) },
		shell: script,
	}).input, ":") + "\n) >&2"
}

type toolCall struct {
	name, namespace string
	args            object
	// input replaces args for a tool that takes plain text.
	input string
}

// dialect holds the names and arguments of one agent's tools.
type dialect struct {
	write                     func(path, content string) toolCall
	read, shell               func(string) toolCall
	teamPrefix, teamNamespace string
}

func dialectOf(req Request) dialect {
	offers := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(req.Tools, name) })
	}
	switch {
	case req.API == Responses && !offers("read_file", "write_file", "shell"):
		return codexDialect
	case req.API == Gemini:
		return dialect{writer("write_file", "file_path"), tool("read_file", "file_path"), tool("run_shell_command", "command"), "mcp_symphony_", ""}
	case offers("Read", "Write", "Bash", "Agent"):
		return dialect{writer("Write", "file_path"), tool("Read", "file_path"), tool("Bash", "command"), "mcp__symphony__", ""}
	case offers("read", "write", "bash", "todowrite"):
		return dialect{writer("write", "filePath"), tool("read", "filePath"), tool("bash", "command"), "symphony_", ""}
	default:
		return dialect{writer("write_file", "path"), tool("read_file", "path"), tool("shell", "command"), "", ""}
	}
}

var codexDialect = dialect{
	write: func(path, content string) toolCall {
		lines := "+" + strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n", "\n+")
		return toolCall{name: "apply_patch", input: "*** Begin Patch\n*** Add File: " + path + "\n" + lines + "\n*** End Patch\n"}
	},
	read:          func(path string) toolCall { return codexShell("cat " + proc.Quote(path)) },
	shell:         codexShell,
	teamNamespace: "mcp__symphony",
}

func codexShell(command string) toolCall {
	return toolCall{name: "exec_command", args: object{"cmd": command, "yield_time_ms": 30000}}
}

func tool(name, param string) func(string) toolCall {
	return func(value string) toolCall { return toolCall{name: name, args: object{param: value}} }
}

func writer(name, pathParam string) func(path, content string) toolCall {
	return func(path, content string) toolCall {
		return toolCall{name: name, args: object{pathParam: path, "content": content}}
	}
}
