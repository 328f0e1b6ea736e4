package workspace_test

import (
	"testing"

	"github.com/symphony/symphony/internal/git/gittest"
	"github.com/symphony/symphony/internal/workspace"
)

func TestEarlierWorkShowsAsUncommitted(t *testing.T) {
	t.Parallel()
	user := gittest.New(t)
	head := user.Commit("echo 1 >café.txt; touch old")
	files := user.Commit("echo 2 >café.txt; rm old; echo run >tool; chmod +x tool; ln -s café.txt link")
	user.Sh("git config --global commit.gpgsign true; git config --global --unset user.name")
	h := newFixture(t, user).hold(head)
	check(h.Checkout(t.Context(), head, files))
	h.Want("git status --porcelain", " M café.txt", " D old", "?? link", "?? tool")
	h.Want("test -x tool; readlink link; git log --format=%H; git remote", "café.txt", string(head))
	h.Want("git stash -qu; cat café.txt; git stash pop -q; git add -A; git commit -qm work; git diff "+string(files), "1")
	equal(t, must(h.Modified(t.Context())), nil)
}

func TestNothingOfTheLastHolderRemains(t *testing.T) {
	t.Parallel()
	user := gittest.New(t)
	c := user.Commit(`mkdir dir away ro; echo 1 | tee a b c d dir/e away/f ro/g; printf 'ignored\nnode_modules\ntarget\n' >.gitignore`)
	f, before := newFixture(t, user), user.UserState()
	h := f.hold(c)
	h.Sh(`echo 2 >a; git stash -q; git branch mine; git config alias.mine log; mkdir .git/hooks; touch .git/hooks/pre-commit
		echo 3 >a; chmod +x b; chmod 444 c; rm d; mkdir -p d/e empty locked/deep node_modules/x target
		touch ignored stray locked/deep/file node_modules/x/y target/ok ro/stray "$TMPDIR/left"; mkfifo pipe
		git init -q nested; git init -q dir; echo '* text eol=crlf' >.gitattributes
		rm -r away; ln -s "$HOME/my répo 项目/away" away; chmod 0 locked/deep; chmod 500 locked ro`)
	h.Release()

	next := f.hold(c)
	equal(t, next.Workspace.Dir, h.Workspace.Dir)
	next.wantFiles(".gitignore", "a", "away", "away/f", "b", "c", "d", "dir", "dir/e", "ro", "ro/g")
	next.Want(`cat a d; test ! -x b; test ! -L away; find c ro ! -perm -200; ls "$TMPDIR"`, "1", "1")
	next.Want("git status --porcelain; git stash list; git branch; git config alias.mine || test ! -e .git/hooks/pre-commit", "  main", "* work")
	next.wantChange()
	equal(t, user.UserState(), before)
}

func TestOnlyIgnoredCachesAreKept(t *testing.T) {
	t.Parallel()
	user := gittest.New(t)
	ignoring := user.Commit(`touch Cargo.toml; printf 'target\n.turbo\n' >.gitignore`)
	plain := user.Commit("echo .turbo >.gitignore")
	h := newFixture(t, user).hold(ignoring)
	h.Sh("mkdir target .turbo .gradle; touch target/lib .turbo/hit .gradle/visible")
	check(h.Checkout(t.Context(), ignoring, ignoring))
	h.wantFiles(".gitignore", ".turbo", ".turbo/hit", "Cargo.toml", "target", "target/lib")
	h.Sh("rm .gitignore")
	h.wantChange("D .gitignore")

	check(h.Checkout(t.Context(), plain, plain))
	h.wantFiles(".gitignore", ".turbo", ".turbo/hit", "Cargo.toml")
}

func TestAWarmCheckoutRewritesOnlyWhatDiffers(t *testing.T) {
	t.Parallel()
	user := gittest.New(t)
	one, two := user.Commit("echo 1 | tee same other"), user.Commit("echo 2 >other")
	crlf := user.Commit("echo 'same text eol=crlf' >.gitattributes")
	h := newFixture(t, user).hold(one)
	h.Sh("touch -r same ../then")
	check(h.Checkout(t.Context(), two, two))
	h.Want("find . -maxdepth 1 -type f -newer ../then", "./other")
	check(h.Checkout(t.Context(), crlf, crlf))
	h.Want("cat same", "1\r")
}

func TestABrokenWorkspaceIsRebuilt(t *testing.T) {
	t.Parallel()
	user := gittest.New(t)
	c := user.Commit("echo 1 >a")
	f, before := newFixture(t, user), user.UserState()
	h := f.hold(c)
	for _, damage := range []string{
		"for index in ../git/*/index; do echo junk >$index; done",
		"for index in ../git/*/index; do touch $index.lock; done",
		"echo junk >../made",
		`cd ..; rm -rf files; ln -s "$HOME/my répo 项目" files`,
		`cd ..; root=$PWD; cd ..; rm -rf "$root"; touch "$root"`,
	} {
		h.Sh(damage)
		h.Release()
		next := f.hold(c)
		equal(t, next.Workspace.Dir, h.Workspace.Dir)
		h = next
		h.Want("cat a; git status --porcelain", "1")
	}
	equal(t, user.UserState(), before)
}

func TestBorrowedCommitsSurvivePruning(t *testing.T) {
	t.Parallel()
	user := gittest.New(t)
	user.Commit("touch a")
	c := user.Commit("echo 1 >b")
	h := newFixture(t, user).hold(c)
	user.Sh("git reset -q --hard HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now")
	h.Want("git show HEAD:b", "1")
}

func TestMisuseIsRefused(t *testing.T) {
	t.Parallel()
	user, ctx := gittest.New(t), t.Context()
	c := user.Commit("touch a")
	w := must(newFixture(t, user).pool.Acquire(ctx, workspace.ForAgents))
	wantError(t, w.Track(ref, c), "nothing is checked out")
	_, err := w.Snapshot(ctx, c)
	wantError(t, err, "nothing is checked out")
	wantError(t, w.Checkout(ctx, c, "abc123"), "abc123")

	check(w.Checkout(ctx, c, c))
	_, err = w.Save(ctx)
	wantError(t, err, "not tracked")
	check(w.Track(ref, c))
	wantError(t, w.Checkout(ctx, c, c), "must be saved first")
	wantError(t, w.Prepare(ctx, setup(user), nil), "before Track")

	w.Release()
	wantError(t, w.Checkout(ctx, c, c), "released")
}
