package acp

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/agent/credentials"
	"github.com/symphony/symphony/internal/model/failure"
	"github.com/symphony/symphony/internal/run"
)

var claude = profile{
	use: "claude", title: "Claude Code", npmPackage: "@anthropic-ai/claude-code",
	adapter:        &adapter{"claude-agent-acp", "@agentclientprotocol/claude-agent-acp", "0.101.0"},
	reportsCost:    true,
	sessionCanMove: true,
	signInAdvice:   "run `claude auth login`, or export ANTHROPIC_API_KEY",
	errors:         claudeErrors,
	tools:          agent.ToolAccess{Prefix: "mcp__" + teamServer + "__", Search: "ToolSearch"},
	guides:         credentials.ClaudeGuides,
	launch:         launchClaude,
}

// claudeErrors classifies Claude Code's errors, by their words and by the errorKind in their data.
var claudeErrors = tableWith(errorTable{
	{Says: failure.Words(`"(transport_lost|worker_shutdown)"`), Means: meaning{ending: run.Crashed}}, // The adapter has lost Claude Code.
	{Says: failure.Words(`"(max_output_tokens|incomplete_tool_call)"`), Means: ownFailure},
	{Says: failure.Words(`"(server_error|overloaded)"|another Claude Code process is refreshing`), Means: away},
	// A subscription's limits all have the kind rate_limit, whether or not they end by themselves.
	{Says: failure.Words(`\bresets\b|regain access on`), Means: limited},
	{Says: failure.Words(`out of (extra )?usage|requires usage credits|seat type|usage allocation|limit is set to \$0|spend.limit|"(billing_error|account_on_hold)"`), Means: unpaid},
	{Says: failure.Words(`disabled for your org|"(oauth_org_not_allowed|verification_required|forbidden)"`), Means: forbidden},
	{Says: failure.Words(`"rate_limit"`), Means: limited},
	{Says: failure.Words(`"model_not_found"`), Means: wrongModel},
	{Status: noStatus, Says: saysNetwork, Means: away},
	{Says: failure.Words(`"(authentication_failed|cloud_credential_error)"`), Means: badLogin},
})

// claudeNotice is the method with which the adapter passes on the messages that launchClaude asks for.
const claudeNotice = "_claude/sdkMessage"

// claudeRetry reads a message of Claude Code, and reports whether it announces a retry.
func claudeRetry(message gjson.Result) (retry, bool) {
	status, text := int(message.Get("error_status").Int()), "the connection failed"
	if status != 0 {
		text = fmt.Sprintf("HTTP %d", status)
	}
	next := retry{programError: errorOf(status, text), delay: time.Duration(message.Get("retry_delay_ms").Int()) * time.Millisecond}
	next.data = message.Get("error").Raw
	return next, message.Get("subtype").Str == "api_retry"
}

// claudeLimitEnd reads the state of a subscription. It returns zero unless a limit with a known end stops the work.
func claudeLimitEnd(state gjson.Result) time.Time {
	if at := state.Get("resetsAt").Int(); at > 0 && state.Get("status").Str == "rejected" && !state.Get("isUsingOverage").Bool() {
		return time.Unix(at, 0)
	}
	return time.Time{}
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
	// Without these, Claude Code retries silently, and names the end of a limit only in rounded words.
	notices := []object{{"type": "system", "subtype": "api_retry"}, {"type": "rate_limit_event"}}
	l := launch{
		mode: "default",
		meta: sdk.Meta{"claudeCode": encode(object{"options": options, "emitRawSDKMessages": notices})},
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
