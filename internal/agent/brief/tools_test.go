package brief

import (
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/agent"
)

func TestToolsAreNamedAsTheAgentCallsThem(t *testing.T) {
	s, roles := midway(t)
	attempt(s, "web", nil)
	r := roles["frontend"]
	r.Tools = append(r.Tools, "orders", "docs", "tracker.open_issue")
	for _, c := range []struct {
		access     agent.ToolAccess
		has, lacks []string
	}{
		{agent.ToolAccess{}, []string{"Call `run_gates`"}, []string{"symphony tool", "MCP"}},
		{agent.ToolAccess{Prefix: "x_", Search: "Find"}, []string{"`x_orders`, `x_docs__*`, `x_tracker__open_issue`.", "load it with `Find`"}, []string{"symphony tool"}},
		{agent.ToolAccess{Namespace: "team"}, []string{"Call `run_gates`", "namespace `team`"}, nil},
		{agent.ToolAccess{Route: agent.OverMCP}, []string{"Call `run_gates`", "with a prefix"}, nil},
		{agent.ToolAccess{Route: agent.InShell, Prefix: "symphony tool "}, []string{"Call `symphony tool run_gates`", "one JSON object"}, []string{"MCP"}},
		{agent.ToolAccess{Route: agent.NoRoute}, nil, []string{"tool", "a1b2c3"}},
	} {
		a := Attempt{Role: r, Mark: "a1b2c3", MapPending: true, Context: Context{Access: c.access, MCPServers: []string{"docs", "tracker"}}}
		text := show(ForAttempt(s, s.Task("web"), a))
		if c.access.Prefix != "" || c.access.Route == agent.NoRoute {
			for _, tool := range r.Tools {
				c.lacks = append(c.lacks, "`"+tool+"`")
			}
		}
		for _, part := range c.has {
			if !strings.Contains(text, part) {
				t.Errorf("with %+v, the brief lacks %q", c.access, part)
			}
		}
		for _, part := range c.lacks {
			if strings.Contains(text, part) {
				t.Errorf("with %+v, the brief has %q", c.access, part)
			}
		}
	}
}

func TestALoadedGuideIsOnlyNamed(t *testing.T) {
	s, roles := midway(t)
	loaded := guide
	loaded.Loaded = true
	text := show(ForAttempt(s, s.Task("web"), Attempt{Role: roles["frontend"], Context: Context{Guide: loaded}}))
	if !strings.Contains(text, "Follow `AGENTS.md`") || strings.Contains(text, guide.Text) {
		t.Errorf("the brief does not name the guide, or repeats it:\n%s", text)
	}
}
