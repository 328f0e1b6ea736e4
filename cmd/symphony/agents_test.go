package main

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/agent/agenttest"
)

// These tests drive the real agent programs through the binary. Only the model is scripted.

type arguments = map[string]any

func mockUp(u *user) string {
	var data bytes.Buffer
	u.check(png.Encode(&data, image.NewGray(image.Rect(0, 0, 16, 16))))
	path := filepath.Join(u.TempDir(), "mock-up.png")
	u.write(path, data.String())
	return path
}

const repositoryRule = "Mind the repository's rule."

// expectGuideOnce checks that repositoryRule reached the model exactly once, from the program or from the brief.
func (u *user) expectGuideOnce(match string) {
	u.Helper()
	first := u.asked(match)[0]
	if n := strings.Count(first.System+first.Text(agenttest.FromUser), repositoryRule); n != 1 {
		u.Errorf("the request for %q has the guide %d times", match, n)
	}
}

func TestEveryKindOfAgentWorksInOneRun(t *testing.T) {
	u := newUser(t, agenttest.Programs...)
	if u == nil {
		return
	}
	agents := append([]string{"builtin"}, agenttest.Programs...)
	plan := "tasks:\n"
	for _, name := range agents {
		plan += fmt.Sprintf("  - {id: %[1]s, role: by-%[1]s, goal: Sign your name, writes: [%[1]s.txt], retries: 0}\n", name)
		u.model.On("Your task: "+name,
			agenttest.Call("list_tasks", nil),
			agenttest.Write(name+".txt", name+"\n"),
			agenttest.Call("report", arguments{"summary": "feat: sign as " + name}),
			agenttest.Say("Signed by "+name+"."))
	}
	// Codex would cut this guide at 32 KB.
	guide := strings.Repeat("Keep each function short.\n", 1500) + repositoryRule
	u.commit(map[string]string{"plan.yaml": plan, "AGENTS.md": guide, "symphony.yaml": `
agents:
  claude: {use: claude}
  codex: {use: codex}
  gemini: {use: gemini}
  opencode: {use: opencode}
  builtin: {model: openai/scripted, url: "$MODEL/v1", env: [OPENAI_API_KEY]}
roles:
  by-claude: {agent: claude}
  by-codex: {agent: codex}
  by-gemini: {agent: gemini}
  by-opencode: {agent: opencode}
  by-builtin: {agent: builtin}
review: false
`})

	out := u.exits(0, "symphony", "run", "--plan", "plan.yaml", "--id", "r", "--attach", mockUp(u))
	u.expect("the output", out, `claude: Claude Code, paid`, `codex: Codex, paid`, `gemini: Gemini CLI, paid`, `opencode: OpenCode, paid`,
		`builtin: the built-in agent .*paid`, `!default:`)
	subjects, calls := u.exits(0, "git", "log", "--format=%s", "main..symphony/r"), u.events("tool.called")
	for _, task := range u.status().Tasks {
		name := task.ID
		if task.Attempts != 1 || task.Tokens != 4*agenttest.TokensPerReply || task.Output != "Signed by "+name+"." {
			t.Errorf("after four replies, the task is %+v", task)
		}
		u.expect(name+"'s file", u.onBranch(name+".txt"), "^"+name+"$")
		u.expect("the log", subjects, "^feat: sign as "+name+"$")
		u.expect(name+"'s list of tasks", u.results("Your task: "+name), `"id\\?":\\?"`+name+`\\?",\\?"you\\?":true`)
		u.expect(name+"'s transcript", u.exits(0, "symphony", "logs", "r", name), "list_tasks", "Signed by "+name)
		if logged := slices.DeleteFunc(slices.Clone(calls), func(e loggedEvent) bool { return e.Task != name }); len(logged) != 2 {
			t.Errorf("%s made two calls, and the log has %d", name, len(logged))
		}
		u.expectGuideOnce("Your task: " + name)
		first := u.asked("Your task: " + name)[0]
		// The brief names a tool as the program does. Codex shows none until its model searches, and the calls above
		// were made in the namespace that its brief names.
		shown := first.System + first.Text(agenttest.FromUser) + "\n" + strings.Join(first.Tools, "\n")
		switch named := regexp.MustCompile("Call `(\\w+)` before you finish").FindStringSubmatch(shown); {
		case named == nil:
			t.Errorf("%s is not told to run the gates", name)
		case name == "codex":
			u.expect("Codex's brief and tools", shown, "Call `run_gates`", "namespace `mcp__symphony`", "`tool_search`", "^tool_search$")
		default:
			u.expect(name+"'s tools", shown, "^"+named[1]+"$")
		}
		if images := first.Images; images != 1 {
			t.Errorf("%s showed its model %d images, want the attached one", name, images)
		}
	}
	u.expect("the branch", u.exits(0, "git", "diff", "--shortstat", "main", "symphony/r"), "^ 5 files changed")
	u.expect("the checkout", u.exits(0, "git", "status", "--porcelain", "--ignored"), "!.")
	u.expect("the user's home", u.exits(0, "find", u.home, "-path", "*/symphony", "-prune", "-o", "-print"), `!opencode\.db|/snapshot$|\.jsonl$`)
}

func TestClaudeCodeTakesAGoalToABranchWithNoSettings(t *testing.T) {
	u := newUser(t, "claude")
	if u == nil {
		return
	}
	u.commit(map[string]string{"Makefile": "test:\n\ttest ! -e login.sh || sh login.sh ada\n", "AGENTS.md": repositoryRule, ".claude/CLAUDE.md": "Be brief."})
	u.model.On("Your role: planner", agenttest.Read("Makefile"), agenttest.Say("Two steps.\n```json\n"+`{"tasks": [
		{"id": "users", "role": "db", "goal": "List the users", "writes": ["users.txt"]},
		{"id": "login", "role": "api", "goal": "Let listed users in", "dependsOn": ["users"], "writes": ["login.sh"]}]}`+"\n```"))
	u.model.On("Your task: users", agenttest.Write("users.txt", "ada\n"), agenttest.Say("One name a line, in users.txt."))
	u.model.On("Your task: login", agenttest.Shell(`echo 'grep -qx "$1" users.txt' > login.sh`), agenttest.Call("run_gates", nil), agenttest.Say("Done."))
	u.model.On("Review task", agenttest.Say(`{"findings": []}`))
	u.model.On("Review the whole run", agenttest.Say(`{"findings": [{"severity": "minor", "file": "login.sh", "line": 1, "message": "No password"}]}`))

	out := u.exits(0, "symphony", "run", "Implement user login", "--id", "r")
	u.expect("the output", out, `^agent +default: Claude Code, paid for by the API key in ANTHROPIC_API_KEY`, `^gate +.*make test`,
		`^Run r: done$`, `^minor +login.sh:1: No password`)
	u.expect("the branch", u.exits(0, "git", "log", "--reverse", "--format=%(trailers:key=Symphony-Task,valueonly)", "main..symphony/r"), `\Ausers\s+login\s+\z`)
	u.expect("login.sh", u.onBranch("login.sh"), "grep -qx")

	prompt := func(match string) string { return u.asked(match)[0].Text(agenttest.FromUser) }
	u.expect("the planner's prompt", prompt("Your role: planner"), "Implement user login", "Makefile")
	u.expectGuideOnce("Your role: planner") // Claude Code skips AGENTS.md if it has a guide of its own.
	u.expect("what the planner read", u.results("Your role: planner"), "sh login.sh ada")
	u.expect("the dependant's prompt", prompt("Your task: login"), "One name a line, in users.txt.")
	u.expect("its run of the gates", u.results("Your task: login"), "test passed")
	u.expect("the first review's prompt", prompt("Review task"), `^\+ada$`)
	u.expect("the final review's prompt", prompt("Review the whole run"), "Implement user login", `^\+ada$`, `^\+grep -qx`)
	u.expect("the planner's tools", strings.Join(u.asked("Your role: planner")[0].Tools, "\n"), "^Read$", "!^(Write|Edit|Bash)$")

	status := u.status()
	for role, replies := range map[string]int{"planner": 2, "db": 2, "api": 3, "reviewer": 2, "red-team": 1} {
		if spent := status.Roles[role]; spent.Tokens != replies*agenttest.TokensPerReply || spent.USD == 0 || spent.UnmeteredTurns > 0 {
			t.Errorf("the %s had %d replies, and is charged %+v", role, replies, spent)
		}
	}
}

func TestExportedKeyIsNotBilledInPlaceOfASubscription(t *testing.T) {
	u := newUser(t, "claude")
	if u == nil {
		return
	}
	u.write(filepath.Join(u.home, ".claude/.credentials.json"), claudeLogin)
	u.env = append(u.env, "DEPLOY_TOKEN=dummy-secret")
	u.commit(map[string]string{"plan.yaml": "tasks: [{id: look, goal: Look around}]", "symphony.yaml": "review: false"})
	u.model.On("Your task: look", agenttest.Shell(`echo "task=$SYMPHONY_TASK key=$ANTHROPIC_API_KEY token=$DEPLOY_TOKEN."`))

	u.expect("the output", u.exits(0, "symphony", "run", "--plan", "plan.yaml", "--id", "r"),
		`^agent +default: Claude Code, paid for by your Claude max subscription; ANTHROPIC_API_KEY is not passed on`)
	u.expect("the agent's environment", u.results("Your task: look"), `task=look key= token=\.`)
	for _, request := range u.asked("") {
		if request.Key() != "dummy-login" {
			t.Errorf("a request was paid for with %q", request.Key())
		}
	}
}

func TestMissingAgentOrAdapterSaysWhatToInstall(t *testing.T) {
	u := newUser(t, "claude")
	if u == nil {
		return
	}
	u.commit(map[string]string{"README.md": "Hello", "codex.yaml": "agents: {default: {use: codex}}"})
	installed := filepath.SplitList(u.getenv("PATH"))[0]

	u.check(os.Remove(filepath.Join(installed, "claude-agent-acp")))
	u.expect("the error", u.exits(2, "symphony", "run", "Say hello"), `npm install .*@agentclientprotocol/claude-agent-acp@\d+\.\d+\.\d+`)
	u.expect("the error", u.exits(2, "symphony", "run", "Say hello", "--config", "codex.yaml"), `Codex is not on PATH.*npm install .*@openai/codex`)
	u.check(os.Remove(filepath.Join(installed, "claude")))
	u.expect("the error", u.exits(2, "symphony", "run", "Say hello"), "no coding agent is installed", "npm install .*@anthropic-ai/claude-code", "symphony demo")

	u.expect("the list of runs", u.exits(0, "symphony", "status"), "^No runs yet")
}
