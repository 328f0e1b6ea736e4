package acp

import (
	"cmp"
	"fmt"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
)

var claude = profile{
	use: "claude", title: "Claude Code", npmPackage: "@anthropic-ai/claude-code",
	adapter:     &adapter{"claude-agent-acp", "@agentclientprotocol/claude-agent-acp", "0.101.0"},
	reportsCost: true,
	portable:    true,
	signIn:      "run `claude auth login`, or export ANTHROPIC_API_KEY",
	launch:      launchClaude,
}

func launchClaude(s setup) (launch, error) {
	// The tools are listed, since new versions bring new ones that start agents or reach other
	// conversations. They are taken away, not just refused: the user's settings may approve them unasked.
	// Skill is not among them, since a skill with "context: fork" starts a subagent whatever the settings say.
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
		// The workspace's settings may turn its own sandbox on, which cannot start inside Symphony's.
		settings["sandbox"] = object{"enabled": false}
	}
	options := object{"tools": tools, "settings": settings, "strictMcpConfig": true}
	l := launch{
		mode: "default",
		meta: sdk.Meta{"claudeCode": encode(object{"options": options})},
		env: []string{
			"CLAUDE_CODE_EXECUTABLE=" + s.binary,
			"DISABLE_AUTOUPDATER=1",
			"CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION=false", // a call with the whole context, after every turn
			"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1",     // the end of the turn must be the end of the work
			"CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",          // it is kept by folder, and workspaces are reused
			// By default it retries even a wrong key for three minutes, in silence.
			"CLAUDE_CODE_MAX_RETRIES=" + cmp.Or(s.getenv("CLAUDE_CODE_MAX_RETRIES"), "4"),
			fmt.Sprint("MCP_TOOL_TIMEOUT=", teamToolTimeout.Milliseconds()),
			"CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT=0",
		},
	}
	l.setIf("CLAUDE_CODE_TMPDIR", s.getenv("TMPDIR")) // It would use /tmp regardless.
	l.setIf("ANTHROPIC_MODEL", s.cfg.Model)
	return l, nil
}
