package credentials

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/symphony/symphony/internal/proc"
)

// The functions in this file return the text of each guide that a program loads from a workspace when it
// starts. environ is the user's environment.

// ClaudeGuides returns Claude Code's own files or, if there are none, AGENTS.md. It follows imports.
func ClaudeGuides(_ []string, workspace string) []string {
	if own := withImports(workspace, "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"); own != nil {
		return own
	}
	return withImports(workspace, "AGENTS.md")
}

// CodexGuides returns the first guide that Codex finds. Its settings can name further files to look for.
func CodexGuides(environ []string, workspace string) []string {
	settings, _ := readTOML(proc.Expand(environ, "/", "$CODEX_HOME/config.toml")) // Starting Codex reports a malformed file.
	project := object{}
	if text, err := readInWorkspace(workspace, ".codex/config.toml"); err == nil && toml.Unmarshal(text, &project) == nil {
		merge(settings, project)
	}
	_, text := firstFile(workspace, append([]string{"AGENTS.override.md", "AGENTS.md"}, textsAt(settings, "project_doc_fallback_filenames")...)...)
	return []string{text}
}

// GeminiGuides returns GEMINI.md and the files that Gemini CLI's settings name. It follows imports.
func GeminiGuides(environ []string, workspace string) []string {
	settings, _ := readJSON(proc.Expand(environ, "/", "$GEMINI_CLI_HOME/.gemini/settings.json")) // Starting Gemini CLI reports a malformed file.
	text, _ := readInWorkspace(workspace, ".gemini/settings.json")
	project, _ := parseJSON("", text)
	merge(settings, project)
	return withImports(workspace, append(textsAt(settings, "context", "fileName"), "GEMINI.md")...)
}

// OpenCodeGuides returns the files that [OpenCodeProjectSettings] tells OpenCode to load.
func OpenCodeGuides(_ []string, workspace string) (texts []string) {
	files, _ := OpenCodeProjectSettings(workspace)["instructions"].([]string)
	for _, file := range files {
		_, text := firstFile(workspace, strings.TrimPrefix(file, workspace+"/"))
		texts = append(texts, text)
	}
	return texts
}

// firstFile returns the first of the named files that a workspace has. The name is empty if it has none.
func firstFile(workspace string, names ...string) (name, text string) {
	for _, name := range names {
		if data, err := readInWorkspace(workspace, name); err == nil {
			return name, string(data)
		}
	}
	return "", ""
}

// textsAt returns a setting that is either one text or a list of texts.
func textsAt(settings object, keys ...string) (texts []string) {
	if one := valueAt[string](settings, keys...); one != "" {
		return []string{one}
	}
	for _, item := range valueAt[[]any](settings, keys...) {
		texts = append(texts, fmt.Sprint(item))
	}
	return texts
}

// maxImportDepth is how many imports in a row both Claude Code and Gemini CLI follow.
const maxImportDepth = 4

var (
	importOfFile  = regexp.MustCompile(`(?:^|\s)@([\w.]\S*)`)
	codeOrComment = regexp.MustCompile("(?s)```.*?```|`.*?`|<!--.*?-->")
)

// withImports returns the texts of those of the named files that exist, and of the files that they import
// with "@path".
func withImports(workspace string, names ...string) (texts []string) {
	var seen []string
	for range maxImportDepth + 1 {
		var imported []string
		for _, name := range names {
			data, err := readInWorkspace(workspace, name)
			if err != nil || slices.Contains(seen, name) {
				continue
			}
			seen, texts = append(seen, name), append(texts, string(data))
			for _, match := range importOfFile.FindAllStringSubmatch(codeOrComment.ReplaceAllString(string(data), "-"), -1) {
				imported = append(imported, path.Join(path.Dir(name), match[1]))
			}
		}
		names = imported
	}
	return texts
}
