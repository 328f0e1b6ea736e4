package git_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git/gittest"
	"github.com/symphony/symphony/internal/glob"
)

func TestKeepingBothInEachKindOfFile(t *testing.T) {
	t.Parallel()
	f, ctx := gittest.New(t), t.Context()
	base := f.Commit(`mkdir mixed driver filtered; echo 'NEWS merge=mine' >driver/.gitattributes; echo 'NEWS filter=lfs' >filtered/.gitattributes
		printf x >unended; printf 'x\r\n' >crlf; printf '\357\273\277x\n' >bom; printf '\0\n' >binary; ln -s x link
		seq 20 | tee moved mixed/NEWS driver/NEWS >run; printf '%050d\n' 0 | tr 0 = >ruled; echo 'f() {}' >braces`)
	side := func(name, more string) change.Commit {
		return f.Commit("git checkout -q " + string(base) + "; s=" + name + `
			printf "x\n$s" >unended; printf "$s\r\n" >>crlf; printf "\357\273\277$s\nx\n" >bom; ln -sf $s link; printf "$s() {\n}\n" >>braces
			{ echo $s; seq 2 20; } >mixed/NEWS
			for file in binary moved run ruled mixed/NEWS driver/NEWS filtered/NEWS NEWS CHANGES; do echo $s >>$file; done; ` + more)
	}
	onto, after := side("a", "mv moved renamed"), side("b", "chmod +x run CHANGES")

	merged := must(f.Open().ApplyKeepingBoth(ctx, onto, change.Change{Before: base, After: after}, glob.Set{"**"}))
	var conflicts []string
	for _, c := range merged.Conflicts {
		conflicts = append(conflicts, c.Path)
	}
	equal(t, conflicts, []string{"CHANGES", "binary", "driver/NEWS", "filtered/NEWS", "link", "mixed/NEWS"})
	equal(t, merged.KeptBoth, []string{"NEWS", "bom", "braces", "crlf", "renamed", "ruled", "run", "unended"})
	for name, end := range map[string]string{
		"NEWS": "a\nb\n", "bom": "\uFEFFa\nb\nx\n", "braces": "a() {\n}\nb() {\n}\n", "crlf": "x\r\na\r\nb\r\n",
		"renamed": "20\na\nb\n", "ruled": "==\na\nb\n", "unended": "x\na\nb",
	} {
		if got := string(must(f.Open().ReadFile(ctx, merged.Commit, name))); !strings.HasSuffix(got, end) {
			t.Errorf("%s has %q, which does not end with %q", name, got, end)
		}
	}
	f.Want("git ls-tree "+string(merged.Commit)+" run | cut -c1-6", "100755")
	equal(t, must(f.Open().Parent(ctx, merged.Commit)), onto)
}

// Both sides insert blocks and remove lines at random. The blocks share their first and last lines with each other and
// with the base, which is what misleads a merge that works from git's usual conflict markers.
func TestKeepingBothLosesAndInventsNothing(t *testing.T) {
	t.Parallel()
	const files, places = 60, 6
	f, ctx, r := gittest.New(t), t.Context(), rand.New(rand.NewPCG(1, 2))
	var versions [3][files]string // The base, the landed side and the change.
	var want [files]string
	for file := range files {
		for place := range places {
			for side := 1; side <= 2; side++ {
				if r.IntN(2) == 0 {
					block := fmt.Sprintf("{\nnew %d %d %d\n}\n", file, place, side)
					versions[side][file], want[file] = versions[side][file]+block, want[file]+block
				}
			}
			removedBy := r.IntN(12)
			for side := range versions {
				if versions[side][file] += fmt.Sprintf("{\nold %d %d\n", file, place); side == 0 || side != removedBy {
					versions[side][file] += fmt.Sprintf("detail %d\n", place)
				}
				versions[side][file] += fmt.Sprintf("end %d\n}\n", place)
			}
			if want[file] += fmt.Sprintf("{\nold %d %d\n", file, place); removedBy != 1 && removedBy != 2 {
				want[file] += fmt.Sprintf("detail %d\n", place)
			}
			want[file] += fmt.Sprintf("end %d\n}\n", place)
		}
		if file%4 == 0 { // A real conflict.
			for side := range versions {
				versions[side][file] += fmt.Sprintf("apart\nvalue %d\n", side)
			}
		}
	}
	var commits [3]change.Commit
	for side, texts := range versions {
		for file, text := range texts {
			f.Write(fmt.Sprint(file), text)
		}
		commits[side] = f.Commit("")
	}
	repo := f.Open()
	merged := must(repo.ApplyKeepingBoth(ctx, commits[1], change.Change{Before: commits[0], After: commits[2]}, glob.Set{"**"}))
	if len(merged.Conflicts) != files/4 || len(merged.KeptBoth) < files/2 {
		t.Errorf("kept both in %v, with the conflicts %v", merged.KeptBoth, merged.Conflicts)
	}
	for file := range files {
		if name := fmt.Sprint(file); file%4 == 0 {
			equal(t, slices.Contains(merged.KeptBoth, name), false)
		} else {
			equal(t, string(must(repo.ReadFile(ctx, merged.Commit, name))), want[file])
		}
	}
}
