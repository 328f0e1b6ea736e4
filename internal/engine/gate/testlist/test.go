// Package testlist learns which tests a gate ran, from the output of the gate's own run.
//
// [Enable] makes test runners name their tests, however deeply they are nested in
// other commands. A [Recorder] collects the names, and [Missing] compares two runs.
package testlist

import (
	"regexp"
	"slices"
	"strings"
)

// Test is one test that ran: it passed or failed, and was not skipped. It is the
// same across runs, workspaces and machines, such as "tests/test_api.py > test_limit".
// If several tests have one name, the second ends in " [#2]", and so on.
type Test string

// separator stands between a test's package or file, its groups and its own name.
const separator = " > "

var (
	// occurrence matches the suffix that tells apart tests with the same name. Go adds "#01" itself.
	occurrence = regexp.MustCompile(`(#\d\d+)?( \[#\d+\])?$`)
	// parameters matches a function's name with the arguments that pytest and JUnit add to it.
	parameters = regexp.MustCompile(`^([\pL\pN_]+)[\[(].*[\])]$`)
)

// ownName returns the test's name without its package, file and groups.
func (t Test) ownName() string {
	name := string(t)
	if i := strings.LastIndex(name, separator); i >= 0 {
		name = name[i+len(separator):]
	}
	return occurrence.ReplaceAllString(name, "")
}

// container returns the test's package or file, if its name has one.
func (t Test) container() string {
	if place, _, ok := strings.Cut(string(t), separator); ok {
		return place
	}
	return ""
}

// NamedIn reports whether the test's own name is in one of the lines, and not just as part of a longer word.
func (t Test) NamedIn(lines []string) bool {
	name := parameters.ReplaceAllString(t.ownName(), "$1")
	// Go prints the spaces in a subtest's name as underscores, and source code escapes quotes.
	loosen := strings.NewReplacer("_", "[_ ]", "'", `\\?'`, `"`, `\\?"`)
	pattern, err := regexp.Compile(`(^|[^\pL\pN_])` + loosen.Replace(regexp.QuoteMeta(name)) + `($|[^\pL\pN_])`)
	if name == "" || err != nil {
		return false
	}
	start := name[:strings.IndexAny(name+"_", `_'"`)] // Looking for it first is much faster than the pattern.
	return slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, start) && pattern.MatchString(line) })
}

// Missing returns the tests of before that no longer run, in sorted order.
//
// A test counts as moved, and not as missing, if a new test has the same own name. It counts as renamed if
// its own name is in the lines that the change removed, and its file or package has a new test. Each new
// test accounts for at most one old test.
func Missing(before, after []Test, removedLines []string) []Test {
	added := map[string][]Test{}
	for _, test := range without(after, before) {
		added[test.ownName()] = append(added[test.ownName()], test)
	}
	gone := slices.DeleteFunc(without(before, after), func(test Test) bool {
		moved := added[test.ownName()]
		if len(moved) > 0 {
			added[test.ownName()] = moved[1:]
		}
		return len(moved) > 0
	})
	unmatched := map[string]int{}
	for _, tests := range added {
		for _, test := range tests {
			unmatched[test.container()]++
		}
	}
	return slices.DeleteFunc(gone, func(test Test) bool {
		renamed := unmatched[test.container()] > 0 && test.NamedIn(removedLines)
		if renamed {
			unmatched[test.container()]--
		}
		return renamed
	})
}

// without returns the tests that are not among the others, sorted.
func without(tests, others []Test) []Test {
	excluded := make(map[Test]bool, len(others))
	for _, test := range others {
		excluded[test] = true
	}
	left := slices.DeleteFunc(slices.Clone(tests), func(test Test) bool { return excluded[test] })
	slices.Sort(left)
	return slices.Compact(left)
}
