package verify

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/engine/checkout"
	"github.com/symphony/symphony/internal/engine/gate/testlist"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/workspace"
)

// reportersDir returns the value for gate.Runner.Reporters. It is empty if tests are not compared.
func reportersDir(p checkout.Preparer) string {
	if !p.Checker.ComparesTests() {
		return ""
	}
	return filepath.Join(p.Home, "reporters")
}

// findMissingTests holds the candidate for a person if tests have stopped running. ran lists the
// tests that the candidate's gates ran.
//
// The store keeps the tests that are known to run on each tree of a run, and ran is compared with
// the list of the candidate's parent. Gates may choose their tests by what has changed, so a test
// counts as missing only after the same gates have been seen to run it on the parent.
func (c candidate) findMissingTests(ctx context.Context, ran []testlist.Test) error {
	known, parentListed, err := c.awaitTests(ctx, c.order.Onto)
	if err != nil {
		return err
	}
	if parentListed && len(testlist.Missing(known, ran, nil)) == 0 {
		return c.recordTests(ctx, c.result.Commit, ran)
	}
	removedLines, err := c.removedLines(ctx)
	if err != nil {
		return err
	}
	suspects := testlist.Missing(known, ran, removedLines)
	var missing []testlist.Test
	if len(suspects) > 0 || !parentListed {
		ranOnParent, err := c.listTests(ctx, checkout.At(c.order.Onto))
		if err != nil {
			return err
		}
		missing = testlist.Missing(ranOnParent, ran, removedLines)
		if parentListed {
			missing = intersection(missing, suspects) // This drops a name that differs on each run.
		}
	}
	if err := c.requireApproval(ctx, missing, ran, removedLines); err != nil {
		return err
	}
	// The gates just did not choose the other suspects this time, so they stay on the list.
	notChosen := slices.DeleteFunc(suspects, memberOf(missing))
	return c.recordTests(ctx, c.result.Commit, append(notChosen, ran...))
}

// requireApproval records a setback for missing tests, unless the plan, the settings or a person allows them.
func (c candidate) requireApproval(ctx context.Context, missing, ran []testlist.Test, removedLines []string) error {
	missing, err := c.withoutMergedRemovals(ctx, missing)
	if err != nil {
		return err
	}
	planned, mayDelete := c.order.Revert, c.Checker.AllowsDeletedTests()
	c.eachTask(func(t *run.Task) {
		planned = planned || t.ChangesTests
		mayDelete = mayDelete || t.ChecksWaived()
	})
	if mayDelete {
		missing = slices.DeleteFunc(slices.Clone(missing), func(t testlist.Test) bool { return t.NamedIn(removedLines) })
	}
	if len(missing) == 0 || planned || c.approved(missing) {
		return nil
	}
	// A cache may have kept tests out of the gates' output, so look again without caches before asking a person.
	ranUncached, err := c.listTests(ctx, c.change())
	if err != nil {
		return err
	}
	missing = intersection(missing, testlist.Missing(slices.Concat(missing, ran), ranUncached, nil))
	if len(missing) == 0 || c.approved(missing) {
		return nil
	}
	blocking, waivers := c.triage([]check.Finding{c.Checker.MissingTests(convert[string](missing))})
	c.result.Waivers = append(c.result.Waivers, waivers...)
	if len(blocking) > 0 {
		c.result.Setback = &run.Setback{Cause: run.MissingTests, Summary: "tests have stopped running", Evidence: check.Lines(blocking), Waiver: approvalKey(missing)}
	}
	return nil
}

// approved reports whether a person has approved the loss of exactly these tests.
func (c candidate) approved(missing []testlist.Test) (approved bool) {
	c.eachTask(func(t *run.Task) { approved = approved || t.Waived(approvalKey(missing)) })
	return approved
}

func approvalKey(missing []testlist.Test) run.VerdictKey {
	return run.MissingTestsApproval(workspace.Digest(convert[string](missing)...)[:12])
}

// listTests runs the gates without caches on the candidate or its parent, and returns the tests that they ran.
func (c candidate) listTests(ctx context.Context, tree change.Change) ([]testlist.Test, error) {
	defer slow.Step(ctx, "listing the tests that the gates run")()
	j := *c.Job
	if tree.After == c.order.Onto { // Setup and gates that the candidate adds may not work on its parent.
		c.View(func(s *run.State) { j.GateSet = s.GateSet })
	}
	v, err := j.newUnloggedVerifier(ctx, tree, ScopeFiles(c.order, c.result.Files), "to see which tests they run")
	if err != nil {
		return nil, err
	}
	defer v.release()
	v.uncached = true
	for _, step := range v.steps(c.result.AffectedOnly) {
		if step.Early || slices.Contains(c.result.Red, step.Name) {
			continue
		}
		if _, err := v.runCached(ctx, step); err != nil {
			return nil, err
		}
	}
	return v.tests, nil
}

func (c candidate) removedLines(ctx context.Context) (lines []string, err error) {
	diff, err := c.Repo.Diff(ctx, c.change())
	for _, f := range diff.Files {
		for _, line := range f.Removed {
			lines = append(lines, line.Text)
		}
	}
	return lines, err
}

// awaitTests returns the tests that are known to run on a commit, and whether the store has such a
// list. It waits while another job verifies that commit, because the candidate cannot land before that job ends.
func (j *Job) awaitTests(ctx context.Context, commit change.Commit) (tests []testlist.Test, listed bool, err error) {
	defer slow.Step(ctx, "waiting for the gates of the work ahead of it")()
	key, err := j.testsKey(ctx, commit)
	if err != nil {
		return nil, false, err
	}
	deadline := time.Now().Add(time.Duration(j.Checkouts.Settings.Timeout))
	for {
		// The state is read first. A job that it shows as ended has already recorded its list.
		var beingVerified bool
		j.View(func(s *run.State) { beingVerified = s.Verifying(commit) })
		pass, err := j.Passes.Passed(ctx, key)
		if pass != nil {
			return convert[testlist.Test](pass.Tests), true, err
		}
		if err != nil || !beingVerified || time.Now().After(deadline) {
			return nil, false, err
		}
		select {
		case <-j.Stop.Done():
			return nil, false, j.Stop.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// recordTests stores the tests that are known to run on a commit.
func (j *Job) recordTests(ctx context.Context, commit change.Commit, tests []testlist.Test) error {
	key, err := j.testsKey(ctx, commit)
	if err != nil {
		return err
	}
	return j.Passes.RecordPass(ctx, key, store.Pass{Tests: convert[string](tests)})
}

// testsKey includes the time at which the run began, because a pruned run's id can be used again.
func (j *Job) testsKey(ctx context.Context, commit change.Commit) (string, error) {
	tree, err := j.Repo.Fingerprint(ctx, commit, nil)
	var began time.Time
	j.View(func(s *run.State) { began = s.Began })
	return workspace.Digest("tests", string(j.RunID), fmt.Sprint(began.Unix()), tree), err
}

// memberOf returns a function that reports whether a test is in the list.
func memberOf(tests []testlist.Test) func(testlist.Test) bool {
	set := make(map[testlist.Test]bool, len(tests))
	for _, t := range tests {
		set[t] = true
	}
	return func(t testlist.Test) bool { return set[t] }
}

// intersection returns the tests that are also in others, in their order.
func intersection(tests, others []testlist.Test) []testlist.Test {
	inOthers := memberOf(others)
	return slices.DeleteFunc(slices.Clone(tests), func(t testlist.Test) bool { return !inOthers(t) })
}
