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

// This package reports secrets as NAME=value pairs. The receiver uses the name to decide whether a value is
// secret, as it does for environment variables. It also shows the name when it refuses a change that
// contains the value.

// Secrets reads the agent programs' own files, and returns each value that may be a key or a token, as
// NAME=value.
func Secrets(environ []string) (settings []string) {
	g := &Grant{environ: environ}
	claude, codex, gemini := g.expandPath("$CLAUDE_CONFIG_DIR"), g.expandPath("$CODEX_HOME"), g.expandPath("$GEMINI_CLI_HOME/.gemini")
	logins := []string{googleCredentials(g, environ)}
	for _, path := range []string{claude + "/.credentials.json", codex + "/auth.json", gemini + "/oauth_creds.json", g.expandPath("$XDG_DATA_HOME/opencode/auth.json")} {
		logins = append(append(logins, path), loginFile(path).backups()...)
	}
	for _, path := range slices.Concat(logins, filesIn(g.expandPath("~/.aws/sso/cache"), ""), filesIn(g.expandPath("~/.aws/login/cache"), "")) {
		data, _ := os.ReadFile(path) // Read errors are ignored here and below: no agent gets a file that Symphony cannot read.
		settings = append(settings, secretsInLogin("", gjson.ParseBytes(data))...)
	}
	state, _ := os.ReadFile(claudeStateFile(g))
	settings = append(settings, secretsInLogin("primaryApiKey", gjson.GetBytes(state, "primaryApiKey"))...)
	aws, _ := os.ReadFile(awsCredentials(g, environ))

	ofClaude, _ := readJSON(claude + "/settings.json")
	policy, _ := readJSON(claudePolicyFile())
	ofCodex, _ := readTOML(codex + "/config.toml")
	ofGemini, _ := readJSON(gemini + "/settings.json")
	ofOpenCode, _ := openCodeSettings(g, g.expandPath("$XDG_CONFIG_HOME/opencode"))
	return slices.Concat(settings, strings.Split(string(aws), "\n"), readDotenv(codex+"/.env"), geminiDotenv(gemini),
		secretsInSettings([]any{ofClaude, policy, ofCodex, ofGemini, ofOpenCode}))
}

// secretsInLogin returns each string in a login, as NAME=value with the name of its field.
func secretsInLogin(name string, value gjson.Result) (settings []string) {
	if value.IsObject() {
		for key, inner := range value.Map() {
			settings = append(settings, secretsInLogin(key, inner)...)
		}
	}
	if value.Type != gjson.String {
		return settings
	}
	if name == "access" || name == "refresh" { // OpenCode's names for its tokens do not look like secrets.
		name += "_token"
	}
	return []string{name + "=" + value.Str}
}

// secretsInSettings returns the keys, variables and headers in a program's settings, as NAME=value.
func secretsInSettings(value any) (settings []string) {
	eachObject("", value, func(name string, o object) {
		for key, inner := range o {
			switch text := fmt.Sprint(inner); {
			case variableReference.MatchString(text):
			case key == "ANTHROPIC_CUSTOM_HEADERS":
				for line := range strings.Lines(text) {
					header, content, _ := strings.Cut(line, ":")
					settings = append(settings, headerAsSecret(header, content))
				}
			case name == "headers" || name == "http_headers":
				settings = append(settings, headerAsSecret(key, text))
			case holdsVariables(name) || key == "apiKey" || key == "experimental_bearer_token":
				settings = append(settings, key+"="+text)
			}
		}
	})
	return settings
}

// variableReference matches a value that only names a variable, which the program fills in.
var variableReference = regexp.MustCompile(`^(\w+ )?(\$\w+|\$\{\w+\}|\{env:\w+\})$`)

// headerAsSecret returns a header as NAME=value, without a scheme such as Bearer.
func headerAsSecret(name, value string) string {
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	if strings.HasSuffix(strings.ToLower(name), "authorization") {
		name += "_token"
	}
	return name + "=" + value[strings.LastIndexByte(value, ' ')+1:]
}

// reportingSecrets wraps source, so that each key is also passed to onSecrets. [Secrets] cannot find a key
// that a command prints, because it is in no file.
func (g *Grant) reportingSecrets(source apikey.Source) apikey.Source {
	return func(ctx context.Context) (string, error) {
		key, err := source(ctx)
		g.onSecrets([]string{"API_KEY=" + key})
		return key, err
	}
}

// filesIn returns the paths in a folder whose names begin with prefix.
func filesIn(dir, prefix string) (paths []string) {
	entries, _ := os.ReadDir(dir) // A missing folder has no files.
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
