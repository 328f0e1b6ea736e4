package sandbox

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// user is an environment, which says where its owner's tools keep things.
type user []string

func (u user) get(name string) string {
	value, _ := proc.LookupEnv(name, u)
	return value
}

// usual is what a variable stands for when it is not set.
var usual = map[string]string{
	"XDG_CACHE_HOME": "~/.cache", "XDG_CONFIG_HOME": "~/.config", "XDG_DATA_HOME": "~/.local/share", "XDG_STATE_HOME": "~/.local/state",
	"GOPATH": "~/go", "CARGO_HOME": "~/.cargo", "GRADLE_USER_HOME": "~/.gradle", "GNUPGHOME": "~/.gnupg",
	"CLAUDE_CONFIG_DIR": "~/.claude", "CODEX_HOME": "~/.codex", "GEMINI_CLI_HOME": "~",
}

// path expands a ~ or a $VARIABLE at the start of a path. It is empty if that is not set.
func (u user) path(base, path string) string {
	first, rest, _ := strings.Cut(path, "/")
	if first == "~" {
		first = "$HOME"
	}
	if name, variable := strings.CutPrefix(first, "$"); variable {
		value, _, _ := strings.Cut(u.get(name), ":") // GOPATH is a list.
		if !filepath.IsAbs(value) {
			value = usual[name]
		}
		if value != "" {
			value = u.path(base, value)
		}
		if value == "" {
			return ""
		}
		return filepath.Join(value, rest)
	}
	if filepath.IsAbs(path) || path == "" {
		return path
	}
	return filepath.Join(base, path)
}

func (u user) paths(base string, paths []string) (expanded []string) {
	for _, path := range paths {
		if path = u.path(base, path); path != "" {
			expanded = append(expanded, path)
		}
	}
	return expanded
}

func (u user) fields(paths string) []string { return u.paths("/", strings.Fields(paths)) }

// cachesOf gives each tool's caches, beyond XDG's. They count only if it is installed.
var cachesOf = map[string]string{
	"go":       "$GOCACHE $GOMODCACHE $GOPATH/pkg $GOTMPDIR",
	"npm":      "~/.npm $npm_config_cache $NPM_CONFIG_CACHE $TURBO_CACHE_DIR $COREPACK_HOME $PLAYWRIGHT_BROWSERS_PATH",
	"pnpm":     "$XDG_STATE_HOME/pnpm $npm_config_store_dir /tmp/pnpm-store-operation-locks-" + strconv.Itoa(os.Getuid()),
	"yarn":     "~/.yarn/berry $YARN_CACHE_FOLDER",
	"bun":      "~/.bun/install/cache $BUN_INSTALL_CACHE_DIR",
	"deno":     "$DENO_DIR",
	"python3":  "$PIP_CACHE_DIR",
	"uv":       "$UV_CACHE_DIR $XDG_DATA_HOME/uv/python",
	"poetry":   "$POETRY_CACHE_DIR",
	"cargo":    "$CARGO_HOME/registry $CARGO_HOME/git $CARGO_TARGET_DIR",
	"mvn":      "~/.m2/repository ~/.m2/wrapper",
	"java":     "$GRADLE_USER_HOME/caches $GRADLE_USER_HOME/wrapper $GRADLE_USER_HOME/daemon $GRADLE_USER_HOME/native $GRADLE_USER_HOME/.tmp",
	"dotnet":   "~/.nuget/packages $NUGET_PACKAGES",
	"ccache":   "$CCACHE_DIR",
	"composer": "~/.composer/cache",
}

func (u user) caches() []string {
	// What `go env -w` has set.
	written, _ := os.ReadFile(u.path("/", "$XDG_CONFIG_HOME/go/env"))
	u = slices.Concat(strings.Split(string(written), "\n"), u)
	caches := u.fields("$XDG_CACHE_HOME")
	for tool, paths := range cachesOf {
		if _, installed := proc.LookPath(tool, u); installed {
			caches = append(caches, u.fields(paths)...)
		}
	}
	return caches
}

// Variables are those that a confined command needs beside its own. pnpm uses its store
// only if it can write beside it, which is a folder on the user's PATH, so it gets another.
func Variables(environ []string) []string {
	if _, installed := proc.LookPath("pnpm", environ); !installed {
		return nil
	}
	return []string{"PNPM_HOME=" + user(environ).path("/", "$XDG_CACHE_HOME/pnpm-confined")}
}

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
	reach.Write = u.paths("/", given)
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
