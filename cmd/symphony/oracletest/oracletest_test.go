package oracletest

import (
	"fmt"
	"go/build"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// history makes a repository with the tag "base", and one later commit for each script.
func history(t *testing.T, scripts ...string) (repo string, commits []string) {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	repo = t.TempDir()
	for _, script := range append([]string{"git init -q; echo ignored > .gitignore; echo good > value"}, scripts...) {
		cmd := exec.Command("sh", "-ec", script+`
			git add -A
			git -c user.name=Ada -c user.email=ada@example.com commit -q --allow-empty -m change
			git tag base 2> /dev/null || git rev-parse HEAD`)
		cmd.Dir, cmd.Env = repo, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
		output, err := cmd.Output()
		if err != nil {
			t.Fatal(script, err)
		}
		commits = append(commits, strings.Fields(string(output))...)
	}
	return repo, commits
}

func judge(t *testing.T, repo string, commands ...string) string {
	return fmt.Sprint(Oracle{Repo: repo, Path: os.Getenv("PATH"), Commands: commands}.Check(t.Context(), "base..HEAD"))
}

func TestARedCommitBetweenGreenOnesIsNamed(t *testing.T) {
	repo, commits := history(t, "touch a", "echo bad > value", "echo good > value")
	got := judge(t, repo, "cp value built", "grep -q good built\necho a later line passes")
	if !strings.Contains(got, commits[1]+" is red") || strings.Count(got, " is red") != 1 {
		t.Errorf("the commits are %s, and the verdict is: %s", commits, got)
	}
}

func TestNothingOfTheUserReachesAGate(t *testing.T) {
	repo, _ := history(t, "touch ignored")
	t.Setenv("HOME", repo)
	t.Setenv("PYTHONPATH", repo)
	if err := os.WriteFile(filepath.Join(repo, "untracked"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, gate := range []string{"cat ignored", "cat untracked", "cat ~/value", `cat "$PYTHONPATH/value"`} {
		if got := judge(t, repo, gate); !strings.Contains(got, "is red in a fresh clone: "+gate) {
			t.Errorf("%s: %s", gate, got)
		}
	}
}

func TestNoCommitSeesWhatTheGatesOfAnotherLeft(t *testing.T) {
	repo, _ := history(t, "touch a", "touch b")
	if got := judge(t, repo, `mkdir ignored ~/left "$TMPDIR/left"`); got != "<nil>" {
		t.Error(got)
	}
}

func TestACheckOfNothingFails(t *testing.T) {
	repo, _ := history(t)
	if got := judge(t, repo, "true"); !strings.Contains(got, "no commit") {
		t.Errorf("without a commit: %s", got)
	}
	if got := judge(t, repo); !strings.Contains(got, "no gate") {
		t.Errorf("without a gate: %s", got)
	}
}

func TestOnlyTheStandardLibraryIsImported(t *testing.T) {
	p, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range p.Imports {
		if strings.Contains(path, ".") {
			t.Errorf("the oracle imports %s", path)
		}
	}
}
