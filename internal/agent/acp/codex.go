package acp

import (
	"cmp"
	"regexp"

	"github.com/tidwall/gjson"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/agent/credentials"
	"github.com/symphony/symphony/internal/model/failure"
)

var codex = profile{
	use: "codex", title: "Codex", npmPackage: "@openai/codex",
	adapter:        &adapter{"codex-acp", "@agentclientprotocol/codex-acp", "2.13.0"},
	sessionCanMove: true,
	signInAdvice:   "run `codex login`, or export OPENAI_API_KEY",
	errors:         codexErrors,
	tools:          agent.ToolAccess{Namespace: "mcp__" + teamServer, Search: "tool_search"},
	guides:         credentials.CodexGuides,
	launch:         launchCodex,
}

// codexErrors classifies Codex's errors. It words them itself, and calls both a limit and an unpaid bill usageLimitExceeded.
var codexErrors = tableWith(errorTable{
	{Says: failure.Words(`Incomplete response returned`), Means: ownFailure},
	{Says: failure.Words(`hit your usage limit`), Means: limited},
	{Says: failure.Words(`^Quota exceeded|out of credits|credit limit|spend cap|To use Codex with your ChatGPT plan`), Means: unpaid},
	{Says: failure.Words(`"usageLimitExceeded"|^stream disconnected.*rate limit`), Means: limited},
	{Says: failure.Words(`access token could not be refreshed`), Means: badLogin},
	{Says: failure.Words(`^stream disconnected|experiencing high demand|at capacity|capacity is unavailable`), Means: away},
})

// codexQuickRetry matches the tries after which Codex changes from WebSockets to HTTPS, or gives up.
var codexQuickRetry = regexp.MustCompile(`\b[1-5]/\d`)

// codexRetry reads an error that Codex has met, and reports whether Codex will try again.
func codexRetry(e gjson.Result) (retry, bool) {
	message := e.Get("message").Str
	return retry{
		programError:     errorOf(int(e.Get("codexErrorInfo.*.httpStatusCode").Int()), cmp.Or(e.Get("additionalDetails").Str, message)),
		changesTransport: codexQuickRetry.MatchString(message),
	}, e.Get("willRetry").Bool()
}

// maxCodexGuide replaces the limit of 32 KB, beyond which Codex silently drops the rest of a guide.
const maxCodexGuide = 1 << 20

func launchCodex(s setup) (launch, error) {
	// Codex asks permission for edits only in read-only mode, in which its commands cannot write either. An
	// agent with a shell needs commands that write, so its paths are enforced only by the check of its diff.
	mode, writes := "read-only", s.policy.Write || s.policy.Throwaway
	if writes && s.policy.Shell {
		mode = "workspace-write"
	}
	// Codex's own sandbox mounts folders, which is impossible inside Symphony's sandbox. Symphony's sandbox
	// then enforces the limits.
	if s.confined() {
		mode = "agent-full-access"
	}
	// These features start agents, reach other conversations, or bring MCP servers.
	features := object{"multi_agent": false, "multi_agent_v2": false, "memories": false, "plugins": false, "apps": false}
	servers := object{}
	settings := object{"features": features, "mcp_servers": servers, "project_doc_max_bytes": maxCodexGuide}
	if s.cfg.Model != "" {
		settings["model"] = s.cfg.Model
	}
	// Codex asks no permission for web searches or commands, so they are disabled here. It can read files
	// only through commands, so a role that may read keeps them.
	if !s.policy.Shell {
		settings["web_search"] = "disabled"
	}
	if !s.policy.Shell && !s.policy.Read {
		features["shell_tool"] = false
	}

	others, err := credentials.CodexMCPServers(s.place.Dir)
	if err != nil {
		return launch{}, err
	}
	for _, name := range others {
		servers[name] = object{"enabled": false}
	}
	// The team's server goes in the settings, because a server passed over ACP would keep Codex's short
	// timeout for tool calls.
	if s.team != nil {
		env := object{}
		for _, v := range s.team.Env {
			env[v.Name] = v.Value
		}
		servers[teamServer] = object{
			"command": s.team.Command, "args": s.team.Args, "env": env, "enabled": true, "required": true,
			"tool_timeout_sec": teamToolTimeout.Seconds(), "default_tools_approval_mode": "approve",
		}
	}
	return launch{
		mode: mode, hasTeam: true, readOnly: !writes,
		env: []string{"CODEX_PATH=" + s.binary, "NO_BROWSER=1", "CODEX_CONFIG=" + string(encode(settings))},
	}, nil
}
