package testlist

import "strings"

// pytestParser reads the summary of `pytest -rap`. It is needed only where pytest did
// not load the plugin in helpers/python.
type pytestParser struct {
	tally *tally
	// label names the package in which pytest runs, if a line prefix tells it.
	label     string
	inSummary bool
	// listed is set if the plugin has named the tests of this run, which the summary would only repeat.
	listed bool
}

// read reports whether pytest printed the line only because of [Enable].
func (p *pytestParser) read(text string) bool {
	if strings.HasPrefix(text, "=") {
		p.inSummary = strings.Contains(text, "= short test summary info =")
	}
	// A run starts with this line unless it is quiet, and it ends with a line such as "2 passed in 0.01s".
	if strings.Contains(text, "= test session starts =") || strings.Contains(text, " passed") && strings.Contains(text, " in ") && !strings.Contains(text, "::") {
		p.inSummary, p.listed = false, false
	}
	if !p.inSummary || p.listed {
		return false
	}
	status, id, _ := strings.Cut(text, " ")
	if status == "FAILED" {
		id = withoutMessage(id)
	}
	if function, parameters, ok := strings.Cut(id, "["); status == "PASSED" || status == "FAILED" {
		if ok {
			parameters = "[" + parameters
		}
		p.tally.addUnique(p.label, strings.ReplaceAll(function, "::", separator)+parameters)
	}
	return status == "PASSED"
}

// withoutMessage returns the test of "tests/test_api.py::test_limit[a - b] - assert [1] == [2]".
func withoutMessage(text string) string {
	id, _, _ := strings.Cut(text, " - ")
	if !strings.Contains(id, "[") {
		return id
	}
	if id, _, ok := strings.Cut(text, "] - "); ok {
		return id + "]"
	}
	return text
}
