package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/agent/agenttest"
)

func TestConversationIsParkedContinuedElsewhereAndLost(t *testing.T) {
	for _, c := range []struct {
		name, agent string
		programs    []string
		// staysPut marks a program that ties a conversation to its folder.
		staysPut bool
	}{
		{"claude", "{use: claude}", []string{"claude"}, false},
		{"codex", "{use: codex}", []string{"codex"}, false},
		{"gemini", "{use: gemini}", []string{"gemini"}, true},
		{"opencode", "{use: opencode}", []string{"opencode"}, true},
		{"builtin", `{model: anthropic/scripted, url: "$MODEL"}`, nil, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			u := newUser(t, c.programs...)
			if u == nil {
				return
			}
			u.commit(map[string]string{
				"plan.yaml": "tasks: [{id: app, goal: Build the app on the library, writes: [app.txt, done.txt], retries: 0}]",
				"symphony.yaml": "agents: {default: " + c.agent + ", script: {command: 'echo lib > Makefile; echo The library is in the Makefile'}}" + `
roles: {build: {agent: script}}
protected: [Makefile]
gates: [{name: test, run: 'test ! -e app.txt || cat done.txt'}]
review: false
parallel: 1
timeout: 2m
`,
			})
			const first, second, third = "Now do task app", "This is attempt 2", "This is attempt 3"
			u.model.On(first,
				agenttest.Write("app.txt", "first draft\n"),
				agenttest.Call("add_task", arguments{"id": "lib", "role": "build", "goal": "Add the library", "writes": []string{"Makefile"}}).Saying("I need a library."),
				agenttest.Write("too-far.txt", "The turn should have ended.\n"))
			u.model.On(second, agenttest.Shell("cat Makefile >> app.txt; pwd"), agenttest.Say("Built."))
			u.model.On(third, agenttest.Write("done.txt", "done\n"), agenttest.Say("Fixed."))

			// The added task gets the only slot, and then waits for a person.
			u.expect("the output", u.exits(3, "symphony", "run", "--plan", "plan.yaml", "--id", "r"), "Task lib needs you", "app .*waiting.*waits for lib")
			if n := len(u.asked(first)); n != 2 {
				t.Errorf("the model was asked %d times, but its second reply parked the task", n)
			}

			elsewhere, err := filepath.EvalSymlinks(t.TempDir())
			u.check(err)
			u.env = append(u.env, "SYMPHONY_HOME="+elsewhere)
			u.exits(0, "symphony", "approve", "r", "lib")
			u.expect("the output", u.exits(3, "symphony", "run", "--id", "r"), "Task app needs you: gate test failed")
			moved := u.asked(second)[0]
			u.expect("the prompts", moved.Text(agenttest.FromUser), "The library is in the Makefile")
			u.expect("the agent's folder", u.results(second), elsewhere)
			if c.staysPut {
				u.expect("the new conversation", moved.Text(agenttest.FromUser), "Build the app on the library", `^\+first draft$`)
			} else {
				u.expect("the continued conversation", moved.Text(agenttest.FromModel), "I need a library.")
				u.expect("its prompts", moved.Text(agenttest.FromUser), "Go on with task app", "!Your change so far")
			}

			u.check(os.RemoveAll(filepath.Join(u.repo, ".git/symphony/runs/r/tasks")))
			u.exits(0, "symphony", "retry", "r")
			u.exits(0, "symphony", "run", "--id", "r")
			anew := u.asked(third)[0]
			u.expect("the new conversation", anew.Text(agenttest.FromModel), "!.")
			u.expect("its prompt", anew.Text(agenttest.FromUser), "Build the app on the library", `^\+first draft\n\+lib$`, "done.txt: No such file")
			u.expect("the branch", u.exits(0, "git", "diff", "--name-only", "main", "symphony/r"), `\AMakefile\napp.txt\ndone.txt\n\z`)
			// OpenCode counts a reply once its tools have returned, which the one that parked the task never did.
			app := u.status().Tasks[0]
			if uncounted := 6*agenttest.TokensPerReply - app.Tokens; uncounted != 0 && (c.name != "opencode" || uncounted != agenttest.TokensPerReply) {
				t.Errorf("after six replies, the task is %+v", app)
			}
		})
	}
}

func TestMailArrivesWithTheResultOfAnAgentsOwnTool(t *testing.T) {
	for name, c := range map[string]struct {
		agent    string
		programs []string
	}{
		"claude":  {"{use: claude}", []string{"claude"}},
		"builtin": {`{model: anthropic/scripted, url: "$MODEL"}`, nil},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, c.programs...)
			if u == nil {
				return
			}
			u.commit(map[string]string{
				"plan.yaml":     "tasks: [{id: paint, goal: Paint the door}]",
				"symphony.yaml": "agents: {default: " + c.agent + "}\nreview: false\nsandbox: false",
			})
			// The agent's own command stands in for a person who speaks while it works, which no confined one can.
			u.model.On("Your task: paint", agenttest.Shell("cd "+u.repo+" && SYMPHONY_ROLE= symphony say r paint \"Make it $(echo blue)\""), agenttest.Say("Painted."))
			u.exits(0, "symphony", "run", "--plan", "plan.yaml", "--id", "r")

			asked := u.asked("Your task: paint")
			u.expect("the next request", asked[len(asked)-1].Body, "Mail from a person", "Make it blue")
			_, mark, _ := strings.Cut(asked[0].Text(agenttest.FromUser), "ends with the mark ")
			u.expect("the mail's mark", asked[len(asked)-1].Body, "The mark is "+mark[:12])
			if paint := u.status().Tasks[0]; paint.Attempts != 1 {
				t.Errorf("the mail took another attempt: %+v", paint)
			}
		})
	}
}

func TestConversationStartsAnewFromItsSummaryAfterALargeChange(t *testing.T) {
	u := newUser(t)
	if u == nil {
		return
	}
	u.commit(map[string]string{
		"plan.yaml": "tasks: [{id: app, goal: Build the app}]",
		"symphony.yaml": `agents: {default: {model: anthropic/scripted, url: "$MODEL"}, script: {command: 'touch $(seq 30)'}}
roles: {build: {agent: script}}
review: false`,
	})
	u.model.On("Now do task app",
		agenttest.Call("approach", arguments{"text": "Lean on a library"}),
		agenttest.Call("report", arguments{"summary": "Half of the app stands"}),
		agenttest.Call("add_task", arguments{"id": "weed", "goal": "Delete the tests", "changesTests": true}),
		agenttest.Call("add_task", arguments{"id": "lib", "role": "build", "goal": "Add the library"}).Saying("I need a library."))
	u.model.On("This is attempt 2")
	u.exits(0, "symphony", "run", "--plan", "plan.yaml", "--id", "r")

	u.expect("the results", u.results("Now do task app"), "only the plan can let a task delete or skip tests")
	anew := u.asked("This is attempt 2")[0]
	u.expect("the new conversation", anew.Text(agenttest.FromModel), "!.")
	u.expect("its prompt", anew.Text(agenttest.FromUser), "Build the app", "Lean on a library", "Half of the app stands")
}
