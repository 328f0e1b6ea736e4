package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/symphony/symphony/internal/agent/agenttest"
	"github.com/symphony/symphony/internal/proc/sandbox/srt"
	"github.com/symphony/symphony/internal/proc/tooltest"
)

func TestEveryKindOfAgentIsToldWhatIsRefused(t *testing.T) {
	if u := newUser(t, agenttest.Programs...); u != nil {
		askForRefusedFiles(u)
	}
}

func TestEveryKindOfAgentWorksUnderSandboxRuntime(t *testing.T) {
	tooltest.Need(t, "sandbox-runtime")
	u := newUser(t, agenttest.Programs...)
	if u == nil {
		return
	}
	home := filepath.Join(u.home, "symphony")
	u.check(os.MkdirAll(filepath.Dir(srt.Package.Dir(home)), 0o700))
	u.check(os.Symlink(filepath.Join(os.Getenv("SYMPHONY_TEST_AGENTS"), "sandbox-runtime"), srt.Package.Dir(home)))
	u.env = append(u.env, "SYMPHONY_HOME="+home, "SYMPHONY_SANDBOX=sandbox-runtime")
	u.expect("the output", askForRefusedFiles(u), "^sandbox +sandbox-runtime")
}

// askForRefusedFiles has each kind of agent try to read a file of the user's, and then finish its task.
func askForRefusedFiles(u *user) (output string) {
	agents := append([]string{"builtin"}, agenttest.Programs...)
	// A script, since some programs inspect a command's paths themselves.
	files := map[string]string{"plan.yaml": "tasks:\n", "symphony.yaml": "review: false\nroles:\n", "ask.sh": "cat ~/notes/$1; touch $1.txt", "pause.sh": "sleep 1"}
	known := "agents:\n  builtin: {model: openai/scripted, url: $MODEL/v1}\n"
	for _, name := range agents {
		u.write(filepath.Join(u.home, "notes", name), "private")
		files["plan.yaml"] += fmt.Sprintf("  - {id: %[1]s, role: by-%[1]s, goal: Ask, writes: %[1]s.txt, retries: 0}\n", name)
		if files["symphony.yaml"] += fmt.Sprintf("  by-%[1]s: {agent: %[1]s}\n", name); name != "builtin" {
			known += fmt.Sprintf("  %[1]s: {use: %[1]s}\n", name)
		}
		// A program may report a command's output after it has begun its next call, so another command comes between.
		u.model.On("Your task: "+name, agenttest.Shell("sh ask.sh "+name), agenttest.Shell("sh pause.sh"), agenttest.Call("list_tasks", nil), agenttest.Say("Done."))
	}
	files["symphony.yaml"] += known
	u.commit(files)

	output = u.exits(0, "symphony", "run", "--plan", "plan.yaml", "--id", "r")
	for _, name := range agents {
		u.expect("the summary", output, `^ +To allow it: sandbox: \{read: \["~/notes/`+name+`"\]\}$`)
		requests := u.asked("Your task: " + name)
		last := requests[len(requests)-1]
		u.expect("what "+name+" was told", last.Text(agenttest.FromTool)+last.Text(agenttest.FromUser), `The sandbox kept the by-`+name+` agent from reading ~/notes/`+name)
	}
	// What the programs try by themselves must not bury that.
	u.expect("the summary", output, "!^refused +the sandbox kept .* from connecting")
	return output
}
