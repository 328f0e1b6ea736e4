package git_test

import (
	"errors"
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/git/gittest"
)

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

func equal[T any](t *testing.T, got, want T) {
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

func TestOpenNamesTheFix(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, script, dir, env, want string }{
		{"not a repository", "", ".", "", "git init"},
		{"bare", "git init -q --bare", ".", "", "bare repository"},
		{"inside .git", "git init -q", ".git", "", "inside a git directory"},
		{"another owner", "git init -q", ".", "GIT_TEST_ASSUME_DIFFERENT_OWNER=1", "run `git config --global --add safe.directory"},
		{"no git", "", ".", "PATH=HERE", "install git 2.39"},
		{"old git", `printf '#!/bin/sh\necho git version 2.9.5' >git; chmod +x git`, ".", "PATH=HERE", `"git version 2.9.5" is too old`},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := gittest.Empty(t)
			f.Sh(c.script)
			if c.env != "" {
				f.Env = append(f.Env, strings.ReplaceAll(c.env, "HERE", f.Dir))
			}
			_, err := git.Open(t.Context(), f.In(c.dir).Dir, f.Env)
			wantError(t, err, c.want)
		})
	}
}

func TestOpenFromAnyFolder(t *testing.T) {
	t.Parallel()
	f, other := gittest.New(t), gittest.New(t)
	f.Commit("mkdir -p a/b; touch a/b/c")
	f.Sh("git worktree add -q -b side ../linked")
	linked := f.In("../linked")
	side := linked.Commit("touch d")

	below := linked.In("a/b")
	below.Env = append(below.Env, "GIT_DIR="+other.Dir+"/.git", "GIT_WORK_TREE="+other.Dir, "GIT_INDEX_FILE=/nowhere")
	repo := below.Open()
	equal(t, repo.Root, linked.Dir)
	equal(t, repo.Dir, f.Dir+"/.git")
	equal(t, must(repo.Resolve(t.Context(), "HEAD")), side)
	equal(t, repo.Describe(t.Context(), "HEAD"), "side")
	equal(t, must(repo.Dirty(t.Context(), "")), false)
	equal(t, f.In("a").Open().Root, f.Dir)
}

func TestResolve(t *testing.T) {
	t.Parallel()
	f, ctx := gittest.New(t), t.Context()
	repo := f.Open()
	_, err := repo.Resolve(ctx, "HEAD")
	wantError(t, err, "no commits yet")

	first := f.Commit("touch a")
	f.Sh("git tag -a -m release v1")
	second := f.Commit("touch b")
	for rev, want := range map[string]change.Commit{"HEAD": second, "v1": first, "main~": first, ":/change": second, first.Short(): first} {
		equal(t, must(repo.Resolve(ctx, rev)), want)
	}
	for _, rev := range []string{"nope", "", "--help", "--all", "v1..main", "^main", "main:a", "修复"} {
		_, err := repo.Resolve(ctx, rev)
		wantError(t, err, "no commit is called")
	}

	equal(t, must(repo.Parent(ctx, second)), first)
	equal(t, must(repo.Parent(ctx, first)), "")
	equal(t, must(repo.IsAncestor(ctx, first, second)), true)
	equal(t, must(repo.IsAncestor(ctx, second, first)), false)
	_, err = repo.IsAncestor(ctx, "abc123", first)
	wantError(t, err, "abc123")

	f.Sh("git checkout -q --detach; git remote add upstream ../elsewhere")
	equal(t, repo.Describe(ctx, "HEAD"), "detached HEAD")
	equal(t, repo.Describe(ctx, "v1"), "v1")
	equal(t, must(repo.Remotes(ctx)), []string{"upstream"})
}

func TestDirtyLeavesTheIndexAlone(t *testing.T) {
	t.Parallel()
	f := gittest.New(t)
	f.Commit("echo 1 >a")
	f.Sh("touch -t 200101010000 a; git config status.showUntrackedFiles no")
	repo, before := f.Open(), f.UserState()
	equal(t, must(repo.Dirty(t.Context(), "")), false)
	equal(t, f.UserState(), before)
	for _, script := range []string{"touch b", "git add b", "git rm -qf b; echo 2 >a"} {
		f.Sh(script)
		equal(t, must(repo.Dirty(t.Context(), "")), true)
	}
}

func TestReadFile(t *testing.T) {
	t.Parallel()
	f, ctx := gittest.New(t), t.Context()
	files := map[string]string{"café.txt": "blob 1\n\x00", "dir/-n": "", "two\nlines": "x\n", ":(top)*": "y"}
	for name, content := range files {
		f.Write(name, content)
	}
	c, repo := f.Commit(""), f.Open()
	equal(t, must(repo.Files(ctx, c)), []string{":(top)*", "café.txt", "dir/-n", "two\nlines"})
	for name, content := range files {
		equal(t, string(must(repo.ReadFile(ctx, c, name))), content)
	}
	for _, name := range []string{"nope", "dir", "", "../x", "/etc/passwd", "café.txt/x"} {
		if _, err := repo.ReadFile(ctx, c, name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("reading %q gave %v", name, err)
		}
	}
	_, err := repo.ReadFile(ctx, change.Commit(strings.Repeat("1", 40)), "café.txt")
	wantError(t, err, "has no commit")
}

func TestHooksAreFoundWhereverTheyAreSet(t *testing.T) {
	f := gittest.New(t)
	f.Sh(`mkdir ~/hooks; touch ~/hooks/pre-commit; chmod +x ~/hooks/pre-commit; git config --global core.hooksPath '~/hooks'
		git config hook.lint.event commit-msg; git config hook.lint.command false`)
	if got := f.Open().CommitHooks(); !slices.Equal(got, []string{"pre-commit", "commit-msg"}) {
		t.Errorf("got %v", got)
	}
}
