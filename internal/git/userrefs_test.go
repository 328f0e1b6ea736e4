package git_test

import (
	"testing"

	"github.com/symphony/symphony/internal/git/gittest"
)

func TestRefsDigestFollowsTheUsersRefsAndNotSymphonys(t *testing.T) {
	t.Parallel()
	f := gittest.New(t)
	f.Commit("echo 1 >a")
	f.Commit("echo 2 >a")
	repo := f.Open()
	digest := func() string {
		t.Helper()
		text, err := repo.RefsDigest(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for _, step := range []struct {
		script  string
		changes bool
	}{
		{"git branch deep/er/topic", true},
		{"git branch -f deep/er/topic HEAD~", true},
		{"git tag -a -m one v1", true},
		{"git update-ref refs/remotes/origin/main HEAD", true},
		{"git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main", true},
		{"git branch symphony/run", false},
		{"git update-ref refs/remotes/origin/symphony/run HEAD", false},
		{"git update-ref refs/symphony/runs/run/base HEAD", false},
		{"git pack-refs --all", false},
		{"git tag -d v1", true},
	} {
		f.Sh("find .git -exec touch -t 202001010000 {} +") // Only old times let a list be reused.
		before := digest()
		f.Sh(step.script)
		if changed := digest() != before; changed != step.changes {
			t.Errorf("after %s, changed = %v", step.script, changed)
		}
	}
}
