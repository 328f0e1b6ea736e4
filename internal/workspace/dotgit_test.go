package workspace_test

import (
	"testing"

	"github.com/symphony/symphony/internal/git/gittest"
)

func TestAWorkspaceHasCopiesOfTheUsersRefs(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t)
	first := origin.Commit("touch a")
	origin.Sh("git tag -am v1 v1; git branch symphony/old; git clone -q . ../clone")
	user := origin.In("../clone")
	c := user.Commit("touch b")
	user.Sh(`git branch work/x; git branch work-2; git branch symphony/run; git update-ref refs/symphony/runs/run/base HEAD
		git remote set-url origin https://ada:hunter2@example.invalid/x.git`)
	before := user.UserState()
	h := newFixture(t, user).hold(c)

	const list = "git for-each-ref --format='%(refname) %(objectname) %(symref)'"
	h.Want(list+" | grep -v heads/work-3", user.Sh(list+" refs/heads refs/remotes refs/tags"))
	h.Want("git branch --show-current; git merge-base origin/HEAD main; git describe --abbrev=0; git diff --name-only origin/main...HEAD",
		"work-3", string(first), "v1", "b")
	h.Want("git fsck --no-dangling; git remote; grep -rl hunter2 .git || :")
	h.Sh("git branch -D main; git tag -d v1; git update-ref -d refs/remotes/origin/main")
	equal(t, user.UserState(), before)
}

func TestRefsResolveInSubmodulesAndInIncompleteClones(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t)
	origin.Sh("git init -q -b main ../lib; git -C ../lib commit -q --allow-empty -m lib; git -C ../lib tag -am v2 v2; git config uploadpack.allowFilter true")
	origin.Commit("echo 1 >a; git submodule add -q ../lib lib")
	origin.Sh("git branch topic")
	origin.Commit("echo 2 >a")
	for name, options := range map[string]string{"partial": "--filter=blob:none", "shallow": "--depth=1 --no-single-branch"} {
		origin.Sh(`git clone -q --recurse-submodules -b topic ` + options + ` "file://$PWD" ../` + name)
		user := origin.In("../" + name)
		h := newFixture(t, user).hold(user.Commit("echo 3 >a"))
		h.Want("git diff origin/HEAD HEAD | tail -2; git -C lib describe origin/main", "-2", "+3", "v2")
	}
}
