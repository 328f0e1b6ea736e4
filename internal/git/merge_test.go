package git_test

import (
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git/gittest"
)

func TestApplyBringsOnlyItsOwnChange(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"sha1", "sha256"} {
		f, ctx := gittest.New(t, "--object-format="+format), t.Context()
		base := f.Commit("seq 9 >list")
		rejected := f.Commit("touch rejected")
		edit := change.Change{Before: rejected, After: f.Commit("seq 10 >list; touch mine")}
		onto := f.Commit("git checkout -q " + string(base) + "; rm list; seq 0 9 >renamed")
		repo, before := f.Open(), f.UserState()

		merged := must(repo.Apply(ctx, onto, edit))
		equal(t, merged.Conflicts, nil)
		equal(t, must(repo.Parent(ctx, merged.Commit)), onto)
		equal(t, must(repo.Files(ctx, merged.Commit)), []string{"mine", "renamed"})
		f.Want("git show "+string(merged.Commit)+":renamed | xargs", "0 1 2 3 4 5 6 7 8 9 10")

		reverted := must(repo.Apply(ctx, merged.Commit, change.Change{Before: edit.After, After: edit.Before}))
		equal(t, must(repo.Changed(ctx, change.Change{Before: onto, After: reverted.Commit})), nil)

		direct := must(repo.Apply(ctx, rejected, edit))
		equal(t, must(repo.Changed(ctx, change.Change{Before: edit.After, After: direct.Commit})), nil)
		equal(t, f.UserState(), before)

		_, err := repo.Apply(ctx, "abc123", edit)
		wantError(t, err, "abc123")
	}
}

func TestConflicts(t *testing.T) {
	t.Parallel()
	f, ctx := gittest.New(t), t.Context()
	base := f.Commit(`echo base >café.txt; printf '\0base' >binary; echo doomed >deleted; ln -s base link; seq 9 >clean`)
	edit := change.Change{Before: base, After: f.Commit(
		`echo mine >café.txt; printf '\0mine' >binary; echo more >>deleted; ln -sf mine link; echo mine >both; seq 10 >clean`)}
	onto := f.Commit("git checkout -q " + string(base) +
		`; echo theirs >café.txt; printf '\0theirs' >binary; rm deleted; ln -sf theirs link; echo theirs >both; seq 0 9 >clean`)
	f.Sh("git config merge.conflictStyle diff3")
	repo := f.Open()

	merged := must(repo.Apply(ctx, onto, edit))
	marked := map[string]bool{}
	for _, c := range merged.Conflicts {
		marked[c.Path] = c.Marked
		if !strings.Contains(c.Message, c.Path) || strings.Contains(c.Message, "-0-g") {
			t.Errorf("the message for %q is %q", c.Path, c.Message)
		}
		if c.Path == "deleted" && !strings.Contains(c.Message, "deleted in the landed code and modified in your change") {
			t.Errorf("the message for the deletion is %q", c.Message)
		}
	}
	equal(t, marked, map[string]bool{"café.txt": true, "both": true, "binary": false, "deleted": false, "link": false})
	f.Want("git show "+string(merged.Commit)+":café.txt | cut -d- -f1", "<<<<<<< landed", "theirs", "=======", "mine", ">>>>>>> yours")
}

func TestConflictsOfNamesAreReported(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{
		{"echo file >x", "mkdir x; echo inside >x/y"},
		{"mv dir/a one", "mv dir/a two"},
		{"mv dir moved", "echo new >dir/c"},
		{"mkdir p q; mv dir/a p; mv dir/b q; rmdir dir", "echo new >dir/c"},
	} {
		f := gittest.New(t)
		base := f.Commit("mkdir dir; seq 10 >dir/a; seq 20 30 >dir/b")
		onto, after := f.Commit(c[0]), f.Commit("git checkout -q "+string(base)+"; "+c[1])
		conflicts := must(f.Open().Apply(t.Context(), onto, change.Change{Before: base, After: after})).Conflicts
		if len(conflicts) == 0 {
			t.Errorf("%q gave no conflict", c)
		}
		for _, conflict := range conflicts {
			if conflict.Marked || !strings.HasPrefix(conflict.Message, "CONFLICT") {
				t.Errorf("%q gave %+v", c, conflict)
			}
		}
	}
}

func TestRestore(t *testing.T) {
	t.Parallel()
	f, ctx := gittest.New(t), t.Context()
	from := f.Commit("mkdir gen; echo old | tee lock lock2 gen/a gone; chmod +x gone")
	parent := f.Commit("")
	c := f.Commit("echo new | tee lock lock2 gen/a gen/b 'a*' ab; rm gone")
	repo, before := f.Open(), f.UserState()

	restored := must(repo.Restore(ctx, c, from, []string{"lock", "gen/", "gone", "a*", "nowhere"}))
	equal(t, must(repo.Changed(ctx, change.Change{Before: from, After: restored})), []string{"ab", "lock2"})
	equal(t, must(repo.Parent(ctx, restored)), parent)
	equal(t, must(repo.Restore(ctx, c, from, nil)), c)
	equal(t, f.UserState(), before)
}

func TestMergeGoesByTheBranchsAttributesAndKeepsDriversOutOfTheCheckout(t *testing.T) {
	f := gittest.New(t)
	base := f.Commit("mkdir dir; echo 0 | tee dir/lock plain >/dev/null; echo 'lock merge=relock' >dir/.gitattributes")
	landed := f.Commit("echo landed | tee dir/lock plain >/dev/null")
	f.Sh("git reset -q --hard HEAD~")
	yours := f.Commit("echo yours | tee dir/lock plain >/dev/null")
	f.Sh(`git config merge.relock.driver 'echo rebuilt | tee %A %P'; git config merge.ours.driver true; echo 'plain merge=ours' >.gitattributes`)
	before := f.UserState()
	merged, err := f.Open().Apply(t.Context(), landed, change.Change{Before: base, After: yours})
	if err != nil || len(merged.Conflicts) != 1 || merged.Conflicts[0].Path != "plain" || f.UserState() != before {
		t.Errorf("got %+v, %v, and the checkout is:\n%s", merged, err, f.UserState())
	}
	f.Want("git show "+string(merged.Commit)+":dir/lock; cat dir/lock", "rebuilt", "yours")
}
