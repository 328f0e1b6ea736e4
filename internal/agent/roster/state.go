package roster

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// stateOf gives the folders of each agent program, with its login in them.
var stateOf = map[string]string{
	"claude":   "$CLAUDE_CONFIG_DIR ~/.claude.json $XDG_STATE_HOME/claude",
	"codex":    "$CODEX_HOME",
	"gemini":   "$GEMINI_CLI_HOME/.gemini",
	"opencode": "$XDG_DATA_HOME/opencode $XDG_STATE_HOME/opencode $XDG_CONFIG_HOME/opencode",
}

// known matches an agent program, or its package or adapter, and no model such as claude-sonnet-4.
var known = regexp.MustCompile(`^(claude|codex|gemini|opencode)(-(code|agent|cli|acp|ai))*(@.*)?$`)

// state returns what an agent may use of its own: the given paths, and the
// folders of any known program that its command line names.
func state(commandLine string, given, environ []string) (reach proc.Reach) {
	fields := func(paths string) []string { return proc.ExpandAll(environ, "/", strings.Fields(paths)...) }
	get := func(name string) string {
		value, _ := proc.LookupEnv(name, environ)
		return value
	}
	reach.Write = proc.ExpandAll(environ, "/", given...)
	for word := range strings.FieldsFuncSeq(commandLine, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()'\"`", r) }) {
		named := known.FindStringSubmatch(filepath.Base(word))
		if named == nil {
			continue
		}
		program := named[1]
		for _, path := range fields(stateOf[program]) {
			if reach.Write = append(reach.Write, path); filepath.Ext(path) != ".json" {
				_ = os.MkdirAll(path, 0o700) // The program says so if it cannot do without.
			}
		}
		if program == "claude" && get("CLAUDE_CODE_USE_BEDROCK") != "" {
			reach.Write = append(reach.Write, fields("~/.aws")...)
		}
		if program == "claude" && get("CLAUDE_CODE_USE_VERTEX") != "" || program == "gemini" && get("GOOGLE_CLOUD_PROJECT") != "" {
			reach.Read = append(reach.Read, fields("$XDG_CONFIG_HOME/gcloud/application_default_credentials.json $GOOGLE_APPLICATION_CREDENTIALS")...)
		}
	}
	return reach
}
