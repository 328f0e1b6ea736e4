package git_test

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/git/gittest"
)

const branch = "refs/heads/symphony/x"

func TestRefs(t *testing.T) {
	t.Parallel()
	f, ctx := gittest.New(t), t.Context()
	c, repo := f.Commit(""), f.Open()
	for _, name := range []string{"refs/symphony/a/1", "refs/symphony/ab/修复"} {
		check(repo.SetRef(ctx, name, c))
	}
	equal(t, must(repo.Ref(ctx, "refs/symphony/a/1")), c)
	equal(t, must(repo.Ref(ctx, "refs/symphony/a")), "")
	equal(t, must(repo.Refs(ctx, "refs/symphony/a/")), map[string]change.Commit{"refs/symphony/a/1": c})
	equal(t, len(must(repo.Refs(ctx, "refs/symphony/a"))), 2)

	wantError(t, repo.SetRef(ctx, "HEAD", c), "begins with refs/")
	wantError(t, repo.SetRef(ctx, "refs/symphony/a..b", c), "a..b")
	wantError(t, repo.SetRef(ctx, "refs/symphony/a/1", ""), "no commit")

	check(repo.DeleteRefs(ctx, "refs/symphony/a/1", "refs/symphony/a/1", "refs/symphony/absent"))
	f.Want("git for-each-ref --format='%(refname)' refs/symphony", "refs/symphony/ab/修复")
}

func TestOneOfManyMovesWins(t *testing.T) {
	t.Parallel()
	f, ctx := gittest.New(t), t.Context()
	base, repo := f.Commit(""), f.Open()
	check(repo.MoveRef(ctx, branch, "", base))
	equal(t, errors.Is(repo.MoveRef(ctx, branch, "", base), git.ErrMoved), true)

	var wins atomic.Int32
	var group sync.WaitGroup
	for i := range 6 {
		to := must(repo.Commit(ctx, base, base, fmt.Sprint(i)))
		group.Go(func() {
			if err := repo.MoveRef(ctx, branch, base, to); err == nil {
				wins.Add(1)
				equal(t, must(repo.Ref(ctx, branch)), to)
			} else if !errors.Is(err, git.ErrMoved) {
				t.Error(err)
			}
		})
	}
	group.Wait()
	equal(t, wins.Load(), 1)
}

func TestOnlyAStaleLockIsBroken(t *testing.T) {
	t.Parallel()
	f, ctx := gittest.New(t), t.Context()
	a, b, repo := f.Commit("touch a"), f.Commit("touch b"), f.Open()
	check(repo.MoveRef(ctx, branch, "", a))
	f.Sh("touch -t 200101010000 .git/" + branch + ".lock")
	check(repo.MoveRef(ctx, branch, a, b))
	equal(t, must(repo.Ref(ctx, branch)), b)

	// Another git holds the lock for longer than a single try waits.
	f.Write(".git/"+branch+".lock", string(a)+"\n")
	moved := make(chan error)
	go func() { moved <- repo.MoveRef(ctx, branch, b, b) }()
	f.Sh("sleep 0.3; mv .git/" + branch + ".lock .git/" + branch)
	equal(t, errors.Is(<-moved, git.ErrMoved), true)
}

func TestABranchInTheWay(t *testing.T) {
	t.Parallel()
	f := gittest.New(t)
	c := f.Commit("")
	for _, script := range []string{"git branch symphony", "git pack-refs --all"} {
		f.Sh(script)
		wantError(t, f.Open().MoveRef(t.Context(), branch, "", c), "git branch -m symphony NEW-NAME")
	}
}

func TestCheckedOut(t *testing.T) {
	t.Parallel()
	f := gittest.New(t)
	f.Commit("touch a")
	repo, linked := f.Open(), f.In("../linked")
	for _, step := range []struct {
		in           gittest.Folder
		script, want string
	}{
		{f, "git branch symphony/x; git checkout -q -b symphony/xy", ""},
		{f, "git checkout -q symphony/x", f.Dir},
		{f, "git rebase -q --root --exec false || true", f.Dir},
		{f, "git rebase --abort; git checkout -q --detach", ""},
		{f, "git worktree add -q ../linked symphony/x", linked.Dir},
		{linked, "git rebase -q --root --exec false || true", linked.Dir},
		{f, "rm -rf ../linked", ""},
	} {
		step.in.Sh(step.script)
		if got := must(repo.CheckedOut(t.Context(), "symphony/x")); got != step.want {
			t.Errorf("after %q: got %q, want %q", step.script, got, step.want)
		}
	}
}
