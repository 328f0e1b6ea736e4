package sandbox

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// user is an environment, which says where its owner's tools keep things.
type user []string

func (u user) get(name string) string {
	value, _ := proc.LookupEnv(name, u)
	return value
}

func (u user) fields(paths string) []string { return proc.ExpandAll(u, "/", strings.Fields(paths)...) }

const credentials = `~/.ssh $GNUPGHOME ~/.netrc ~/.git-credentials $XDG_CONFIG_HOME/git/credentials ~/.pgpass $PGPASSFILE
	$XDG_CONFIG_HOME/gh $GH_CONFIG_DIR $XDG_CONFIG_HOME/hub $XDG_CONFIG_HOME/glab-cli $XDG_CONFIG_HOME/github-copilot
	~/.aws ~/.azure $XDG_CONFIG_HOME/gcloud $GOOGLE_APPLICATION_CREDENTIALS ~/.kube $KUBECONFIG ~/.docker/config.json
	~/.terraform.d/credentials.tfrc.json ~/.vault-token ~/.pypirc $CARGO_HOME/credentials $CARGO_HOME/credentials.toml ~/.gem/credentials
	~/.password-store $XDG_DATA_HOME/keyrings $XDG_CONFIG_HOME/op ~/.mozilla $XDG_CONFIG_HOME/google-chrome $XDG_CONFIG_HOME/chromium
	~/.bash_history ~/.zsh_history $XDG_DATA_HOME/fish/fish_history /run/secrets $CREDENTIALS_DIRECTORY /etc/symphony`

// ownTokens are the variables that hold Symphony's own secrets.
var ownTokens = strings.Fields("SYMPHONY_TOKEN SYMPHONY_DATABASE_URL PGPASSWORD GITHUB_TOKEN GH_TOKEN GITHUB_WEBHOOK_SECRET LINEAR_API_KEY LINEAR_WEBHOOK_SECRET")

// secrets returns what no command may read.
func (u user) secrets(g Grounds) []string {
	// A remote's address may hold a token.
	hidden := append(u.fields(credentials), g.Store, g.Keys, filepath.Join(g.GitDir, "config"), filepath.Join(g.Checkout, ".env"), filepath.Join(g.Checkout, ".envrc"))
	for _, paths := range stateOf {
		hidden = append(hidden, u.fields(paths)...)
	}
	// Agents' shells read these, so each is hidden only if it sets one of the tokens.
	for _, file := range u.fields("~/.profile ~/.bashrc ~/.bash_profile ~/.zshrc ~/.zshenv ~/.zprofile $XDG_CONFIG_HOME/fish/config.fish") {
		text, _ := os.ReadFile(file)
		if slices.ContainsFunc(ownTokens, func(name string) bool { return u.get(name) != "" && strings.Contains(string(text), u.get(name)) }) {
			hidden = append(hidden, file)
		}
	}
	return hidden
}

// stateOf gives the folders of each agent program, with its login in them.
var stateOf = map[string]string{
	"claude":   "$CLAUDE_CONFIG_DIR ~/.claude.json $XDG_STATE_HOME/claude",
	"codex":    "$CODEX_HOME",
	"gemini":   "$GEMINI_CLI_HOME/.gemini",
	"opencode": "$XDG_DATA_HOME/opencode $XDG_STATE_HOME/opencode $XDG_CONFIG_HOME/opencode",
}

// known matches an agent program, or its package or adapter, and no model such as claude-sonnet-4.
var known = regexp.MustCompile(`^(claude|codex|gemini|opencode)(-(code|agent|cli|acp|ai))*(@.*)?$`)

// State returns what an agent may use of its own: the given paths, and the
// folders of any known program that its command line names.
func State(commandLine string, given, environ []string) (reach proc.Reach) {
	u := user(environ)
	reach.Write = proc.ExpandAll(u, "/", given...)
	for word := range strings.FieldsFuncSeq(commandLine, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()'\"`", r) }) {
		named := known.FindStringSubmatch(filepath.Base(word))
		if named == nil {
			continue
		}
		program := named[1]
		for _, path := range u.fields(stateOf[program]) {
			if reach.Write = append(reach.Write, path); filepath.Ext(path) != ".json" {
				_ = os.MkdirAll(path, 0o700) // The program says so if it cannot do without.
			}
		}
		if program == "claude" && u.get("CLAUDE_CODE_USE_BEDROCK") != "" {
			reach.Write = append(reach.Write, u.fields("~/.aws")...)
		}
		if program == "claude" && u.get("CLAUDE_CODE_USE_VERTEX") != "" || program == "gemini" && u.get("GOOGLE_CLOUD_PROJECT") != "" {
			reach.Read = append(reach.Read, u.fields("$XDG_CONFIG_HOME/gcloud/application_default_credentials.json $GOOGLE_APPLICATION_CREDENTIALS")...)
		}
	}
	return reach
}
