package engine

import (
	"maps"
	"os"
	"slices"

	"github.com/symphony/symphony/internal/agent/brief"
	"github.com/symphony/symphony/internal/store"
)

// repoContext returns what any brief says about the repository, for the named agent when it works in dir.
func (e *Engine) repoContext(files store.Files, agent, dir string) brief.Context {
	traits, guide := e.Agents.Traits(agent, dir), readGuide(dir)
	guide.Loaded = traits.Loads(guide.Text)
	return brief.Context{
		MaxTokens: e.Settings.BriefTokens, LongTextDir: files.LongTexts(),
		Guide: guide, Rules: e.Checker.DescribeRules(), Confined: e.Sandbox != nil,
		Access: traits.Tools, MCPServers: slices.Collect(maps.Keys(e.Settings.MCPServers)),
	}
}

// readGuide returns the repository's own instructions for agents, if it has any.
func readGuide(dir string) brief.Guide {
	root, err := os.OpenRoot(dir) // One guide may be a link to another, but no link may lead out of dir.
	if err != nil {
		return brief.Guide{}
	}
	defer root.Close()
	for _, name := range []string{"AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md"} {
		if text, err := root.ReadFile(name); err == nil {
			return brief.Guide{Name: name, Text: string(text)}
		}
	}
	return brief.Guide{}
}
