package glob_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/glob"
)

func set(patterns string) glob.Set { return strings.Fields(patterns) }

func TestMatch(t *testing.T) {
	for _, c := range []struct{ set, yes, no string }{
		{"", "", "a"},
		{"src", "src src/a src/a/b.go ./src/a", "src2 a/src sr"},
		{"./src/ /lib a//b/./c", "src/a lib/a a/b/c", "a/b"},
		{".", "a a/b .env", ""},
		{"*.go", "a.go .go .a.go", "a/b.go a.go/b a.goo"},
		{"*.d/", "conf.d/a", "conf/a"},
		{"**/*.go", "a.go a/b/c.go .github/a.go", "a.go/b.ts"},
		{"**/.env*", ".env a/.env.local .envs/a", "a.env"},
		{"packages/*", "packages/a packages/a/b/c", "packages"},
		{"a/**/z", "a/z a/b/c/z a/z/y", "a/bz b/a/z"},
		{"caf?.txt", "café.txt cafe.txt", "caf.txt caféé.txt"},
		{"a?b", "a-b", "a/b"},
		{"{a,b/{c,d}}/*.{ts,tsx}", "a/x.ts b/d/x.tsx", "b/x.ts a/x.js"},
		{"a{,.bak}", "a a.bak", "a.b"},
		{"app/[id]/page.tsx", "app/[id]/page.tsx", "app/i/page.tsx"},
		{`\!a a\*b \{c\} a,b`, "!a a*b {c} a,b", "a axb c"},
		{"src !src/api", "src/a src/api2", "src/api/a"},
		{"!**/*_test.go src", "src/a.go", "src/a_test.go"},
		{"!src", "", "src/a lib/a"},
		{"{a ../b", "", "a {a b"},
	} {
		yes, no := strings.Fields(c.yes), strings.Fields(c.no)
		all := slices.Concat(yes, no, []string{""})
		for _, path := range all {
			if got := set(c.set).Match(path); got != slices.Contains(yes, path) {
				t.Errorf("[%s].Match(%q) = %v", c.set, path, got)
			}
		}
		if got := set(c.set).Select(all); !slices.Equal(got, yes) {
			t.Errorf("[%s].Select = %q, want %q", c.set, got, yes)
		}
	}
}

func TestOverlaps(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{"", "**", false},
		{"!a", "**", false},
		{"src", "src/api/a.go", true},
		{"src", "src2", false},
		{"./src/", "/src/**", true},
		{"**/*.go", "**/*.ts", false},
		{"**/*.go", "src/**", true},
		{"**/*.go", "**/a_*", true},
		{"*.go", "src/a.go", false},
		{"a/*/x", "a/b/y", false},
		{"a/*/x", "a/**/y", true},
		{"api-*/a", "*-v2/a", true},
		{"api-*/a", "web-*/a", false},
		{"{a,b}/x", "{c,b}/x", true},
		{"{a,b}/x", "{c,d}/x", false},
		{".{/a,b}", "a", true},
		{"src/** !src/api/**", "src/api/**", false},
		{"src/** !src/api", "src/{api,api/v2}/*.go", false},
		{"src/** !src/api/**", "src/{api,web}", true},
		{"src/** !src/api/*.go", "src/api/**", true},
		{"src/** !**/*_test.go", "src/**/*_test.go", false},
		{"a?.x !a?.x", "a*.x", false},
		{"a*.x !a?.x", "a*.x", true},
	} {
		if x, y := set(c.a).Overlaps(set(c.b)), set(c.b).Overlaps(set(c.a)); x != c.want || y != c.want {
			t.Errorf("[%s] and [%s] overlap: %v and %v, want %v", c.a, c.b, x, y, c.want)
		}
	}
}

func TestSetsInDifferentFoldersAllocateNothing(t *testing.T) {
	a, b := set("./packages/api/** docs/api-*.md !**/*.snap"), set("packages/web/{a,b}/*.ts docs/web.md")
	if n := testing.AllocsPerRun(10, func() { _ = a.Overlaps(b) || a.Match("packages/web/a.ts") }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestValidate(t *testing.T) {
	for pattern, want := range map[string]string{
		"a..b/{c,d}/[e":             "",
		strings.Repeat("{a,b}", 8):  "",
		strings.Repeat("{a,b}", 9):  "more than 256 alternatives",
		strings.Repeat("{a,b}", 99): "more than 256 alternatives",
		strings.Repeat("a", 9000):   "longer than",
		"":                          "is empty",
		"!":                         "is empty",
		"a/../b":                    `contains ".."`,
		"{a,.}./b":                  `contains ".."`,
		"{a,b":                      "unbalanced",
		"{a,b}}":                    "unbalanced",
		`src\api`:                   "separate folders with /",
		`a\`:                        "escapes nothing",
	} {
		err := glob.Validate(pattern)
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("Check(%.40q) = %v, want %q", pattern, err, want)
		}
	}
}

// Backtracking into every star would not finish.
func TestManyStars(t *testing.T) {
	s := glob.Set{strings.Repeat("**/a/", 40) + strings.Repeat("*a", 40) + ".b"}
	if s.Match(strings.Repeat("a/", 200) + strings.Repeat("a", 200)) {
		t.Error("matched a path without the extension")
	}
}

func BenchmarkOverlaps(b *testing.B) {
	api := set("packages/api/** !**/*.snap")
	for name, other := range map[string]glob.Set{"apart": set("packages/web/**"), "nested": set("packages/api/src/*.ts")} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				api.Overlaps(other)
			}
		})
	}
}
