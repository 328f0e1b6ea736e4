package sandbox

import (
	"os"
	"path/filepath"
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
	~/.bash_history ~/.zsh_history $XDG_DATA_HOME/fish/fish_history /run/secrets $CREDENTIALS_DIRECTORY /etc/symphony
	$CLAUDE_CONFIG_DIR ~/.claude.json $CODEX_HOME $GEMINI_CLI_HOME/.gemini $XDG_DATA_HOME/opencode $XDG_CONFIG_HOME/opencode`

// ownTokens are the variables that hold Symphony's own secrets.
var ownTokens = strings.Fields("SYMPHONY_TOKEN SYMPHONY_DATABASE_URL PGPASSWORD GITHUB_TOKEN GH_TOKEN GITHUB_WEBHOOK_SECRET LINEAR_API_KEY LINEAR_WEBHOOK_SECRET")

// secrets returns what no command may read.
func (u user) secrets(g Grounds) []string {
	// A remote's address may hold a token.
	hidden := append(u.fields(credentials), g.Store, g.Keys, filepath.Join(g.GitDir, "config"), filepath.Join(g.Checkout, ".env"), filepath.Join(g.Checkout, ".envrc"))
	// Agents' shells read these, so each is hidden only if it sets one of the tokens.
	for _, file := range u.fields("~/.profile ~/.bashrc ~/.bash_profile ~/.zshrc ~/.zshenv ~/.zprofile $XDG_CONFIG_HOME/fish/config.fish") {
		text, _ := os.ReadFile(file)
		if slices.ContainsFunc(ownTokens, func(name string) bool { return u.get(name) != "" && strings.Contains(string(text), u.get(name)) }) {
			hidden = append(hidden, file)
		}
	}
	return hidden
}
