package workspace_test

import (
	"testing"

	"github.com/symphony/symphony/internal/git/gittest"
	"github.com/symphony/symphony/internal/workspace"
)

func TestUnsavedWorkFollowsItsRepositoryAndNoOther(t *testing.T) {
	t.Parallel()
	user, ctx := gittest.New(t), t.Context()
	c := user.Commit("echo secret >>.git/info/exclude")
	abandoned := newFixture(t, user).abandon("echo precious >work; touch secret")

	user.Sh("cp -R . ../copy")
	duplicate := newFixture(t, user.In("../copy"))
	check(duplicate.pool.Salvage(ctx, ref))
	equal(t, must(duplicate.pool.Clean(ctx)), workspace.Cleaned{})

	user.Sh(`here=$PWD; cd ..; mv "$here" moved; git clone -q moved "$here"`)
	newcomer := newFixture(t, user)
	newcomer.hold(c).Release()
	equal(t, must(newcomer.pool.Clean(ctx)).Kept[0].Dir, abandoned.Workspace.Dir)

	moved := newFixture(t, user.In("../moved"))
	check(moved.pool.Salvage(ctx, ref))
	moved.user.Want("git ls-tree --name-only "+ref, "work")
	equal(t, must(moved.pool.Clean(ctx)), workspace.Cleaned{Removed: 1})
}
