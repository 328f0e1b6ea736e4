package acp

import (
	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/agent/credentials"
	"github.com/symphony/symphony/internal/model/failure"
)

var opencode = profile{
	use: "opencode", title: "OpenCode", npmPackage: "opencode-ai",
	reportsCost:   true,
	hasSessionAPI: true,
	signInAdvice:  "run `opencode auth login`, or name the variable that holds its provider's key in the agent's `env`",
	errors:        opencodeErrors,
	tools:         agent.ToolAccess{Prefix: teamServer + "_"},
	guides:        credentials.OpenCodeGuides,
	launch:        launchOpenCode,
}

// opencodeErrors classifies OpenCode's errors, by their words and by the errorName in their data. It passes most of a
// provider's errors on as they are.
var opencodeErrors = tableWith(errorTable{
	{Says: failure.Words(`"ContextOverflowError"`), Means: badRequest},
	{Says: failure.Words(`"MessageOutputLengthError"`), Means: ownFailure},
	{Says: failure.Words(`Free usage exceeded`), Means: limited},
	{Status: noStatus, Says: failure.Words(`socket connection was closed|typo in the url|(headers?|read|operation) timed out`), Means: away},
	{Says: failure.Words(`"ProviderAuthError"`), Means: badLogin},
})

func launchOpenCode(s setup) (launch, error) {
	permissions := object{
		"edit": "ask", "bash": "ask", "webfetch": "ask", "websearch": "ask", "external_directory": "ask",
		// Subagents are denied, because their usage and their requests for permission never reach the client.
		"task": "deny", "question": "deny",
	}
	if dir := s.policy.LongTextDir; dir != "" { // A request to leave the workspace does not say that it is only to read.
		permissions["external_directory"] = object{"*": "ask", dir + "/*": "allow"}
	}
	if !s.policy.Read {
		permissions["read"], permissions["glob"], permissions["grep"] = "deny", "deny", "deny"
	}
	settings := credentials.OpenCodeProjectSettings(s.place.Dir)
	settings["share"] = "disabled"
	// Symphony saves the workspace itself. OpenCode's snapshots run git around every
	// model call, and can hang it on a busy machine (anomalyco/opencode issue 40439).
	settings["snapshot"] = false
	settings["experimental"] = object{"mcp_timeout": teamToolTimeout.Milliseconds()}
	// The permissions are repeated for the agent "build", because the user's settings for that agent would
	// override the general ones.
	settings["agent"] = object{"title": object{"disable": true}, "build": object{"permission": permissions}}
	return launch{
		args: []string{"acp"},
		mode: "build", model: s.cfg.Model,
		env: []string{
			"OPENCODE_DISABLE_AUTOUPDATE=1",
			"OPENCODE_DISABLE_PROJECT_CONFIG=1",
			"OPENCODE_CONFIG_CONTENT=" + string(encode(settings)),
			"OPENCODE_PERMISSION=" + string(encode(permissions)),
		},
	}, nil
}
