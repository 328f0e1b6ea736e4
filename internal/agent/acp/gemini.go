package acp

import (
	"regexp"
	"time"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/agent/credentials"
	"github.com/symphony/symphony/internal/model/failure"
	"github.com/symphony/symphony/internal/run"
)

var gemini = profile{
	use: "gemini", title: "Gemini CLI", npmPackage: "@google/gemini-cli",
	signInAdvice: "run `gemini` and sign in, or export GEMINI_API_KEY",
	errors:       geminiErrors,
	tools:        agent.ToolAccess{Prefix: "mcp_" + teamServer + "_"},
	guides:       credentials.GeminiGuides,
	launch:       launchGemini,
}

// geminiErrors classifies Gemini CLI's errors. The words in capitals are all that it says of a broken stream.
var geminiErrors = tableWith(errorTable{
	// It has taken Symphony's first message for a code that a person has typed, and has echoed that message.
	{Says: failure.Words(`Method not found.*"initialize"`), Means: meaning{ending: run.Denied, advice: "It is asking for a new login, so $SIGN_IN."}},
	{Says: failure.Words(`No capacity available|MODEL_CAPACITY_|^(SERVER_ERROR|INCOMPLETE.JSON|UND_ERR_|ERR_STREAM_|EPIPE|terminated)`), Means: away},
	{Says: failure.Words(`exhausted your (daily quota|capacity)|^QUOTA_EXCEEDED`), Means: limited},
})

var geminiRetryNotice = regexp.MustCompile(`(?s)^\[Retry \d+/\d+\] (.*)\. Retrying in (\d+s)\.\.\.$`)

// geminiRetry reads a thought, and reports whether it is Gemini CLI's notice of a retry.
func geminiRetry(thought string) (retry, bool) {
	m := geminiRetryNotice.FindStringSubmatch(thought)
	if m == nil {
		return retry{}, false
	}
	delay, _ := time.ParseDuration(m[2]) // A number that is too large counts as no number.
	return retry{programError: errorOf(0, m[1]), delay: delay}, true
}

// launchGemini returns how to start Gemini CLI. It cannot raise Gemini's ten-minute timeout for a team tool:
// only the user's, the workspace's or the system's settings files can.
func launchGemini(s setup) (launch, error) {
	l := launch{
		args: []string{"--acp", "--allowed-mcp-server-names", teamServer},
		mode: "default",
		env: []string{
			"GEMINI_CLI_TRUST_WORKSPACE=true", // Otherwise it silently drops the team's server.
			"GEMINI_CLI_NO_RELAUNCH=true",     // Relaunching starts a second Node process.
			"GEMINI_PTY_INFO=child_process",   // A terminal would wrap command output, and so split the paths of refused files.
			"NO_BROWSER=true",
		},
	}
	if dir := s.policy.LongTextDir; dir != "" { // Gemini refuses to read outside its folders, and does not ask.
		l.args = append(l.args, "--include-directories", dir)
	}
	l.setIf("GEMINI_MODEL", s.cfg.Model)
	return l, nil
}
