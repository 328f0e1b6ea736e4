package acp

import (
	"cmp"
	"fmt"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
)

var claude = profile{
	use: "claude", title: "Claude Code", npmPackage: "@anthropic-ai/claude-code",
	adapter:        &adapter{"claude-agent-acp", "@agentclientprotocol/claude-agent-acp", "0.101.0"},
	reportsCost:    true,
	sessionCanMove: true,
	signInAdvice:   "run `claude auth login`, or export ANTHROPIC_API_KEY",
	launch:         launchClaude,
}

func launchClaude(s setup) (launch, error) {
	// The allowed tools are listed explicitly, because new versions add tools that start agents or reach
	// other conversations. Other tools are removed and not just refused, because the user's settings may
	// approve them without asking. Skill is left out, because a skill with "context: fork" starts a subagent
	// whatever the settings say.
	tools := strings.Fields("ToolSearch TodoWrite TaskCreate TaskGet TaskList TaskUpdate")
	if s.policy.Read {
		tools = append(tools, "Read", "Glob", "Grep", "LSP")
	}
	if s.policy.Write {
		tools = append(tools, "Edit", "Write", "NotebookEdit")
	}
	if s.policy.Shell {
		tools = append(tools, "Bash", "WebFetch", "WebSearch")
	}
	settings := object{}
	if len(s.hook) > 0 {
		settings = mailHooks(s.hook)
	}
	if s.confined() {
		// The workspace's settings may turn on Claude Code's own sandbox, which cannot start inside
		// Symphony's.
		settings["sandbox"] = object{"enabled": false}
	}
	options := object{"tools": tools, "settings": settings, "strictMcpConfig": true}
	l := launch{
		mode: "default",
		meta: sdk.Meta{"claudeCode": encode(object{"options": options})},
		env: []string{
			"CLAUDE_CODE_EXECUTABLE=" + s.binary,
			"DISABLE_AUTOUPDATER=1",
			"CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION=false", // It costs a model call with the whole context after every turn.
			"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1",     // No work may go on after the turn ends.
			"CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",          // That memory is kept per folder, and workspaces are reused.
			// By default Claude Code silently retries even a wrong key for three minutes.
			"CLAUDE_CODE_MAX_RETRIES=" + cmp.Or(s.getenv("CLAUDE_CODE_MAX_RETRIES"), "4"),
			fmt.Sprint("MCP_TOOL_TIMEOUT=", teamToolTimeout.Milliseconds()),
			"CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT=0",
		},
	}
	l.setIf("CLAUDE_CODE_TMPDIR", s.getenv("TMPDIR")) // Claude Code ignores TMPDIR, and would use /tmp.
	l.setIf("ANTHROPIC_MODEL", s.cfg.Model)
	return l, nil
}
