package check

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/symphony/symphony/internal/check/code"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/git"
)

// Trial is the result of running tests without the code that they cover.
type Trial struct {
	Pass bool
	// Inconclusive, if set, is the reason why the trial proves nothing.
	Inconclusive error
}

// maxTrials limits how often the gates run to prove one task's tests. With more test files than that,
// several files share a trial.
const maxTrials = 5

// Prove reports the files with new tests that pass even without the covered files. try must run the given
// tests on a tree that has only the given files of the change.
func (c *Checker) Prove(ctx context.Context, in Input, covered []string, try func(tests, files []string) (Trial, error)) ([]Finding, error) {
	covered = slices.DeleteFunc(slices.Clone(covered), IsTest)
	if !c.on(config.CheckProof) || len(covered) == 0 {
		return nil, nil
	}
	insp := c.inspect(ctx, in)
	insp.completeLines()
	var tests, support []string
	lines := map[string]int{}
	for _, f := range insp.Diff.Files {
		if lines[f.Path] = insp.firstNewTest(f); lines[f.Path] > 0 {
			tests = append(tests, f.Path)
		} else {
			support = append(support, f.Path)
		}
	}
	for batch := range slices.Chunk(tests, 1+max(0, len(tests)-1)/maxTrials) {
		trial, err := try(batch, slices.Concat(batch, support))
		if err != nil {
			return nil, err
		}
		for _, file := range batch {
			if trial.Inconclusive != nil {
				insp.report(notRun(config.CheckProof, file, trial.Inconclusive))
			} else if trial.Pass {
				insp.report(Finding{
					Check: config.CheckProof, File: file, Line: lines[file],
					Message: fmt.Sprintf("its tests pass with the code that they cover taken out (%s)", english.List(covered)),
					Remedy:  "Call that code, and assert what it does",
				})
			}
		}
	}
	return insp.finish()
}

var supportName = lazyPattern(`(?i)helper|util|setup|teardown|common|fixture|support|mock|config|^(?:lib|run)\b`)

// firstNewTest returns the line of the first test that a file gains, or 0.
func (insp *inspection) firstNewTest(f git.FileDiff) int {
	if !runsAsTest(f.Path) || !isProgram(f.Path) || len(f.Added) == 0 {
		return 0
	}
	before, after, parsed := insp.suites(f)
	for _, c := range after.Cases {
		if !slices.ContainsFunc(before.Cases, func(old code.Case) bool { return old.Name == c.Name }) {
			return c.First
		}
	}
	// A script that declares no test cases is itself a test, unless it is named like a helper.
	if len(after.Cases) > 0 || parsed && path.Ext(f.Path) == ".go" || !namedAsTest(f.Path) && supportName().MatchString(path.Base(f.Path)) {
		return 0
	}
	return firstLine(f)
}
