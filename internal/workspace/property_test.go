package workspace_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git/gittest"
)

// Whatever files an agent writes, checking out its snapshot restores them, even over the files of a later
// agent.
func TestAnyFilesSurviveTheRoundTrip(t *testing.T) {
	t.Parallel()
	const describe = `find . -name .git -prune -o -type f -exec cksum {} + | sort
		find . -name .git -prune -o -type f -perm -100 -print -o -type l -print -exec readlink {} \; | sort`
	path := rapid.SampledFrom([]string{"a", "é", "a/a", "a/é", "é/a", "a/é/a"})
	action := rapid.SampledFrom([]string{
		"echo 1 >P", "echo 2 >P", "rm -rf P; echo 3 >P", "rm -rf P; mkdir P; echo 4 >P/a", "mkdir -p Q; mv P Q", "rm -rf P",
		"chmod +x P", "rm -rf P; ln -s Q P", "git init -q P", "git -C P add .; git -C P commit -qm work",
	})
	script := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
		paths := strings.NewReplacer("P", path.Draw(t, "P"), "Q", path.Draw(t, "Q"))
		return "{ " + paths.Replace(action.Draw(t, "action")) + "; } >/dev/null 2>&1 || :"
	}), 3, 8)

	user := gittest.New(t)
	c := user.Commit("")
	h := newFixture(t, user).hold(c)
	commits, files := []change.Commit{c}, map[change.Commit]string{c: ""}
	for seed := range 25 {
		work := strings.Join(script.Example(seed), "\n")
		h.Sh(work)
		c = must(h.Snapshot(t.Context(), c))
		commits, files[c] = append(commits, c), h.Sh(describe)

		for _, c = range []change.Commit{commits[len(commits)/2], c} {
			check(h.Checkout(t.Context(), c, c))
			if h.Want(describe, files[c]); t.Failed() {
				t.Fatalf("after\n%s", work)
			}
		}
	}
}
