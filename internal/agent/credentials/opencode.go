package credentials

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// setUpOpenCode gives OpenCode private copies of its folders, and a way to reach its models.
func setUpOpenCode(g *Grant) error {
	from := g.expandPath("$XDG_CONFIG_HOME/opencode")
	g.allowProgram("opencode")
	g.passEnv(g.environ, "OPENCODE_DISABLE_* OPENCODE_ENABLE_* OPENCODE_EXPERIMENTAL* OPENCODE_MODELS_*")
	g.unsetEnv("OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "OPENCODE_CONFIG_CONTENT")
	g.setEnv("OPENCODE_DB", filepath.Join(g.conversationsOf("opencode"), "opencode.db"))
	if g.confined() {
		g.setEnv("OPENCODE_DISABLE_MODELS_FETCH", "1")
		g.setEnv("OPENCODE_DISABLE_LSP_DOWNLOAD", "1")
	}
	// If OpenCode can see its installation folder, it exits unless it can find or write .gitignore there.
	g.allowRead(g.expandPath("~/.opencode/.gitignore"), getenv(g.environ, "OPENCODE_MODELS_PATH"))

	outer := g.Place.Env
	home, data, cache := g.moveXDG("XDG_CONFIG_HOME"), g.moveXDG("XDG_DATA_HOME"), g.moveXDG("XDG_CACHE_HOME")
	g.copy(g.expandPath("$XDG_STATE_HOME/opencode"), g.moveXDG("XDG_STATE_HOME"), "model.json")
	g.linkReadOnly(from, home, "AGENTS.md agent agents command commands skill skills plugin plugins node_modules")
	g.copy(from, home, "package.json package-lock.json")
	g.linkReadOnly(g.expandPath("$XDG_CACHE_HOME/opencode"), cache, "models.json bin/* packages/*")

	settings, err := openCodeSettings(g, from)
	if err != nil {
		return err
	}
	settings["shell"] = g.shellWith(outer, cmp.Or(valueAt[string](settings, "shell"), getenv(outer, "SHELL")))
	g.cleanVariables(settings, "OPENCODE_*")
	err = setUpOpenCodePayment(g, settings, data)
	g.writeJSON(filepath.Join(home, "opencode.json"), settings)
	return err
}

// moveXDG points an XDG variable at a private folder, and returns OpenCode's folder within it. Formatters
// and version managers see the variable too, so every other entry is a link to the user's own.
func (g *Grant) moveXDG(variable string) string {
	private := g.privateDir(strings.ToLower(variable))
	from := cmp.Or(getenv(g.Place.Env, variable), g.expandPath("$"+variable))
	entries, _ := os.ReadDir(from)
	for _, entry := range entries {
		if entry.Name() != "opencode" {
			g.link(filepath.Join(from, entry.Name()), filepath.Join(private, entry.Name()))
		}
	}
	g.setEnv(variable, private)
	return filepath.Join(private, "opencode")
}

// shellWith writes a script that restores the XDG variables of env and then runs a shell, and returns the
// script's path. Toolchains need those variables to find their settings and caches.
func (g *Grant) shellWith(env []string, shell string) string {
	if !slices.Contains([]string{"bash", "zsh", "sh"}, filepath.Base(shell)) {
		shell = "bash"
	}
	if _, ok := proc.LookPath(shell, env); !ok {
		shell = "/bin/sh"
	}
	quote := func(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
	script := "#!/bin/sh\nunset XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_CACHE_HOME\n"
	for _, setting := range proc.Named(env, "XDG_*") {
		script += "export " + quote(setting) + "\n"
	}
	// OpenCode infers the kind of shell from the file's name.
	path := filepath.Join(g.privateDir("shell"), filepath.Base(shell))
	g.write(path, []byte(script+"exec "+quote(shell)+` "$@"`+"\n"))
	g.recordError(os.Chmod(path, 0o700))
	return path
}

// openCodeSettings merges the user's settings as OpenCode would, without the MCP servers.
func openCodeSettings(g *Grant, from string) (object, error) {
	paths := []string{from + "/config.json", from + "/opencode.json", from + "/opencode.jsonc", getenv(g.environ, "OPENCODE_CONFIG")}
	for _, dir := range []string{g.expandPath("~/.opencode"), getenv(g.environ, "OPENCODE_CONFIG_DIR")} {
		if dir != "" {
			paths = append(paths, dir+"/opencode.json", dir+"/opencode.jsonc")
		}
	}
	settings := object{}
	add := func(more object, dir string) {
		delete(more, "mcp")
		for key, value := range more {
			more[key] = substitute(g, value, dir, key == "provider")
		}
		merge(settings, more)
	}
	for _, path := range paths {
		more, err := readJSON(path)
		if err != nil {
			return nil, err
		}
		add(more, filepath.Dir(path))
	}
	more, err := parseJSON("OPENCODE_CONFIG_CONTENT", []byte(getenv(g.environ, "OPENCODE_CONFIG_CONTENT")))
	add(more, from)
	for _, name := range valueAt[[]any](settings, "instructions") {
		if path := fmt.Sprint(name); strings.HasPrefix(path, "/") || strings.HasPrefix(path, "~/") {
			g.allowRead(g.expandPath(path))
		}
	}
	return settings, err
}

var placeholder = regexp.MustCompile(`\{(env|file):([^}]+)\}`)

// substitute fills in OpenCode's {file:PATH} placeholders, and its {env:NAME} placeholders if variables is
// set. OpenCode cannot do this itself, because the sandbox hides those files and variables.
func substitute(g *Grant, value any, dir string, variables bool) any {
	switch value := value.(type) {
	case object:
		for key, inner := range value {
			value[key] = substitute(g, inner, dir, variables)
		}
	case string:
		return placeholder.ReplaceAllStringFunc(value, func(text string) string {
			match := placeholder.FindStringSubmatch(text)
			if match[1] == "file" {
				content, _ := os.ReadFile(g.expandIn(dir, match[2])) // If the file held a key, the call that needs the key fails later.
				return strings.TrimSpace(string(content))
			}
			if !variables {
				return text
			}
			g.unsetEnv(match[2])
			return getenv(g.environ, match[2])
		})
	}
	return value
}

// OpenCodeProjectSettings returns the part of a workspace's OpenCode settings that is safe to use. OpenCode
// must not read those files itself, because they can add MCP servers, tools and permissions.
func OpenCodeProjectSettings(workspace string) map[string]any {
	settings := object{}
	for _, name := range []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"} {
		data, _ := readInWorkspace(workspace, name)
		more, _ := parseJSON(name, data) // A malformed file is skipped.
		merge(settings, pick(more, "model small_model instructions formatter lsp"))
	}
	var instructions []string
	if name, _ := firstFile(workspace, "AGENTS.md", "CLAUDE.md"); name != "" {
		instructions = []string{filepath.Join(workspace, name)}
	}
	for _, name := range valueAt[[]any](settings, "instructions") {
		if path := fmt.Sprint(name); filepath.IsLocal(path) {
			instructions = append(instructions, filepath.Join(workspace, path))
		}
	}
	if delete(settings, "instructions"); instructions != nil {
		settings["instructions"] = instructions
	}
	return settings
}
