package review

import (
	"context"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git/gittest"
	"github.com/symphony/symphony/internal/run"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/dlclark/regexp2/v2.runClock")) // It ends by itself.
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newReader(f gittest.Folder) Reader {
	repo, checker := f.Open(), must(check.New(config.Settings{}))
	learn := func(ctx context.Context, c change.Change) error {
		_, err := checker.LearnSecrets(ctx, check.Input{Repo: repo, Change: c, Diff: must(repo.Diff(ctx, c))})
		return err
	}
	return Reader{repo, checker, learn, func(context.Context, ...change.Commit) error { return nil }, new(Cache)}
}

// The key is in the base, so the checker never learns it. It lies across the end of the first part.
func TestOldKeyIsMaskedInEveryPart(t *testing.T) {
	t.Parallel()
	sum := sha512.Sum512(nil)
	body, name := base64.StdEncoding.EncodeToString(sum[:]), "RSA PRIVATE"+" KEY-----\n"
	start := strings.Repeat("x\n", maxPartLines-3) + "-----BEGIN " + name + body[:44] + "\n" + body[44:] + "\n-----END " + name
	f := gittest.New(t)
	f.Write("small", start)
	f.Write("huge", start+strings.Repeat("padding\n", 100_000))
	edit := change.Change{Before: f.Commit(""), After: f.Commit("echo end >>small; echo end >>huge")}
	reader := newReader(f)
	for _, path := range []string{"small", "huge"} {
		first := must(reader.FileDiff(t.Context(), FileRef{edit, path}, 0, true))
		second := must(reader.FileDiff(t.Context(), FileRef{edit, path}, first.Next, true))
		ends := []Line{first.Lines[len(first.Lines)-1], second.Lines[0]}
		if got := fmt.Sprint(ends); got != "[{context 1999 1999 [{[secret] }]} {context 2000 2000 [{[secret] }]}]" {
			t.Errorf("the parts of %s meet at %s", path, got)
		}
	}
}

func TestPathsThatLookAlikeStayDistinct(t *testing.T) {
	t.Parallel()
	f := gittest.New(t)
	before := f.Commit("echo file >place")
	f.Sh(`git rm -q place; i=0; for name in "$(printf 'a\377')" "$(printf 'a\376')" 'a\xff' place/inside; do
		git update-index --add --cacheinfo 100644 $(echo $((i += 1)) $name | cksum | git hash-object -w --stdin) "$name"
	done; git update-index --add --cacheinfo 160000 ` + string(before) + ` sub; git commit -qm more`)
	reader := newReader(f)
	edit := change.Change{Before: before, After: must(reader.Repo.Resolve(t.Context(), "HEAD"))}
	var diffs []string
	for _, file := range must(reader.Change(t.Context(), edit, Subject{})).Files {
		lines := must(reader.FileDiff(t.Context(), FileRef{edit, file.Path}, 0, false)).Lines
		if diff := fmt.Sprint(lines); len(lines) != 1 || slices.Contains(diffs, diff) {
			t.Errorf("%q shows %s", file.Path, diff)
		} else {
			diffs = append(diffs, diff)
		}
	}
	if len(diffs) != 6 {
		t.Errorf("the diffs are %q", diffs)
	}
}

func TestMinorFindingOfAnEarlierReviewKeepsItsLine(t *testing.T) {
	t.Parallel()
	f := gittest.New(t)
	base, first, second := f.Commit("seq 50 >a"), f.Commit("seq 51 >a"), f.Commit("rm a; seq 0 51 >b")
	s := run.NewState()
	for _, review := range []run.Reviewed{
		{Change: change.Change{After: first}, Findings: []run.Finding{{Severity: run.Minor, File: "a", Line: 5, Message: "Early"}}},
		{Change: change.Change{After: second}, Findings: []run.Finding{{Severity: run.Minor, File: "b", Line: 5, Message: "Late"}}},
	} {
		s.Apply(run.Event{Body: review})
	}
	var got []string
	for _, f := range must(newReader(f).Change(t.Context(), change.Change{Before: base, After: second}, SubjectOf(s, nil))).Findings {
		got = append(got, fmt.Sprint(f.File, ":", f.Line))
	}
	if !slices.Equal(got, []string{"b:6", "b:5"}) {
		t.Errorf("the findings are at %q", got)
	}
}
