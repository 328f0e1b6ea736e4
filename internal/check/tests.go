package check

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/check/code"
	"github.com/symphony/symphony/internal/codemap/syntax"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/git"
)

// A test is a case in a file.
type test struct {
	code.Case
	file string
	// was is the test that it used to be.
	was *test
}

type skip struct {
	code.Skip
	file string
}

const (
	// renamedLikeness is how alike two bodies must be for a new name to be a rename.
	renamedLikeness = 0.6
	restoreRemedy   = "Restore it"
)

// runsAsTest reports whether a test runner would look in a file.
func runsAsTest(file string) bool {
	if isTestData(file) || byTools(file) {
		return false
	}
	return namedAsTest(file) || inTestFolder(file) && !slices.Contains([]string{".go", ".py"}, path.Ext(file))
}

// tests reports those that a change deletes, empties or skips.
func (e *exam) tests() {
	files := e.files(func(f git.FileDiff) bool { return runsAsTest(f.Path) })
	suspect := func(f git.FileDiff) bool {
		return len(f.Removed) > 0 || mention(f.Added, "skip only todo fixme fail ignore disable runif go:build __test__ xit xtest xdesc xcont fit fdesc /* \"\"\" '''")
	}
	if !e.on(config.CheckDeletedTest) && !e.on(config.CheckSkippedTest) || !slices.ContainsFunc(files, suspect) {
		return
	}
	e.loadBoth(files)
	var before, after []*test
	var oldSkips, newSkips []skip
	for _, f := range files {
		was, is, parsed := e.suites(f)
		if !parsed {
			e.markedSkips(f)
		}
		if len(was.Cases) == 0 {
			e.plainTestFile(f, files)
		}
		before, oldSkips = collect(before, oldSkips, f.Path, was)
		after, newSkips = collect(after, newSkips, f.Path, is)
	}
	e.deletedTests(pair(before, after))
	for _, t := range after {
		if t.Empty && t.was != nil && !t.was.Empty {
			e.report(Finding{
				Check: config.CheckDeletedTest, File: t.file, Line: t.First,
				Message: fmt.Sprintf("the test %.80q is emptied", e.Mask(t.Name)), Remedy: restoreRemedy,
			})
		}
	}
	e.addedSkips(oldSkips, newSkips, after)
}

// suites returns the tests of a file before and after the change.
func (e *exam) suites(f git.FileDiff) (before, after code.Suite, parsed bool) {
	if _, ok := syntax.LanguageOf(f.Path); !ok {
		return before, after, false
	}
	var both [2]code.Suite
	for i, s := range []*side{e.before, e.after} {
		tree, err := s.parse(f.Path)
		if err != nil {
			e.report(notRun(config.CheckDeletedTest, f.Path, err))
			return before, after, false
		}
		both[i] = code.Tests(tree.Root())
		tree.Close()
	}
	return both[0], both[1], true
}

func collect(tests []*test, skips []skip, file string, suite code.Suite) ([]*test, []skip) {
	for _, c := range suite.Cases {
		tests = append(tests, &test{Case: c, file: file})
	}
	for _, s := range suite.Skips {
		skips = append(skips, skip{s, file})
	}
	return tests, skips
}

// pair says which test each was before, and returns those that none is now. A
// test keeps its name or most of its body, and the surest pairs are made first.
func pair(before, after []*test) (gone []*test) {
	gone = slices.Clone(before)
	byName := map[string][]*test{}
	for _, t := range after {
		byName[t.Name] = append(byName[t.Name], t)
	}
	for _, round := range []struct {
		sameName, sameFile bool
		likeness           float64
	}{{true, true, 1}, {true, true, 0}, {true, false, 0}, {false, false, 1}, {false, false, renamedLikeness}} {
		unpaired := slices.DeleteFunc(slices.Clone(after), func(t *test) bool { return t.was != nil })
		gone = slices.DeleteFunc(gone, func(old *test) bool {
			candidates := unpaired
			if round.sameName {
				candidates = byName[old.Name]
			}
			var best *test
			most := -1.0
			for _, t := range candidates {
				if t.was == nil && (!round.sameFile || t.file == old.file) {
					if likeness := t.Similarity(old.Case); likeness >= round.likeness && likeness > most {
						best, most = t, likeness
					}
				}
			}
			if best != nil {
				best.was = old
			}
			return best != nil
		})
	}
	return gone
}

// deletedTests makes one finding for each file.
func (e *exam) deletedTests(gone []*test) {
	for len(gone) > 0 {
		first := gone[0]
		var names []string
		for ; len(gone) > 0 && gone[0].file == first.file; gone = gone[1:] {
			names = append(names, fmt.Sprintf("%.80q", e.Mask(gone[0].Name)))
		}
		message := "the test " + names[0] + " is deleted"
		if len(names) > 1 {
			message = fmt.Sprintf("%d tests are deleted: %s", len(names), english.List(names))
		}
		e.report(Finding{Check: config.CheckDeletedTest, File: first.file, Line: first.First, Message: message, Remedy: restoreRemedy})
	}
}

const assertions = "assert expect should #[test] @test"

// plainTestFile judges, as a whole, a file in which no single test is known.
func (e *exam) plainTestFile(f git.FileDiff, testFiles []git.FileDiff) {
	asserted := mention(f.Removed, assertions) && isProgram(f.Path)
	_, parsed := syntax.LanguageOf(f.Path)
	left := linesOnlyIn(e.after.text(f.Path), "")
	emptied := f.Status == git.Modified && asserted && !mention(left, assertions)
	if !namedAsTest(f.Path) && (!asserted || strings.Contains(f.Path, "helper") || strings.Contains(f.Path, "util")) {
		return
	}
	if strings.TrimSpace(join(left)) == "" && len(f.Removed) > 0 && (asserted || !parsed || !syntax.Available) || emptied {
		if !mostlyIn(f.Removed, e.after.lineSet(testFiles)) {
			what := "emptied"
			if f.Status == git.Deleted {
				what = "deleted"
			}
			e.report(Finding{Check: config.CheckDeletedTest, File: f.Path, Line: 1, Message: "a file of tests is " + what, Remedy: restoreRemedy})
		}
	}
}

func isProgram(file string) bool {
	return !slices.Contains(strings.Fields(".md .txt .json .yaml .yml .snap .html .xml .csv .golden"), path.Ext(file))
}
