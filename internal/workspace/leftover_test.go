package workspace_test

import (
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git/gittest"
)

func TestLeftoversAreKeptAndCanBeRestored(t *testing.T) {
	t.Parallel()
	user, ctx := gittest.New(t), t.Context()
	user.Commit("echo 1 >a; printf 'build\n.env\n' >.gitignore")
	user.Sh("git checkout -qb theirs; touch theirs; git add .; git commit -qm theirs; git tag -am v1 v1; git checkout -q main")
	c := user.Commit("touch b")
	f := newFixture(t, user)
	const commit = `c() { echo $1 >$1; git add $1; git commit -qm $1; }; `
	for script, want := range map[string]string{
		"git checkout -qb x/y; c p; git branch early; c q; git checkout -q work":                             "-heads/x/y p q",
		"git checkout -qb x; c p; git checkout -q work; git gc -q":                                           "-heads/x p",
		"c p; git checkout -q main":                                                                          "-heads/work p",
		"git checkout -q main; c p; git checkout -q work":                                                    "-heads/main p",
		"c p; git tag -am t t; git reset -q --hard HEAD~":                                                    "-tags/t p",
		"git checkout -q --detach; c p; git checkout -q work":                                                "-detached p",
		`git worktree add -q --detach "$TMPDIR/w"; cd "$TMPDIR/w"; c p`:                                      "-detached p",
		`git worktree add -q "$TMPDIR/w"; cd "$TMPDIR/w"; c p`:                                               "-heads/w p",
		"git checkout -q --orphan x; git rm -qrf .; c p; git checkout -q work":                               "-heads/x p",
		"echo 2 >a; git stash -q; touch p; git stash -qu; git gc -q":                                         "-stash p, -stash-1 a",
		"git checkout -qb x; c p; git checkout -qb y; c q; git checkout -q work; git branch -qD y":           "-heads/x p",
		"touch .env; git stash -qa":                                                                          "-stash private .env",
		"mkdir build; echo text >build/p.md; touch .env":                                                     "-ignored private build/p.md",
		"git checkout -qb x; c p; echo more >>p":                                                             "",
		"git checkout -qb x; c p; git checkout -q work; git merge -q x; echo more >p":                        "",
		"git checkout -qb x; c p; git checkout -q work; git checkout -q x -- p":                              "",
		"git checkout -qb x; c p; git checkout -q work; git merge --squash x; git commit -qm x; echo 2 >p":   "",
		"git branch mine theirs; git checkout -q v1; git checkout -q work; git pack-refs --all":              "",
		"echo 2 >a; touch p; git stash -qu; git stash apply -q":                                              "",
		"echo junk >.git/refs/heads/x; printf %040d 1 | tee .git/refs/heads/y .git/refs/stash >.git/HEAD; :": "",
	} {
		t.Log(script)
		h := f.hold(c)
		check(h.Track(ref, c))
		h.Sh(commit + script)
		saved := change.Change{Before: c, After: must(h.Save(ctx))}
		h.Release()
		user.Sh("git gc -q --prune=now; git fsck --no-dangling")

		leftovers, _, err := f.pool.Leftovers(ctx, ref, saved, nil)
		check(err)
		var got []string
		for _, l := range leftovers {
			name := strings.TrimPrefix(l.Ref, ref)
			if strings.HasPrefix(name, "-detached/") {
				name = "-detached"
			}
			if l.Commit == "" {
				name += " private"
			}
			got = append(got, name+" "+strings.Join(l.Files, " "))

			next := f.hold(c)
			next.Sh("touch uncommitted; " + l.Restore + "; ls " + strings.Join(l.Files, " "))
			next.Release()
		}
		equal(t, strings.Join(got, ", "), want)
		user.Sh("git for-each-ref --format='delete %(refname)' refs/symphony/run | git update-ref --stdin")
	}
}

func TestSwitchingToAnOlderBranchUndoesNothing(t *testing.T) {
	t.Parallel()
	user := gittest.New(t)
	user.Commit("echo 1 >a")
	user.Sh("git checkout -qb symphony/run")
	c := user.Commit("echo 1 >landed")
	f := newFixture(t, user)
	for script, want := range map[string][]string{
		"git checkout -q main; echo 2 >a":                                 {"M a"},
		"git checkout -qb x main; echo 2 >a; git commit -qam x":           {"M a"},
		"git reset -q --hard main; echo 2 >a":                             {"M a"},
		"git checkout -q main; git checkout -q -; rm landed":              {"D landed"},
		"git reset -q --hard HEAD~":                                       {"D landed"},
		"git checkout -qb x; echo 2 >landed; git commit -qa --amend -m x": {"M landed"},
	} {
		t.Log(script)
		h := f.hold(c)
		h.Sh(script)
		h.wantChange(want...)
		h.Release()
	}
}
