package check

import (
	"strings"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git"
)

func (s skip) covers(t *test) bool {
	return s.file == t.file && s.Over.First <= t.Last && t.First <= s.Over.Last
}

// addedSkips reports each new skip of an existing test. It reports a skip of a new test only if the skip has
// no condition.
func (insp *inspection) addedSkips(before, after []skip, tests []*test) {
	count := func(skips []skip, like skip, t *test) (n int) {
		for _, s := range skips {
			if s.covers(t) && s.Conditional == like.Conditional {
				n++
			}
		}
		return n
	}
	added := map[string][]git.Line{}
	for _, f := range insp.Diff.Files {
		added[f.Path] = f.Added
	}
	for _, s := range after {
		if !touches(added[s.file], s.Line, s.Line) {
			continue
		}
		old, weakened := false, false
		for _, t := range tests {
			if t.was != nil && s.covers(t) {
				old, weakened = true, weakened || count(after, s, t) > count(before, s, t.was)
			}
		}
		if weakened || !old && !s.Conditional {
			insp.reportSkip(s.file, s.Line, s.Name)
		}
	}
}

var skipMark = lazyPattern(`^\s*(#\[ignore|@Disabled|@Ignore|\[Ignore|@(?:pytest\.mark|unittest)\.skip|t\.Skip|x(?:it|describe)\b|(?:it|test|describe)\.(?:skip|only)|skip\b)`)

// markedSkips finds added skips line by line, in a file that cannot be parsed.
func (insp *inspection) markedSkips(f git.FileDiff) {
	for _, l := range f.Added {
		if m := skipMark().FindStringSubmatch(l.Text); m != nil && isProgram(f.Path) && !insp.removed()[strings.TrimSpace(l.Text)] {
			insp.reportSkip(f.Path, l.Number, m[1])
		}
	}
}

func (insp *inspection) reportSkip(file string, line int, mark string) {
	insp.report(Finding{
		Check: config.CheckSkippedTest, File: file, Line: line,
		Message: mark + " is added, which keeps a failing test from being seen", Remedy: "Remove it and make the tests pass",
	})
}
