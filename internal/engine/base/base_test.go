package base_test

import (
	"cmp"
	"context"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/engine/base"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/git/gittest"
	"github.com/symphony/symphony/internal/run"
)

// In each case the run starts from the tag base, and lands the tags one and two. The remote has the tag first, which
// is the parent of base. `add NAME` commits a file, and `others COMMAND` changes the remote's main from another clone.
func TestCompare(t *testing.T) {
	const tracking = "refs/remotes/origin/main"
	for _, c := range []struct {
		name, user  string
		branch      git.Branch
		startedFrom string
		shared      bool
		// from and to name the commits of Theirs.
		from, to, problem string
		hasWork           bool
	}{
		{name: "not moved"},
		{name: "moved", user: "add x", from: "base", to: "main"},
		{name: "renamed", user: "add x; git branch -m main master; git branch -m master trunk", from: "base", to: "trunk"},
		{name: "deleted", user: "git switch -q --detach; git branch -qD main", problem: "main no longer exists"},
		{name: "amended", user: "git commit -q --amend -m other", problem: "main was rewritten"},
		{name: "reset", user: "git reset -q --hard tags/first", problem: "main was rewritten"},
		{name: "replaced", user: "git switch -q --orphan new; add x; git branch -M main", problem: "main was rewritten"},
		{name: "only newer commits were rewritten", user: "add x; git commit -q --amend -m other", from: "base", to: "main"},
		{
			name: "a person has merged the rewritten branch into the run's", from: "main~", to: "main",
			user: "git commit -q --amend -m other; git switch -q symphony/r; git merge -q --no-edit main; git switch -q main; add x",
		},
		{name: "has merged the run", user: "git merge -q two", hasWork: true},
		{name: "has merged the run and moved on", user: "git merge -q two; add x", from: "two", to: "main", hasWork: true},
		{name: "has squashed the run", user: "add x; git merge -q --squash two; git commit -qm squash", from: "two", to: "main", hasWork: true},
		{name: "has squashed the run's earlier work", user: "git merge -q --squash one; git commit -qm squash", from: "one", to: "main"},
		{name: "changes the run's file in another way", user: "add work", from: "base", to: "main"},

		{name: "remote, moved", branch: tracking, startedFrom: "origin/main", user: "git push -q origin main; others add x", from: "base", to: "origin/main"},
		{name: "remote, rewritten", branch: tracking, startedFrom: "origin/main", user: "others add x", problem: "origin/main was rewritten"},
		{name: "remote, deleted", branch: "refs/remotes/origin/gone", problem: "origin has no branch gone"},
		{name: "remote, unreachable", branch: tracking, user: "rm -rf ../remote", problem: "origin/main cannot be fetched"},
		{name: "pull request, with unpushed commits", branch: tracking, user: "add x"},
		{name: "pull request, moved", branch: tracking, user: "add x; others add y", from: "first", to: "origin/main"},
		{name: "pull request, rewritten", branch: tracking, user: "git push -q origin main; others git reset -q --hard HEAD~", problem: "origin/main was rewritten"},
		{name: "shared, where the run began", shared: true, user: "git update-ref refs/symphony/runs/r/began-here base; add x", from: "base", to: "main"},
		{name: "shared, on another machine", shared: true, user: "git reset -q --hard tags/first; add x; others add y", from: "first", to: "origin/main"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := gittest.New(t)
			f.Sh(`add() { echo $1 >$1; git add $1; git commit -qm $1; }
				others() { git clone -q ../remote ../other; (cd ../other; "$@"; git push -qf); }
				add first; git tag first; git init -q --bare -b main ../remote; git remote add origin ../remote; git push -q origin main
				add base; git tag base; git switch -qc symphony/r
				for tag in one two; do echo $tag >work; git add work; git commit -qm $tag; git tag $tag; done
				git switch -q main; ` + c.user)
			commit := func(rev string) change.Commit { return change.Commit(f.Sh("git rev-parse " + rev)) }
			r := base.Run{ID: "r", Branch: cmp.Or(c.branch, "refs/heads/main"), StartedFrom: cmp.Or(c.startedFrom, "main"), Base: commit("tags/base"), Head: commit("symphony/r")}
			for _, tag := range []string{"one", "two"} {
				r.Landings = append(r.Landings, run.Landing{Change: change.Change{After: commit(tag)}, Files: []string{"work"}})
			}
			repo := f.Open()
			comparer := base.Comparer{Repo: repo, Remote: func(ctx context.Context, name string) (*git.Remote, error) { return repo.Remote(ctx, name, nil) }}
			if c.shared {
				comparer.SharedRemote = "origin"
			}

			got, err := comparer.Compare(t.Context(), r)
			var theirs change.Change
			if c.from != "" {
				theirs = change.Change{Before: commit(c.from), After: commit(c.to)}
			}
			if err != nil || got.Theirs != theirs || got.HasWork != c.hasWork || !strings.Contains(got.Problem, c.problem) || c.problem == "" && got.Problem != "" {
				t.Errorf("got %+v and the error %v\nwant Theirs %v, HasWork %t and the problem %q", got, err, theirs, c.hasWork, c.problem)
			}
		})
	}
}
