package git_test

import (
	"math"
	"testing"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git/gittest"
)

func TestOnlyAnswersThatCannotChangeAreKept(t *testing.T) {
	t.Parallel()
	f, ctx := gittest.New(t), t.Context()
	r, base := f.Open(), f.Commit("echo 1 >a")
	toHead := change.Change{Before: base, After: "HEAD"}
	equal(t, must(r.SameFiles(ctx, base, "HEAD")), true)
	equal(t, len(must(r.Changed(ctx, toHead))), 0)
	large := change.Change{Before: base, After: f.Commit("seq 20000 >b; echo 2 >a")}
	equal(t, must(r.SameFiles(ctx, base, "HEAD")), false)
	equal(t, must(r.Changed(ctx, toHead)), []string{"a", "b"})

	for _, paths := range [][]string{{"a"}, {"b"}, nil} {
		must(r.Patch(ctx, large, paths, 10))
		equal(t, must(r.Patch(ctx, large, paths, math.MaxInt)), must(f.Open().Patch(ctx, large, paths, math.MaxInt)))
	}
}

func TestJoin(t *testing.T) {
	t.Parallel()
	f := gittest.New(t)
	base, a, b := f.Commit("echo 1 >a"), f.Commit("echo 2 >a"), f.Commit("echo 3 >a")
	likeA, c := f.Commit("echo 2 >a"), f.Commit("echo 4 >a")
	changes := []change.Change{{Before: base, After: a}, {Before: likeA, After: c}, {Before: a, After: b}, {Before: b, After: base}}
	equal(t, must(f.Open().Join(t.Context(), changes)), []change.Change{{Before: base, After: c}, {Before: a, After: base}})
}
