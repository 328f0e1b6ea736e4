package glob_test

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/symphony/symphony/internal/glob"
)

// The generated patterns have at most two names, drawn from these, and
// smallPaths holds a witness for any two that overlap.
var (
	patternNames = []string{"a", "b", "ab", "a.x", "*", "**", "?", "a*", "*b", "*.x", "*.y", "?.x", "{a,b}"}
	smallPaths   = pathsOf([]string{"a", "b", "ab", "a.x", "a.y"}, 4)
	patterns     = rapid.Map(rapid.SliceOfN(rapid.SampledFrom(patternNames), 1, 2),
		func(names []string) string { return strings.Join(names, "/") })
	sets = rapid.Custom(func(t *rapid.T) glob.Set {
		s := rapid.SliceOfN(patterns, 0, 3).Draw(t, "included")
		for _, p := range rapid.SliceOfN(patterns, 0, 2).Draw(t, "excluded") {
			s = append(s, "!"+p)
		}
		return rapid.Permutation(s).Draw(t, "order")
	})
)

func pathsOf(names []string, depth int) []string {
	paths := slices.Clone(names)
	if depth > 1 {
		for _, rest := range pathsOf(names, depth-1) {
			for _, name := range names {
				paths = append(paths, name+"/"+rest)
			}
		}
	}
	return paths
}

// asRegexp restates a generated pattern independently. It matches "/" + path.
func asRegexp(pattern string) *regexp.Regexp {
	expr := strings.NewReplacer("/**", "(/[^/]+)*", "*", "[^/]*", "?", "[^/]", ".", `\.`, "{a,b}", "[ab]").Replace("/" + pattern)
	if last := pattern[strings.LastIndex(pattern, "/")+1:]; !strings.ContainsAny(last, "*?") || !strings.Contains(last, ".") {
		expr += "(/.+)?"
	}
	return regexp.MustCompile("^" + expr + "$")
}

func TestMatchAgreesWithRegexps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := patterns.Draw(t, "head") + "/" + patterns.Draw(t, "tail")
		oracle := asRegexp(pattern)
		for _, path := range smallPaths {
			if got := (glob.Set{pattern}).Match(path); got != oracle.MatchString("/"+path) {
				t.Fatalf("%q.Match(%q) = %v", pattern, path, got)
			}
		}
	})
}

func TestOverlapsIsExactWithoutExclusions(t *testing.T) {
	matched := map[string][]string{}
	for _, pattern := range pathsOf(patternNames, 2) {
		matched[pattern] = glob.Set{pattern}.Select(smallPaths)
	}
	rapid.Check(t, func(t *rapid.T) {
		b := glob.Set{patterns.Draw(t, "b")}
		for a, paths := range matched {
			if got := (glob.Set{a}).Overlaps(b); got != slices.ContainsFunc(paths, b.Match) {
				t.Fatalf("%q.Overlaps(%q) = %v", a, b, got)
			}
		}
	})
}

func TestOverlapsNeverMissesACommonPath(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := sets.Draw(t, "a"), sets.Draw(t, "b")
		if common := b.Select(a.Select(smallPaths)); len(common) > 0 && !a.Overlaps(b) {
			t.Fatalf("both match %q", common[0])
		}
	})
}

func FuzzSet(f *testing.F) {
	f.Add("src/**", "!src/*.go", "{src,lib}/a*", "src/a.ts")
	f.Add(`\!a`, "{", "./*/", `!a/{b}/[c]\*?`)
	f.Fuzz(func(t *testing.T, first, second, third, path string) {
		a, b := glob.Set{first, second}, glob.Set{third}
		if a.Overlaps(b) != b.Overlaps(a) {
			t.Error("Overlaps depends on the order")
		}
		if !fs.ValidPath(path) || path == "." || len(path) > 4000 {
			return
		}
		if a.Match(path) && b.Match(path) && !a.Overlaps(b) {
			t.Error("sets that share a path do not overlap")
		}
		literal := glob.Set{glob.Literal(path)}
		if !literal.Match(path) || literal.Match(path+"x") || literal.Match("x"+path) {
			t.Errorf("%q does not stand for its path", literal)
		}
	})
}
