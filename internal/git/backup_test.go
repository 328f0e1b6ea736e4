package git_test

import (
	"testing"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git/gittest"
)

func TestACommitOutlivesGCUntilARefHoldsIt(t *testing.T) {
	t.Parallel()
	f, ctx := gittest.New(t), t.Context()
	base := f.Commit("mkdir dir; seq 9 >dir/a")
	theirs := f.Commit("sed -i.old s/1/one/ dir/a; rm dir/a.old")
	f.Sh("git checkout -qb other " + string(base))
	ours := f.Commit("sed -i.old s/9/nine/ dir/a; rm dir/a.old")
	repo := f.Open()
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	const gc = "git gc -q --prune=now"

	merged, err := repo.Apply(ctx, theirs, change.Change{Before: base, After: ours})
	ok(err)
	f.Sh(gc + "; ! git cat-file -e " + string(merged.Commit))
	child, err := repo.Commit(ctx, merged.Commit, merged.Commit, "child")
	ok(err)
	// A pin protects the commit only temporarily.
	ok(repo.SetRef(ctx, "refs/symphony/_workspaces/w", child))
	f.Sh("git fsck --no-dangling; git update-ref -d refs/symphony/_workspaces/w; " + gc)
	ok(repo.MoveRef(ctx, "refs/heads/symphony/run", "", child))

	f.Want("rm -r .git/objects/symphony; "+gc+"; git fsck --no-dangling; git show symphony/run:dir/a | grep n; find .git -name '*.keep'", "one", "nine")
}

func TestARunningGCCannotBreakANewRef(t *testing.T) {
	t.Parallel()
	f, ctx := gittest.New(t), t.Context()
	base := f.Commit("touch a")
	repo := f.Open()
	c, err := repo.Commit(ctx, base, base, "new")
	if err != nil {
		t.Fatal(err)
	}
	f.Sh("echo 1 host >.git/gc.pid")
	if err := repo.SetRef(ctx, "refs/symphony/x", c); err != nil {
		t.Fatal(err)
	}
	// That gc had found the commit unreachable, and now deletes it.
	f.Want("rm -f .git/objects/"+string(c[:2]+"/"+c[2:])+"; git fsck --no-dangling; git log -1 --format=%s refs/symphony/x", "new")
}
