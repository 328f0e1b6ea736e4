package credentials

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"
)

// The tests of the binary check the common cases against the real programs.
func TestProgramsLoadAGuideByTheirOwnRules(t *testing.T) {
	const rule = "Keep functions short."
	type files = map[string]string
	for name, c := range map[string]struct {
		guides func([]string, string) []string
		files  files
		loads  bool
	}{
		"an import starts at the importing file": {ClaudeGuides, files{".claude/CLAUDE.md": "@../AGENTS.md", "AGENTS.md": rule}, true},
		"imports may form a cycle":               {ClaudeGuides, files{"CLAUDE.md": "@a.md", "a.md": "@CLAUDE.md @AGENTS.md", "AGENTS.md": rule}, true},
		"code imports nothing":                   {ClaudeGuides, files{"CLAUDE.md": "```\n@AGENTS.md\n```", "AGENTS.md": rule}, false},
		"an address imports nothing":             {GeminiGuides, files{"GEMINI.md": "me@AGENTS.md", "AGENTS.md": rule}, false},
		"Gemini CLI's settings name a file":      {GeminiGuides, files{"home/.gemini/settings.json": `{"context": {"fileName": "AGENTS.md"}}`, "AGENTS.md": rule}, true},
		"Codex's settings name a file":           {CodexGuides, files{"home/.codex/config.toml": `project_doc_fallback_filenames = ["CLAUDE.md"]`, "CLAUDE.md": rule}, true},
		"Codex follows no import":                {CodexGuides, files{"AGENTS.md": "@CLAUDE.md", "CLAUDE.md": rule}, false},
		"OpenCode's settings name a file":        {OpenCodeGuides, files{"opencode.json": `{"instructions": ["GEMINI.md"]}`, "GEMINI.md": rule}, true},
	} {
		tree, dir := fstest.MapFS{}, t.TempDir()
		for path, text := range c.files {
			tree[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if err := os.CopyFS(dir, tree); err != nil {
			t.Fatal(err)
		}
		if got := c.guides([]string{"HOME=" + filepath.Join(dir, "home")}, dir); slices.Contains(got, rule) != c.loads {
			t.Errorf("%s: the program loads %q", name, got)
		}
	}
}
