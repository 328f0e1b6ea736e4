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

// A test is a test case, with the file that holds it.
type test struct {
	code.Case
	file string
	// was is the same test before the change, or nil.
	was *test
}

type skip struct {
	code.Skip
	file string
}

const (
	// renamedSimilarity is how similar the bodies of two tests with different names must be to count as a
	// rename.
	renamedSimilarity = 0.6
	restoreRemedy     = "Restore it"
)

// runsAsTest reports whether a test runner would look in a file.
func runsAsTest(file string) bool {
	if isTestData(file) || MadeByTools(file) {
		return false
	}
	return namedAsTest(file) || inTestFolder(file) && !slices.Contains([]string{".go", ".py"}, path.Ext(file))
}

// tests reports the tests that a change deletes, empties or skips.
func (insp *inspection) tests() {
	files := insp.files(func(f git.FileDiff) bool { return runsAsTest(f.Path) })
	suspect := func(f git.FileDiff) bool {
		return len(f.Removed) > 0 || mention(f.Added, "skip only todo fixme fail ignore disable runif go:build __test__ xit xtest xdesc xcont fit fdesc /* \"\"\" '''")
	}
	if !insp.on(config.CheckDeletedTest) && !insp.on(config.CheckSkippedTest) || !slices.ContainsFunc(files, suspect) {
		return
	}
	insp.loadBoth(files)
	var before, after []*test
	var oldSkips, newSkips []skip
	for _, f := range files {
		was, is, parsed := insp.suites(f)
		if !parsed {
			insp.markedSkips(f)
		}
		if len(was.Cases) == 0 {
			insp.plainTestFile(f, files)
		}
		before, oldSkips = collect(before, oldSkips, f.Path, was)
		after, newSkips = collect(after, newSkips, f.Path, is)
	}
	insp.deletedTests(pair(before, after))
	for _, t := range after {
		if t.Empty && t.was != nil && !t.was.Empty {
			insp.report(Finding{
				Check: config.CheckDeletedTest, File: t.file, Line: t.First,
				Message: fmt.Sprintf("the test %.80q is emptied", insp.Mask(t.Name)), Remedy: restoreRemedy,
			})
		}
	}
	insp.addedSkips(oldSkips, newSkips, after)
}

// suites returns the tests of a file before and after the change.
func (insp *inspection) suites(f git.FileDiff) (before, after code.Suite, parsed bool) {
	if _, ok := syntax.LanguageOf(f.Path); !ok {
		return before, after, false
	}
	var both [2]code.Suite
	for i, s := range []*side{insp.before, insp.after} {
		tree, err := s.parse(f.Path)
		if err != nil {
			insp.report(notRun(config.CheckDeletedTest, f.Path, err))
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

// pair sets the was field of each test in after, and returns the tests in before that are left over. A pair
// has the same name or a similar body. The most certain pairs are made first.
func pair(before, after []*test) (gone []*test) {
	gone = slices.Clone(before)
	byName := map[string][]*test{}
	for _, t := range after {
		byName[t.Name] = append(byName[t.Name], t)
	}
	for _, round := range []struct {
		sameName, sameFile bool
		similarity         float64
	}{{true, true, 1}, {true, true, 0}, {true, false, 0}, {false, false, 1}, {false, false, renamedSimilarity}} {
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
					if similarity := t.Similarity(old.Case); similarity >= round.similarity && similarity > most {
						best, most = t, similarity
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
func (insp *inspection) deletedTests(gone []*test) {
	for len(gone) > 0 {
		first := gone[0]
		var names []string
		for ; len(gone) > 0 && gone[0].file == first.file; gone = gone[1:] {
			names = append(names, fmt.Sprintf("%.80q", insp.Mask(gone[0].Name)))
		}
		message := "the test " + names[0] + " is deleted"
		if len(names) > 1 {
			message = fmt.Sprintf("%d tests are deleted: %s", len(names), english.List(names))
		}
		insp.report(Finding{Check: config.CheckDeletedTest, File: first.file, Line: first.First, Message: message, Remedy: restoreRemedy})
	}
}

const assertions = "assert expect should #[test] @test"

// plainTestFile checks a test file in which no test case was recognised. It reports the file if it is
// deleted or emptied.
func (insp *inspection) plainTestFile(f git.FileDiff, testFiles []git.FileDiff) {
	asserted := mention(f.Removed, assertions) && isProgram(f.Path)
	_, parsed := syntax.LanguageOf(f.Path)
	left := linesOnlyIn(insp.after.text(f.Path), "")
	emptied := f.Status == git.Modified && asserted && !mention(left, assertions)
	if !namedAsTest(f.Path) && (!asserted || strings.Contains(f.Path, "helper") || strings.Contains(f.Path, "util")) {
		return
	}
	if strings.TrimSpace(join(left)) == "" && len(f.Removed) > 0 && (asserted || !parsed || !syntax.Available) || emptied {
		if !mostlyIn(f.Removed, insp.after.lineSet(testFiles)) {
			what := "emptied"
			if f.Status == git.Deleted {
				what = "deleted"
			}
			insp.report(Finding{Check: config.CheckDeletedTest, File: f.Path, Line: 1, Message: "a file of tests is " + what, Remedy: restoreRemedy})
		}
	}
}

func isProgram(file string) bool {
	return !slices.Contains(strings.Fields(".md .txt .json .yaml .yml .snap .html .xml .csv .golden"), path.Ext(file))
}
