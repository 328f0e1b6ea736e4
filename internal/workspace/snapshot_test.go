package workspace_test

import (
	"context"
	"testing"

	"github.com/symphony/symphony/internal/git/gittest"
	"github.com/symphony/symphony/internal/proc"
)

func TestSnapshotHoldsAllThatWasWritten(t *testing.T) {
	t.Parallel()
	user := gittest.New(t)
	c := user.Commit(`mkdir dir; echo 1 | tee a b dir/c kept.log; git add kept.log; echo '*.log' >.gitignore
		echo local >>.git/info/exclude; echo global >~/ignore; git config --global core.excludesFile ~/ignore`)
	user.Sh("echo stashed >a; git stash -q; echo staged >a; git add a; echo edited >b; touch untracked")
	f, before := newFixture(t, user), user.UserState()
	for _, step := range []struct {
		script string
		want   []string
	}{
		{"touch a; cp b x; mv x b", nil},
		{"echo 2 >a", []string{"M a"}},
		{"echo 2 >café.txt; git add .; git commit -qm work; rm b; chmod +x a; ln -s a link", []string{"M a", "D b", "A café.txt", "A link"}},
		{"touch ./-n ':(top)x' 'a*' ' '", []string{"A  ", "A -n", "A :(top)x", "A a*"}},
		{"touch new.log local global; mkfifo pipe; echo 2 >kept.log", []string{"M kept.log"}},
		{"git mv kept.log moved.log; touch forced.log gone.log; git add -f forced.log gone.log; rm gone.log", []string{"A forced.log", "D kept.log", "A moved.log"}},
		{"rm -r a dir; mkdir a; touch a/x dir", []string{"D a", "A a/x", "A dir", "D dir/c"}},
		{"mv dir moved; ln -s moved dir", []string{"A dir", "D dir/c", "A moved/c"}},
		{"rm -rf .git; touch x; git status 2>/dev/null && exit 1; :", []string{"A x"}},
		{"touch x y; echo x >>.git/info/exclude; git update-index --assume-unchanged a; echo 2 >a", []string{"M a", "A x", "A y"}},
		{"echo 2 >a; git stash -q; git stash pop -q; git config core.hooksPath x; git push origin :main || :; git gc -q --prune=now", []string{"M a"}},
		{`echo 2 >a; git config core.fsmonitor 'touch "$HOME/ran"'; echo '[broken' >>.git/config`, []string{"M a"}},
		{"git init -q app; touch app/x app/y.log; git init -q empty", []string{"A app/x"}},
		{"git init -q app; cd app; touch x; git add .; git commit -qm x; git init -q deep; touch deep/y", []string{"A app/deep/y", "A app/x"}},
		{"cd dir; git init -q; touch x; git add .; git commit -qm x", []string{"A dir/x"}},
		{"rm a; git init -q a; cd a; touch x; git add .; git commit -qm x", []string{"D a", "A a/x"}},
	} {
		t.Log(step.script)
		h := f.hold(c)
		h.Sh(step.script)
		snapshot := h.wantChange(step.want...)
		equal(t, must(f.repo.Parent(t.Context(), snapshot)), c)
		equal(t, h.SubmoduleChanges(), nil)
		h.Release()
	}
	user.Want("test ! -e ~/ran; git fsck --no-dangling")
	equal(t, user.UserState(), before)
}

func TestASnapshotDoesNotAffectTheNext(t *testing.T) {
	t.Parallel()
	user := gittest.New(t)
	h := newFixture(t, user).hold(user.Commit(""))
	h.Sh("touch built")
	h.wantChange("A built")
	h.Sh("echo built >.gitignore")
	h.wantChange("A .gitignore")
}

func TestSnapshotWhileTheAgentWorks(t *testing.T) {
	t.Parallel()
	user := gittest.New(t)
	h := newFixture(t, user).hold(user.Commit("touch steady busy"))
	h.Sh("echo done >steady")
	ctx, stop := context.WithCancel(t.Context())
	churn := proc.Shell(`while :; do i=$((i+1)); echo $i >new; mv new busy; mkdir d; echo $i >d/$i; rm -r d; sleep 0.05; done`)
	agent := must(proc.Start(ctx, proc.Command{Place: h.Place(user.Env), Args: churn}))
	for range 10 {
		user.Want("git show "+string(must(h.Snapshot(ctx, h.base)))+":steady", "done")
	}
	stop()
	equal(t, must(agent.Wait()).Stopped, true)
}

func TestSaveReadsWhatTheAgentLocked(t *testing.T) {
	t.Parallel()
	user := gittest.New(t)
	c := user.Commit("mkdir dir; echo 1 >dir/a")
	h := newFixture(t, user).hold(c)
	check(h.Track(ref, c))
	h.Sh("mkdir locked; echo 2 | tee locked/b dir/a c; chmod 0 locked/b locked dir c")
	must(h.Save(t.Context()))
	user.Want("git diff --name-status main "+ref, "A\tc", "M\tdir/a", "A\tlocked/b")
}

func TestANameThatGitRefusesIsNotDropped(t *testing.T) {
	t.Parallel()
	user := gittest.New(t)
	h := newFixture(t, user).hold(user.Commit(""))
	h.Sh("touch git~1")
	_, err := h.Snapshot(t.Context(), h.base)
	wantError(t, err, `"git~1"`)
}

func TestModified(t *testing.T) {
	t.Parallel()
	user := gittest.New(t)
	h := newFixture(t, user).hold(user.Commit("echo 1 | tee a b c d"))
	h.Sh("echo 1 >a; touch -t 200101010000 b; touch new")
	equal(t, must(h.Modified(t.Context())), nil)
	h.Sh("echo 2 >a; rm b; chmod +x c; git commit -qam hide")
	equal(t, must(h.Modified(t.Context())), []string{"a", "b", "c"})
}

func TestALiveSnapshotLeavesOutLargeFilesAndASaveDoesNot(t *testing.T) {
	user := gittest.New(t)
	c := user.Commit("touch a")
	h := newFixture(t, user).hold(c)
	h.Sh("echo 2 >a; truncate -s 17M growing.db")
	user.Want("git diff --name-only "+string(c)+" "+string(must(h.LiveSnapshot(t.Context(), c))), "a")
	h.wantChange("M a", "A growing.db")
}
