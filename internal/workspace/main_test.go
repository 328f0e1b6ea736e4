package workspace_test

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/git/gittest"
	"github.com/symphony/symphony/internal/workspace"
)

const ref = "refs/symphony/run/task/1"

func TestMain(m *testing.M) {
	if home := os.Getenv(holderVariable); home != "" {
		holdUntilKilled(home)
	}
	goleak.VerifyTestMain(m)
}

// must panics, which fails the test at the line of the call.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

// fixture is a pool over a user's repository.
type fixture struct {
	t    testing.TB
	user gittest.Folder
	repo *git.Repo
	home string
	pool *workspace.Pool
}

func newFixture(t testing.TB, user gittest.Folder) fixture {
	f := fixture{t: t, user: user, repo: user.Open(), home: user.In("../state é").Dir}
	f.pool = must(workspace.NewPool(f.repo, f.home))
	return f
}

// held is a workspace, and a shell in it that plays the agent.
type held struct {
	*workspace.Workspace
	gittest.Folder
	f    fixture
	base change.Commit
}

// hold acquires a workspace and checks c out.
func (f fixture) hold(c change.Commit) held {
	w := must(f.pool.Acquire(f.t.Context(), workspace.ForAgents))
	f.t.Cleanup(w.Release)
	check(w.Checkout(f.t.Context(), c, c))
	shell := f.user.In(w.Dir)
	shell.Env = w.Place(shell.Env).Env
	return held{w, shell, f, c}
}

// wantChange takes a snapshot, which must differ from the base by these lines of
// `git diff --name-status`.
func (h held) wantChange(lines ...string) change.Commit {
	h.f.t.Helper()
	c := must(h.Snapshot(h.f.t.Context(), h.base))
	h.f.user.Want("git diff --name-status --no-renames "+string(h.base)+" "+string(c)+" | tr '\t' ' '", lines...)
	return c
}

// wantFiles compares all that is in the workspace, apart from its own .git.
func (h held) wantFiles(paths ...string) {
	h.f.t.Helper()
	h.Want("find . -path ./.git -prune -o ! -name . -print | cut -c3- | sort", paths...)
}
