package git_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/git/gittest"
)

func TestFastForward(t *testing.T) {
	for _, c := range []struct {
		name, user string
		// refusal is part of the error. Without one, status is what `git status` shows afterwards, in the checkout of main.
		refusal, status string
	}{
		{name: "a file that was only touched", user: "touch -t 202001010000 edited"},
		{
			name: "unrelated edits", user: "echo 2 >>other; git add other; echo 3 >>other; echo >mine; mkdir build; echo >build/cache",
			status: "MM other\n?? mine\n!! build/cache",
		},
		{name: "a kill after the files had changed", user: "git read-tree -m -u main next"},
		{name: "another branch is checked out", user: "git switch -qc side; echo 2 >>edited", status: " M edited"},
		{name: "another worktree", user: "git switch -q --detach; git worktree add -q ../linked main; echo 2 >>../linked/other", status: " M other"},

		{name: "an unstaged edit", user: "echo 2 >>edited", refusal: `["edited"]`},
		{name: "a staged edit", user: "echo 2 >>removed; git add removed", refusal: `["removed"]`},
		{name: "a deleted file", user: "rm edited", refusal: `["edited"]`},
		{name: "an edit that git was told to overlook", user: "git update-index --assume-unchanged edited; echo 2 >>edited", refusal: "edited"},
		{name: "an untracked file", user: "echo mine >added", refusal: `["added"]`},
		{name: "an ignored file", user: "mkdir build; echo mine >build/kept", refusal: `["build/kept"]`},
		{name: "an ignored file where a folder goes", user: "echo mine >build", refusal: `["build"]`},
		{name: "a folder where a file goes", user: "mkdir -p added/build; echo mine >added/build/x", refusal: `["added/build/x"]`},
		{name: "a staged folder where a file goes", user: "mkdir added; echo mine >added/x; git add added", refusal: `["added/x"]`},
		{name: "an edit in another worktree", user: "git switch -q --detach; git worktree add -q ../linked main; echo 2 >>../linked/edited", refusal: `linked has uncommitted edits`},
		{name: "a merge", user: "git merge -q --no-ff --no-commit next", refusal: "a merge is under way"},
		{name: "a rebase", user: "GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi --root", refusal: "a rebase is under way"},
		{name: "a branch that has moved", user: "git commit -q --allow-empty -m more", refusal: git.ErrMoved.Error()},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := gittest.New(t)
			move := change.Change{Before: f.Commit("echo build >.gitignore; echo 1 | tee edited removed other")}
			move.After = f.Commit("git switch -qc next; echo new | tee edited added; rm removed; mkdir build; echo new >build/kept; git add -f build")
			f.Sh("git switch -q main; " + c.user)
			files := "find .. -name .git -prune -o -type f -exec cksum {} + | sort; git ls-files --stage; git for-each-ref refs/heads"
			before := f.Sh(files)

			err := f.Open().FastForward(t.Context(), git.LocalBranch("main"), move)
			if c.refusal != "" {
				if err == nil || !strings.Contains(err.Error(), c.refusal) {
					t.Errorf("got %v, want a refusal with %s", err, c.refusal)
				}
				f.Want(files, before)
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			f.Want("git rev-parse main", string(move.After))
			f.Want("if [ -d ../linked ]; then cd ../linked; fi; git status --porcelain --ignored -uall", c.status)
		})
	}
}

func TestFastForwardPutsTheFilesBackIfTheBranchMovesMeanwhile(t *testing.T) {
	f := gittest.New(t)
	move := change.Change{Before: f.Commit("echo 'added filter=late' >.gitattributes")}
	move.After = f.Commit("git switch -qc next; echo new >added")
	late := f.Commit("git switch -qc late main; echo late >late")
	f.Sh("git switch -q main; git config filter.late.smudge 'git update-ref refs/heads/main late; cat'")

	if err := f.Open().FastForward(t.Context(), git.LocalBranch("main"), move); !errors.Is(err, git.ErrMoved) {
		t.Errorf("got %v, want ErrMoved", err)
	}
	f.Want("git rev-parse main; git status --porcelain; ls", string(late), "late")
}

func TestBranchOf(t *testing.T) {
	f := gittest.New(t)
	commit := f.Commit("")
	f.Sh("git tag v1; git tag both; git branch both; git update-ref refs/remotes/origin/main HEAD; git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main")
	repo := f.Open()
	for rev, want := range map[string]git.Branch{
		"HEAD": "refs/heads/main", "main": "refs/heads/main", "heads/both": "refs/heads/both", "origin": "refs/remotes/origin/main",
		"v1": "", "both": "", "main~0": "", string(commit): "", "gone": "",
	} {
		if got, err := repo.BranchOf(t.Context(), rev); got != want || err != nil {
			t.Errorf("%s is the branch %q (%v), want %q", rev, got, err, want)
		}
	}
}
