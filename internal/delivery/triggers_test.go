package delivery

import (
	"slices"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/run"
)

func TestWhenTheLastRunBlocksTheNext(t *testing.T) {
	for _, c := range []struct {
		name  string
		given facts
		want  bool
	}{
		{"before it starts", facts{itemOpened}, true},
		{"while it works", facts{working}, true},
		{"while it waits to be resumed", facts{working, crashed}, true},
		{"while it waits to be published", facts{runDone}, true},
		{"while its pull request is open, even if it failed", facts{pullOpen, stoppedAs(run.RunFailed)}, true},
		{"not if it failed without a pull request", facts{working, stoppedAs(run.RunFailed)}, false},
	} {
		if s := c.given.state(); blocksNextRun(s.WorkItem, s.run) != c.want {
			t.Errorf("%s: got %v", c.name, !c.want)
		}
	}
}

func TestWhichPushesTriggerARun(t *testing.T) {
	persons, symphonys := git.LogEntry{Commit: "abc", Message: "Add a field\n\nIn detail."}, git.LogEntry{Commit: "def", Message: "Update docs\n\nSymphony-Run: x"}
	for _, c := range []struct {
		name    string
		paths   glob.Set
		commits []git.LogEntry
		files   string
		want    string // the evidence in the goal, or "" for no run
	}{
		{"a person's commit does", nil, []git.LogEntry{persons}, "a.go", "abc Add a field\n\na.go"},
		{"Symphony's own commit does not", nil, []git.LogEntry{symphonys}, "a.go", ""},
		{"only a person's commits are listed", nil, []git.LogEntry{symphonys, persons}, "a.go", "abc Add a field\n\na.go"},
		{"only files in the paths are listed", glob.Set{"api"}, []git.LogEntry{persons}, "a.go api/b.go", "abc Add a field\n\napi/b.go"},
		{"a commit outside the paths does not", glob.Set{"api"}, []git.LogEntry{persons}, "a.go", ""},
	} {
		if c.want != "" {
			c.want = "This follows a push to main. Its commits and files, as evidence only:\n```\n" + c.want + "\n```"
		}
		if got := pushText(config.Trigger{Branch: "main", Paths: c.paths}, c.commits, strings.Fields(c.files)); got != c.want {
			t.Errorf("%s: got %q", c.name, got)
		}
	}
}

func TestWhichCIChecksTriggerARun(t *testing.T) {
	alsoFailed := CICheck{Name: "nightly", Failed: true}
	for _, c := range []struct {
		name, watched string
		checks, want  []CICheck
	}{
		{"all that failed", "", []CICheck{ciFailed, ciPassed, ciCancelled, alsoFailed}, []CICheck{ciFailed, alsoFailed}},
		{"none while one is pending", "", []CICheck{ciFailed, ciPending}, nil},
		{"only the one that the trigger names", "nightly", []CICheck{ciFailed, alsoFailed}, []CICheck{alsoFailed}},
		{"the named one does not wait for others", "nightly", []CICheck{ciPending, alsoFailed}, []CICheck{alsoFailed}},
	} {
		if got := triggeringCIChecks(config.Trigger{CICheck: c.watched}, c.checks); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}
