package main

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/symphony/symphony/cmd/symphony/oracletest"
	"github.com/symphony/symphony/internal/agent/agenttest"
	"github.com/symphony/symphony/internal/proc/tooltest"
)

// user is someone at a shell, with a new home and a repository of their own.
// The only model within reach is a scripted one.
type user struct {
	*testing.T
	model      *agenttest.Model
	env        []string
	home, repo string
}

// newUser has just these agent programs installed. It is nil outside the network
// namespace, and then the test has run already, inside.
func newUser(t *testing.T, programs ...string) *user {
	t.Parallel()
	tooltest.Need(t, "git")
	if !agenttest.Isolated(t) {
		return nil
	}
	u := &user{T: t, model: agenttest.NewModel(t), repo: t.TempDir()}
	if len(programs) > 0 {
		u.env = agenttest.Environ(t, u.model, programs...)
	} else {
		u.env = []string{"HOME=" + t.TempDir(), "PATH=" + pathWithoutAgents(t)}
	}
	u.home = u.getenv("HOME")
	u.env = slices.Concat(u.env, reportingEnv(), []string{"GIT_CONFIG_NOSYSTEM=1"})
	u.write(filepath.Join(u.home, ".gitconfig"), "[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = main\n")
	return u
}

func (u *user) check(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) getenv(name string) (value string) {
	for _, setting := range u.env {
		if v, ok := strings.CutPrefix(setting, name+"="); ok {
			value = v
		}
	}
	return value
}

func (u *user) write(path, text string) {
	u.Helper()
	u.check(os.MkdirAll(filepath.Dir(path), 0o700))
	u.check(os.WriteFile(path, []byte(text), 0o600))
}

// commit makes the repository from these files. $MODEL in them is the model's address.
func (u *user) commit(files map[string]string) {
	u.Helper()
	for name, text := range files {
		u.write(filepath.Join(u.repo, name), strings.ReplaceAll(text, "$MODEL", u.model.URL))
	}
	u.exits(0, "sh", "-c", "git init -q && git add -A && git commit -q -m base")
}

// exits runs a program in the repository, and returns all that it printed.
func (u *user) exits(code int, args ...string) string {
	u.Helper()
	// Agent programs take many times as long on a busy machine.
	ctx, cancel := context.WithTimeout(u.Context(), 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "env", args...) // which searches the user's PATH
	cmd.Dir, cmd.Env = u.repo, u.env
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		u.Errorf("%s: %v, want exit code %d\n%s", args, err, code, out)
		if ctx.Err() != nil && args[1] == "run" {
			u.logUnfinishedTasks()
		}
		u.FailNow()
	}
	if args[0] == "symphony" && args[1] == "run" {
		if u.Logf("%s\n%s", args, out); strings.Contains(string(out), "ran out of time") {
			u.logUnfinishedTasks()
		}
	}
	return string(out)
}

// logUnfinishedTasks shows how far each agent of the run "r" got before the run hung.
func (u *user) logUnfinishedTasks() {
	u.Helper()
	for _, task := range u.status().Tasks {
		if task.State != "done" {
			u.Logf("task %s is %s, and its transcript is:\n%s", task.ID, task.State, u.exits(0, "symphony", "logs", "r", task.ID))
		}
	}
}

// expect checks that text matches each pattern, line by line, or none that begins with "!".
func (u *user) expect(what, text string, patterns ...string) {
	u.Helper()
	for _, pattern := range patterns {
		expr, absent := strings.CutPrefix(pattern, "!")
		if regexp.MustCompile("(?m)"+expr).MatchString(text) == absent {
			u.Errorf("%s does not fit %#q:\n%s", what, pattern, text)
		}
	}
}

// onBranch returns a file of the branch of the run "r".
func (u *user) onBranch(path string) string {
	u.Helper()
	return u.exits(0, "git", "show", "symphony/r:"+path)
}

// expectGreenClones runs the set-up and the gates in a fresh clone of each commit that the run "r" landed.
func (u *user) expectGreenClones(commands ...string) {
	u.Helper()
	oracle := oracletest.Oracle{Repo: u.repo, Path: u.getenv("PATH"), Commands: commands}
	if err := oracle.Check(u.Context(), "main..symphony/r"); err != nil {
		u.Error(err)
	}
}

// asked returns the model's requests under one script, of which there must be some.
func (u *user) asked(match string) []agenttest.Request {
	u.Helper()
	requests := u.model.Requests(match)
	if len(requests) == 0 {
		u.Fatalf("the model was never asked about %q", match)
	}
	return requests
}

// results returns the results of all tools that were called under one script.
func (u *user) results(match string) string {
	u.Helper()
	requests := u.asked(match)
	return requests[len(requests)-1].Text(agenttest.FromTool)
}

type spending struct {
	Tokens         int
	USD            float64
	UnmeteredTurns int
}

type taskStatus struct {
	spending
	ID, State, Output string
	Attempts          int
}

type runStatus struct {
	spending
	Roles map[string]spending
	Tasks []taskStatus
}

func (u *user) status() (s runStatus) {
	u.Helper()
	u.check(json.Unmarshal([]byte(u.exits(0, "symphony", "status", "r", "--json")), &s))
	return s
}

type loggedEvent struct {
	Seq        int
	Time       time.Time
	Type, Task string
	Data       json.RawMessage
}

// events returns those events of the run "r" that have one of these types.
func (u *user) events(types ...string) (events []loggedEvent) {
	u.Helper()
	for line := range strings.Lines(u.exits(0, "symphony", "events", "r", "--json")) {
		var e loggedEvent
		u.check(json.Unmarshal([]byte(line), &e))
		if slices.Contains(types, e.Type) {
			events = append(events, e)
		}
	}
	return events
}
