package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/symphony/symphony/internal/proc"
)

var claude = profile{
	use: "claude", title: "Claude Code", npmPackage: "@anthropic-ai/claude-code",
	adapter:     &adapter{"claude-agent-acp", "@agentclientprotocol/claude-agent-acp", "0.101.0"},
	reportsCost: true,
	portable:    true,
	settings:    claudeSettings,
	keys:        []string{"ANTHROPIC_API_KEY"},
	login:       claudeLogin,
	signIn:      "run `claude auth login`, or export ANTHROPIC_API_KEY",
	launch:      launchClaude,
}

// claudeSettings avoids CLAUDE_CODE_*, which would also pass on the identity of
// a Claude Code session from which Symphony was started.
func claudeSettings(environ []string) []string {
	names := strings.Fields(`CLAUDE_CONFIG_DIR CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_USE_* CLAUDE_CODE_SKIP_*
		CLAUDE_CODE_DISABLE_* CLAUDE_CODE_MAX_* CLAUDE_CODE_CLIENT_* CLAUDE_CODE_SUBAGENT_MODEL CLAUDE_CODE_EFFORT_LEVEL
		ANTHROPIC_BASE_URL ANTHROPIC_AUTH_TOKEN ANTHROPIC_MODEL ANTHROPIC_BETAS ANTHROPIC_DEFAULT_* ANTHROPIC_SMALL_* ANTHROPIC_CUSTOM_*
		DISABLE_TELEMETRY DISABLE_ERROR_REPORTING DISABLE_PROMPT_CACHING MAX_THINKING_TOKENS API_TIMEOUT_MS
		BASH_DEFAULT_TIMEOUT_MS BASH_MAX_TIMEOUT_MS`)
	// A cloud's credentials open far more than a model, so they pass only where it is the provider.
	for cloud, credentials := range map[string]string{
		"BEDROCK": "AWS_*",
		"VERTEX":  "GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_PROJECT CLOUDSDK_CONFIG CLOUD_ML_REGION VERTEX_REGION_*",
		"FOUNDRY": "AZURE_*",
	} {
		if on, _ := proc.LookupEnv("CLAUDE_CODE_USE_"+cloud, environ); on != "" && on != "0" && on != "false" {
			names = append(append(names, "ANTHROPIC_"+cloud+"_*"), strings.Fields(credentials)...)
		}
	}
	return names
}

func claudeLogin(ctx context.Context, binary string, place proc.Place) (string, error) {
	answer, _, err := ask(ctx, place, binary, "auth", "status", "--json")
	if err != nil {
		return "", err
	}
	var status struct {
		LoggedIn                                                *bool
		AuthMethod, APIProvider, APIKeySource, SubscriptionType string
	}
	if json.Unmarshal([]byte(answer), &status) != nil || status.LoggedIn == nil {
		return "", errors.New("`claude auth status --json` gave no answer that Symphony can read: update Claude Code")
	}
	_, gateway := proc.LookupEnv("ANTHROPIC_AUTH_TOKEN", place.Env)
	switch {
	case status.APIProvider != "" && status.APIProvider != "firstParty":
		return "your " + status.APIProvider + " account", nil
	case gateway:
		return "the token in ANTHROPIC_AUTH_TOKEN", nil
	case status.APIKeySource != "":
		return "the API key in its own settings (" + status.APIKeySource + ")", nil
	case status.SubscriptionType != "":
		return "your Claude " + status.SubscriptionType + " subscription", nil
	case *status.LoggedIn:
		return "your Claude login", nil
	}
	return "", errSignedOut
}

func launchClaude(s setup) (launch, error) {
	// Nobody is there to answer a question or a plan, and the work must stay in this workspace and turn.
	withheld := strings.Fields("EnterPlanMode ExitPlanMode EnterWorktree ScheduleWakeup CronCreate")
	// Tools are taken away, not just refused: the user's settings may approve them unasked.
	for tools, allowed := range map[string]bool{
		"Read Glob Grep":          s.policy.Read,
		"Edit Write NotebookEdit": s.policy.Write,
		"Bash WebFetch WebSearch": s.policy.Shell,
	} {
		if !allowed {
			withheld = append(withheld, strings.Fields(tools)...)
		}
	}
	options := object{"disallowedTools": withheld, "strictMcpConfig": true}
	if len(s.hook) > 0 {
		options["settings"] = mailHooks(s.hook)
	}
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
	l.setIf("ANTHROPIC_BASE_URL", s.cfg.URL)
	return l, nil
}
