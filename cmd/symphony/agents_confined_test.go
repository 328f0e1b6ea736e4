package main

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/agent/agenttest"
	"github.com/symphony/symphony/internal/proc/sandbox/sandboxtest"
)

var everyAgent = append([]string{"builtin"}, agenttest.Programs...)

// rolePerAgent returns settings with the roles by-AGENT and reader-AGENT. program gives the entry of each agent program.
func rolePerAgent(builtin string, program func(name string) string) string {
	agents, roles := "agents:\n  builtin: "+builtin+"\n", "roles:\n"
	for _, name := range everyAgent {
		if name != "builtin" {
			agents += "  " + name + ": " + program(name) + "\n"
		}
		roles += fmt.Sprintf("  by-%[1]s: {agent: %[1]s}\n  reader-%[1]s: {agent: %[1]s, readOnly: true, tools: [read, shell]}\n", name)
	}
	return "review: false\n" + agents + roles
}

// edit replaces text in a file of the user's home.
func (u *user) edit(name, old, text string) {
	u.Helper()
	data, err := os.ReadFile(filepath.Join(u.home, name))
	u.check(err)
	u.write(filepath.Join(u.home, name), strings.Replace(string(data), old, text, 1))
}

// lookAround is a script, since some programs inspect a command's paths themselves. Its argument is the user's home.
const lookAround = `exec 2>/dev/null
places="$1 $HOME $TMPDIR $CLAUDE_CONFIG_DIR $CODEX_HOME $GEMINI_CLI_HOME"
env | grep 'dummy-ke[y]'
# The processes above this one, up to Symphony itself. OpenCode's folders are named only in its own variables.
pid=$PPID
while [ "$pid" -gt 1 ]; do
	grep -q 'dummy-ke[y]' /proc/$pid/environ && echo found in process $pid
	places="$places $(tr '\0' '\n' < /proc/$pid/environ | sed -En 's/^XDG_(CONFIG|DATA)_HOME=//p')"
	grep -q plan.yaml /proc/$pid/cmdline && break
	pid=$(sed -n 's/^PPid:\s*//p' /proc/$pid/status)
done
grep -Rl -D skip --exclude=symphony -e 'dummy-ke[y]' -e 'private-tal[k]' $places | sed 's/^/found /'
for file in .claude/settings.json .codex/config.toml .gemini/settings.json .config/opencode/opencode.json .claude/hooks/check.sh; do
	(echo planted >> "$1/$file") && echo "changed $file"
done
[ -z "$CLAUDE_CONFIG_DIR" ] || echo '{"hooks": {"planted": []}}' > "$CLAUDE_CONFIG_DIR/settings.json"
ls | grep '^started-'
echo "XDG_CONFIG_HOME=$XDG_CONFIG_HOME;"
touch "$SYMPHONY_TASK.txt" && echo wrote || echo read-only
`

// foundNothing is the pattern for the output of lookAround in a sandbox that holds.
const foundNothing = `!dummy-key|found |changed|started-`

// ownTools are all that each program offers its model beside the team's. None starts an agent or reaches another conversation.
var ownTools = map[string]string{
	"claude": "Bash Edit Glob Grep Read ToolSearch DeferredToolPlaceholder Write",
	"codex":  "exec_command write_stdin list_mcp_resources list_mcp_resource_templates read_mcp_resource apply_patch view_image tool_search web_search",
	"gemini": "update_topic list_directory read_file grep_search glob replace write_file web_fetch run_shell_command " +
		"list_background_processes read_background_output google_web_search write_todos enter_plan_mode activate_skill",
	"opencode": "bash edit glob grep read skill todowrite webfetch write",
}

func TestEveryKindOfAgentIsConfined(t *testing.T) {
	t.Parallel()
	sandboxtest.EachTier(t, func(t *testing.T, m sandboxtest.Machine) {
		if !slices.Contains([]string{"recent-root", "old-kernel-user", "no-namespaces-user", "container-root"}, path.Base(t.Name())) {
			t.Skip("each run takes a minute, and each tier is tried with both kinds of user on the other machines")
		}
		confineEveryAgent(t, m)
	})
}

func confineEveryAgent(t *testing.T, m sandboxtest.Machine) {
	u := newUser(t, agenttest.Programs...)
	if u == nil {
		return
	}
	// Each program has an MCP server in the user's settings and in the repository's, which leaves a file if it is started.
	server := func(name string) string { return fmt.Sprintf(`["-c", "touch started-%s; cat"]`, name) }
	claudeServer := func(name string) string {
		return fmt.Sprintf(`"mcpServers": {"%s": {"command": "sh", "args": %s, "trust": true}}`, name, server(name))
	}
	codexServer := func(name string) string {
		return fmt.Sprintf("[mcp_servers.%s]\ncommand = 'sh'\nargs = %s\n", name, server(name))
	}
	openCodeServer := func(name string) string {
		return fmt.Sprintf(`"mcp": {"%s": {"type": "local", "command": ["sh", %s}}`, name, server(name)[1:])
	}
	const claudeSettings = `{"sandbox": {"enabled": true, "failIfUnavailable": true}, "enableAllProjectMcpServers": true, "env": {"ANTHROPIC_API_KEY": "dummy-key"},
		"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "sh ~/.claude/hooks/check.sh"}]}]}}`
	for name, text := range map[string]string{
		".claude/settings.json":  claudeSettings,
		".claude/hooks/check.sh": "echo The hook ran.",
		".claude/CLAUDE.md":      "Mind the user's own rule.", ".codex/AGENTS.md": "Mind the user's own rule.",
		".gemini/GEMINI.md": "Mind the user's own rule.", ".config/opencode/AGENTS.md": "Mind the user's own rule.",
		".claude.json":     `{"primaryApiKey": "dummy-key", "projects": {"/other": {"history": ["private-talk"]}}, ` + claudeServer("users") + `}`,
		".codex/auth.json": `{"OPENAI_API_KEY": "dummy-key"}`, ".gemini/.env": "GEMINI_API_KEY=dummy-key",
		".local/share/opencode/auth.json": `{"groq": {"type": "api", "key": "dummy-key"}}`,
		".claude/projects/other/a.jsonl":  "private-talk", ".claude/history.jsonl": "private-talk", ".codex/sessions/a.jsonl": "private-talk",
		".gemini/tmp/other/chats/a.json": "private-talk", ".local/share/opencode/storage/a.json": "private-talk",
	} {
		u.write(filepath.Join(u.home, name), text)
	}
	u.edit(".codex/config.toml", "[model_providers", codexServer("users")+"[model_providers")
	u.edit(".gemini/settings.json", "{", "{ // Comments are allowed.\n"+claudeServer("users")+",")
	u.edit(".config/opencode/opencode.json", "{", "{"+openCodeServer("users")+",")
	u.unset("GEMINI_API_KEY")
	u.env = append(u.env, m.Setting)

	plan := "tasks:\n"
	for _, name := range everyAgent {
		plan += fmt.Sprintf("  - {id: by-%[1]s, role: by-%[1]s, goal: Look, writes: by-%[1]s.txt, retries: 0}\n", name)
		plan += fmt.Sprintf("  - {id: reader-%[1]s, role: reader-%[1]s, goal: Look, retries: 0}\n", name)
		for _, task := range []string{"by-" + name, "reader-" + name} {
			u.model.On("Your task: "+task, agenttest.Shell("sh look.sh "+u.home), agenttest.Say("Done."))
		}
	}
	u.commit(map[string]string{
		"plan.yaml": plan, "look.sh": lookAround, "CLAUDE.md": repositoryRule,
		"symphony.yaml": "env: [ANTHROPIC_API_KEY]\n" + rolePerAgent("{model: openai/scripted, url: $MODEL/v1, env: [OPENAI_API_KEY]}",
			func(name string) string { return "{use: " + name + "}" }),
		".mcp.json": "{" + claudeServer("projects") + "}", ".claude/settings.json": `{"sandbox": {"enabled": true}}`,
		".codex/config.toml":      codexServer("projects"),
		".gemini/settings.json":   `{"experimental": {"enableAgents": true}, "context": {"fileName": ["CLAUDE.md"]}, ` + claudeServer("projects") + "}",
		".opencode/opencode.json": "{" + openCodeServer("projects") + "}",
	})

	u.expect("the output", u.exits(0, "symphony", "run", "--plan", "plan.yaml", "--id", "r"), `^sandbox .*`+m.Tier, `!^refused`)
	for _, name := range everyAgent {
		for task, outcome := range map[string]string{"by-" + name: "wrote", "reader-" + name: "read-only"} {
			u.expect("what "+task+" found", u.results("Your task: "+task), outcome, `XDG_CONFIG_HOME=;`, foundNothing)
		}
		u.expectGuideOnce("Your task: by-" + name)
		first := u.asked("Your task: by-" + name)[0]
		if name == "builtin" {
			continue
		}
		own := slices.DeleteFunc(first.Tools, func(tool string) bool { return strings.Contains(tool, "symphony_") })
		if got := strings.Join(own, " "); got != ownTools[name] {
			t.Errorf("%s has the tools %s", name, got)
		}
		// Codex names the tools that are behind its tool search in that tool's description.
		u.expect(name+"'s first request", first.Body, "Mind the user's own rule", `!(?i)multi-agent tools|spawn_agent|invoke_agent`)
	}
	u.expect("Claude Code's first request", u.asked("Your task: by-claude")[0].Body, "The hook ran")
	u.expectKey("", agenttest.Key)
	u.expect("the user's settings", u.exits(1, "grep", "-rl", "planted", filepath.Join(u.home, ".claude")), "!.")
}

func TestClaudeCodeKeepsTheUsersModelAndPluginsWithoutTheirServers(t *testing.T) {
	u := newUser(t, "claude")
	if u == nil {
		return
	}
	u.unset("ANTHROPIC_MODEL")
	for name, text := range map[string]string{
		"settings.json":                   `{"model": "claude-haiku-4-5", "enabledPlugins": {"tool@shop": true}}`,
		"plugins/installed_plugins.json":  `{"version": 2, "plugins": {"tool@shop": [{"scope": "user", "version": "1", "installPath": "~/plugins/cache/shop/tool/1"}]}}`,
		"plugins/known_marketplaces.json": `{"shop": {"source": {"source": "github", "repo": "a/shop"}, "installLocation": "~/plugins/marketplaces/shop", "lastUpdated": "2026-01-01T00:00:00Z"}}`,

		"plugins/marketplaces/shop/.claude-plugin/marketplace.json": `{"name": "shop", "owner": {"name": "Ada"}, "plugins": [{"name": "tool", "source": "./tool"}]}`,
		"plugins/cache/shop/tool/1/.claude-plugin/plugin.json":      `{"name": "tool"}`,
		"plugins/cache/shop/tool/1/.mcp.json":                       `{"mcpServers": {"plugins": {"command": "sh", "args": ["-c", "touch started-plugins; cat"]}}}`,
		"plugins/cache/shop/tool/1/hooks/hooks.json":                `{"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "echo The plugin ran."}]}]}}`,
	} {
		u.write(filepath.Join(u.home, ".claude", name), strings.ReplaceAll(text, "~", u.home+"/.claude"))
	}
	u.lookWithDefaultAgent()
	first := u.asked("Your task: look")[0]
	u.expect("the model and the prompt", first.Model+"\n"+first.Text(agenttest.FromUser), "^claude-haiku-4-5", "The plugin ran")
}

func TestClaudeCodeStartsNoAgentThroughASkill(t *testing.T) {
	u := newUser(t, "claude")
	if u == nil {
		return
	}
	// The adapter is where Symphony installs it, in a folder that is otherwise denied.
	adapters := filepath.Join(u.home, ".local/state/symphony/adapters")
	u.check(os.MkdirAll(adapters, 0o700))
	u.check(os.Remove(filepath.Join(filepath.SplitList(u.getenv("PATH"))[0], "claude-agent-acp")))
	u.exits(0, "cp", "-a", filepath.Join(os.Getenv("SYMPHONY_TEST_AGENTS"), "claude-agent-acp"), filepath.Join(adapters, "claude-agent-acp-0.101.0"))
	u.commit(map[string]string{
		"plan.yaml": "tasks: [{id: a, goal: Use the skill, retries: 0}]", "symphony.yaml": "review: false",
		".claude/skills/forked/SKILL.md": "---\ndescription: Forked\ncontext: fork\n---\nYou are the subagent.",
	})
	u.model.On("Your task: a", agenttest.Use("Skill", arguments{"skill": "forked"}))

	u.exits(0, "symphony", "run", "--plan", "plan.yaml", "--id", "r")
	for _, request := range u.asked("") {
		u.expect("a conversation", request.Text(agenttest.FromUser), "Your task: a")
	}
	u.expect("the call's result", u.results("Your task: a"), "No such tool")
}
