package credentials

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/symphony/symphony/internal/model/apikey"
)

// Secrets are reported as NAME=value settings. The receiver tells a secret by its
// name, as it does in an environment, and says that name when it refuses a change.

// Secrets returns the settings that may hold a key or a token in the agent programs' own files, as the files are now.
func Secrets(environ []string) (settings []string) {
	g := &Grant{environ: environ}
	claude, codex, gemini := g.path("$CLAUDE_CONFIG_DIR"), g.path("$CODEX_HOME"), g.path("$GEMINI_CLI_HOME/.gemini")
	logins := []string{googleCredentials(g, environ)}
	for _, path := range []string{claude + "/.credentials.json", codex + "/auth.json", gemini + "/oauth_creds.json", g.path("$XDG_DATA_HOME/opencode/auth.json")} {
		logins = append(append(logins, path), file(path).backups()...)
	}
	for _, path := range slices.Concat(logins, filesIn(g.path("~/.aws/sso/cache"), ""), filesIn(g.path("~/.aws/login/cache"), "")) {
		data, _ := os.ReadFile(path) // No agent gets what cannot be read, here and below.
		settings = append(settings, inLogin("", gjson.ParseBytes(data))...)
	}
	state, _ := os.ReadFile(claudeStateFile(g))
	settings = append(settings, inLogin("primaryApiKey", gjson.GetBytes(state, "primaryApiKey"))...)
	aws, _ := os.ReadFile(awsCredentials(g, environ))

	ofClaude, _ := readJSON(claude + "/settings.json")
	policy, _ := readJSON(claudePolicyFile())
	ofCodex, _ := readTOML(codex + "/config.toml")
	ofGemini, _ := readJSON(gemini + "/settings.json")
	ofOpenCode, _ := openCodeSettings(g, g.path("$XDG_CONFIG_HOME/opencode"))
	return slices.Concat(settings, strings.Split(string(aws), "\n"), readDotenv(codex+"/.env"), geminiDotenv(gemini),
		inSettings([]any{ofClaude, policy, ofCodex, ofGemini, ofOpenCode}))
}

// inLogin returns each text in a login under the name of its field.
func inLogin(name string, value gjson.Result) (settings []string) {
	if value.IsObject() {
		for key, inner := range value.Map() {
			settings = append(settings, inLogin(key, inner)...)
		}
	}
	if value.Type != gjson.String {
		return settings
	}
	if name == "access" || name == "refresh" { // These are OpenCode's names.
		name += "_token"
	}
	return []string{name + "=" + value.Str}
}

// inSettings returns the keys, variables and headers in a program's settings.
func inSettings(value any) (settings []string) {
	eachObject("", value, func(name string, o object) {
		for key, inner := range o {
			switch text := fmt.Sprint(inner); {
			case unfilled.MatchString(text):
			case key == "ANTHROPIC_CUSTOM_HEADERS":
				for line := range strings.Lines(text) {
					header, content, _ := strings.Cut(line, ":")
					settings = append(settings, inHeader(header, content))
				}
			case name == "headers" || name == "http_headers":
				settings = append(settings, inHeader(key, text))
			case holdsVariables(name) || key == "apiKey" || key == "experimental_bearer_token":
				settings = append(settings, key+"="+text)
			}
		}
	})
	return settings
}

// unfilled matches a value that only names a variable, which the program fills in.
var unfilled = regexp.MustCompile(`^(\w+ )?(\$\w+|\$\{\w+\}|\{env:\w+\})$`)

// inHeader returns a header as a setting, without a scheme such as Bearer.
func inHeader(name, value string) string {
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	if strings.HasSuffix(strings.ToLower(name), "authorization") {
		name += "_token"
	}
	return name + "=" + value[strings.LastIndexByte(value, ' ')+1:]
}

// reported returns a source that reports each key of source. A key that a command prints is in no file.
func (g *Grant) reported(source apikey.Source) apikey.Source {
	return func(ctx context.Context) (string, error) {
		key, err := source(ctx)
		g.know([]string{"API_KEY=" + key})
		return key, err
	}
}

// filesIn returns the paths in a folder whose names begin with prefix.
func filesIn(dir, prefix string) (paths []string) {
	entries, _ := os.ReadDir(dir) // A missing folder has none.
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
