package acp

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

var gemini = profile{
	use: "gemini", title: "Gemini CLI", npmPackage: "@google/gemini-cli",
	settings: func(environ []string) []string {
		names := strings.Fields(`GEMINI_MODEL GEMINI_CLI_HOME GEMINI_CLI_SYSTEM_* GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL
			GOOGLE_GENAI_* GOOGLE_CLOUD_PROJECT* GOOGLE_CLOUD_LOCATION DBUS_SESSION_BUS_ADDRESS`)
		if geminiSignsInBy("vertex-ai", environ) {
			names = append(names, "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_API_KEY", "CLOUDSDK_CONFIG")
		}
		return names
	},
	keys: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"},
	login: func(_ context.Context, _ string, place proc.Place) (string, error) {
		switch {
		case geminiSignsInBy("oauth-personal", place.Env):
			return "your Google login", nil
		case geminiSignsInBy("vertex-ai", place.Env):
			return "your Vertex AI account", nil
		}
		return "", nil
	},
	signIn: "run `gemini` and sign in, or export GEMINI_API_KEY",
	launch: launchGemini,
}

// geminiSignsInBy searches the settings as text, since they may have comments.
func geminiSignsInBy(method string, env []string) bool {
	settings, _ := os.ReadFile(filepath.Join(inHome(env, "GEMINI_CLI_HOME", ""), ".gemini", "settings.json"))
	return strings.Contains(string(settings), `"`+method+`"`)
}

// launchGemini cannot raise the ten minutes that Gemini gives a team tool: only
// the user's, the workspace's or root's settings files can.
func launchGemini(s setup) (launch, error) {
	l := launch{
		args: []string{"--acp"},
		mode: "default",
		env: []string{
			"GEMINI_CLI_TRUST_WORKSPACE=true", // or it drops the team's server without a word
			"GEMINI_CLI_NO_RELAUNCH=true",     // a second Node process
			"NO_BROWSER=true",
		},
	}
	l.setIf("GEMINI_MODEL", s.cfg.Model)
	l.setIf("GOOGLE_GEMINI_BASE_URL", s.cfg.URL)
	return l, nil
}
