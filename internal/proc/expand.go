package proc

import (
	"path"
	"slices"
	"strings"
)

// defaultFolders are what variables stand for when they are not set.
var defaultFolders = map[string]string{
	"XDG_CACHE_HOME": "~/.cache", "XDG_CONFIG_HOME": "~/.config", "XDG_DATA_HOME": "~/.local/share", "XDG_STATE_HOME": "~/.local/state",
	"GOPATH": "~/go", "GOMODCACHE": "$GOPATH/pkg/mod", "GOCACHE": "$XDG_CACHE_HOME/go-build", "GOENV": "$XDG_CONFIG_HOME/go/env",
	"PNPM_HOME": "$XDG_DATA_HOME/pnpm", "CARGO_HOME": "~/.cargo", "RUSTUP_HOME": "~/.rustup", "GRADLE_USER_HOME": "~/.gradle",
	"PYENV_ROOT": "~/.pyenv", "RBENV_ROOT": "~/.rbenv", "ASDF_DATA_DIR": "~/.asdf", "VOLTA_HOME": "~/.volta",
	"UV_PYTHON_INSTALL_DIR": "$XDG_DATA_HOME/uv/python", "MISE_DATA_DIR": "$XDG_DATA_HOME/mise", "MISE_STATE_DIR": "$XDG_STATE_HOME/mise",
	"GNUPGHOME": "~/.gnupg", "CLAUDE_CONFIG_DIR": "~/.claude", "CODEX_HOME": "~/.codex", "GEMINI_CLI_HOME": "~",
}

// Expand makes a path absolute. It replaces a ~ or a $VARIABLE at the start with
// its value in env, and returns "" if there is none. Any other relative path is within base.
func Expand(env []string, base, name string) string {
	first, rest, _ := strings.Cut(name, "/")
	if first == "~" {
		first = "$HOME"
	}
	if variable, ok := strings.CutPrefix(first, "$"); ok {
		value, _ := LookupEnv(variable, env)
		if value, _, _ = strings.Cut(value, ":"); !path.IsAbs(value) { // GOPATH is a list.
			value = Expand(env, base, defaultFolders[variable])
		}
		if value == "" {
			return ""
		}
		return path.Join(value, rest)
	}
	if path.IsAbs(name) || name == "" {
		return name
	}
	return path.Join(base, name)
}

// ExpandAll is [Expand] for several paths. It leaves out those whose variable is not set.
func ExpandAll(env []string, base string, names ...string) (paths []string) {
	for _, name := range names {
		if name = Expand(env, base, name); name != "" {
			paths = append(paths, name)
		}
	}
	return paths
}

// Within reports whether a clean path is one of the folders, or is below one.
func Within(name string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(name+"/", strings.TrimSuffix(dir, "/")+"/") })
}
