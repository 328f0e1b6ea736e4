package git_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/git/gittest"
)

const fussySettings = `
	git config diff.noprefix true; git config diff.external false; git config diff.renames copies
	git config diff.context 9; git config diff.interHunkContext 9; git config diff.suppressBlankEmpty true
	git config diff.orderFile /nowhere; git config diff.ignoreSubmodules all; git config diff.submodule log
	git config color.ui always; git config color.diff always; git config core.quotePath true
	git config diff.shout.textconv 'tr a-z A-Z <'
	printf '* diff=shout\ncafé.txt -diff\n' >.gitattributes; git add .gitattributes
	git config core.attributesFile "$PWD/.gitattributes"`

func TestDiff(t *testing.T) {
	t.Parallel()
	f, ctx := gittest.New(t), t.Context()
	edit := change.Change{
		Before: f.Commit(`printf '1\n2\n\n-- a\n5\n' >café.txt; echo same >old; echo text >link; touch tool`),
		After: f.Commit(`printf '1\r\n2\n\n++ b\ndiff --git a b\n5' >café.txt; mv old 'new "name"'; ln -sf there link; chmod +x tool
			printf '\0' >binary; touch empty; git init -q sub; git -C sub commit -q --allow-empty -m sub`),
	}
	want := []git.FileDiff{
		{Path: "binary", Status: git.Added, Binary: true},
		{
			Path: "café.txt", Status: git.Modified,
			Added:   []git.Line{{1, "1"}, {4, "++ b"}, {5, "diff --git a b"}, {6, "5"}},
			Removed: []git.Line{{1, "1"}, {4, "-- a"}, {5, "5"}},
		},
		{Path: "empty", Status: git.Added},
		{Path: "link", Status: git.Modified, Added: []git.Line{{1, "there"}}, Removed: []git.Line{{1, "text"}}},
		{Path: `new "name"`, Status: git.Added, Added: []git.Line{{1, "same"}}},
		{Path: "old", Status: git.Deleted, Removed: []git.Line{{1, "same"}}},
		{Path: "sub", Status: git.Added, Submodule: true},
		{Path: "tool", Status: git.Modified},
	}
	diff, patch := must(f.Open().Diff(ctx, edit)), must(f.Open().Patch(ctx, edit, nil, math.MaxInt))
	for i, file := range want {
		if want[i].Content = strings.Repeat("0", len(edit.After)); file.Status != git.Deleted {
			want[i].Content = f.Sh("git rev-parse '" + string(edit.After) + ":" + file.Path + "'")
		}
	}
	equal(t, diff.Files, want)
	equal(t, must(f.Open().Changed(ctx, edit)), diff.Paths())
	equal(t, must(f.Open().Diff(ctx, change.Change{Before: edit.After, After: edit.After})), git.Diff{})
	_, err := f.Open().Diff(ctx, change.Change{Before: edit.After, After: "abc123"})
	wantError(t, err, "abc123")

	f.Sh(fussySettings)
	equal(t, must(f.Open().Diff(ctx, edit)), diff)
	equal(t, must(f.Open().Patch(ctx, edit, nil, math.MaxInt)), patch)
}

func TestDigestFollowsThePatch(t *testing.T) {
	t.Parallel()
	f := gittest.New(t)
	repo := f.Open()
	digest := func(base, script string) string {
		return must(repo.Diff(t.Context(), change.Change{Before: f.Commit("rm -f *; " + base), After: f.Commit(script)})).Digest
	}
	seen := map[string]string{}
	for _, script := range []string{
		"echo x >>a", "echo y >>a", "printf x >>a", "echo x >>b", "chmod +x a", "rm b", ": >b",
		`printf '\0x' >c`, `printf '\0y' >c`, "printf %070000dx 0 >c", "printf %070000dy 0 >c",
	} {
		one := digest("seq 5 >a; echo b >b", script)
		equal(t, digest("seq 20 40 >a; echo b >b; touch other", script), one)
		if other, ok := seen[one]; ok {
			t.Errorf("%q and %q have one digest", script, other)
		}
		seen[one] = script
	}
}

func TestDiffIsBounded(t *testing.T) {
	t.Parallel()
	f := gittest.New(t)
	edit := change.Change{Before: f.Commit(""), After: f.Commit("seq 200000 >long; printf '%0200000d\nnext\n' 0 >wide; echo z >z")}
	files := must(f.Open().Diff(t.Context(), edit)).Files
	equal(t, []bool{files[0].Truncated, files[1].Truncated, files[2].Truncated}, []bool{true, true, false})
	equal(t, len(files[0].Added) < 200000 && len(files[1].Added[0].Text) < 200000, true)
	equal(t, files[1].Added[1], git.Line{Number: 2, Text: "next"})
	equal(t, files[2].Added, []git.Line{{1, "z"}})
}

func TestDiffLinesRebuildTheFile(t *testing.T) {
	t.Parallel()
	f := gittest.New(t)
	repo := f.Open()
	awkward := rapid.SliceOfN(rapid.SampledFrom([]string{"", "a", "é", "-- a/x", "++ b/x", "@@ -1 +1 @@", "diff --git a b", `\ No newline`, "Binary files differ"}), 0, 12)
	versions := make([][]string, 30)
	write := func(seed int) change.Commit {
		for i := range versions {
			versions[i] = awkward.Example(seed + i)
			f.Write(string(rune('一'+i)), strings.Join(append(versions[i], ""), "\n"))
		}
		return f.Commit("")
	}
	before := write(0)
	old := slices.Clone(versions)
	files := must(repo.Diff(t.Context(), change.Change{Before: before, After: write(100)})).Files
	for _, file := range files {
		lines := &old[[]rune(file.Path)[0]-'一']
		for _, line := range slices.Backward(file.Removed) {
			equal(t, line.Text, (*lines)[line.Number-1])
			*lines = slices.Delete(*lines, line.Number-1, line.Number)
		}
		for _, line := range file.Added {
			*lines = slices.Insert(*lines, line.Number-1, line.Text)
		}
	}
	equal(t, slices.EqualFunc(old, versions, slices.Equal), true)
}

func TestPatch(t *testing.T) {
	t.Parallel()
	f, ctx := gittest.New(t), t.Context()
	edit := change.Change{Before: f.Commit(""), After: f.Commit("echo star >'a*'; echo plain >ab; seq 1000 >é")}
	repo := f.Open()
	star := must(repo.Patch(ctx, edit, []string{"a*"}, 1000))
	if !strings.HasSuffix(star, "+star\n") {
		t.Errorf("the patch of one file is\n%s", star)
	}
	cut := must(repo.Patch(ctx, edit, []string{"é"}, 200))
	if !strings.HasPrefix(cut, "diff --git a/é b/é") || !strings.Contains(cut, "\n[The diff is cut here") || len(cut) > 270 {
		t.Errorf("the cut patch is\n%s", cut)
	}
	equal(t, must(repo.Patch(ctx, edit, []string{}, 1000)), "")
}
