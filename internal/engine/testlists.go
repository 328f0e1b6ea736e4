package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/engine/gate/testlist"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// The store keeps, for each tree of a run, the tests that are known to run on it.
// A candidate's tests are compared with those of the tree beneath it. Gates may
// choose their tests by what has changed, so a test that seems to be missing counts
// only once the same gates have been seen to run it on the tree beneath.

// reporters is the folder for [gate.Runner.Reporters].
func (e *Engine) reporters() string {
	if !e.Checker.ComparesTests() {
		return ""
	}
	return filepath.Join(e.Home, "reporters")
}

// compareTests holds a candidate for a person if tests have stopped running.
func (b *bench) compareTests(ctx context.Context, order run.VerifyStarted, verdict *run.VerifyEnded) error {
	known, listed, err := b.awaitTests(ctx, order.Onto)
	if err != nil {
		return err
	}
	if listed && len(testlist.Missing(known, b.tests, nil)) == 0 {
		return b.recordTests(ctx, verdict.Commit, b.tests)
	}
	removed, err := b.removedLines(ctx)
	if err != nil {
		return err
	}
	suspects := testlist.Missing(known, b.tests, removed)
	var missing []testlist.Test
	if len(suspects) > 0 || !listed {
		before, err := b.listTests(ctx, at(order.Onto), order, verdict)
		if err != nil {
			return err
		}
		if missing = testlist.Missing(before, b.tests, removed); listed {
			missing = among(missing, suspects) // A name that differs on each run is in only one of the two.
		}
	}
	if err := b.askAbout(ctx, missing, removed, order, verdict); err != nil {
		return err
	}
	// The other suspects were merely not chosen this time.
	return b.recordTests(ctx, verdict.Commit, append(slices.DeleteFunc(suspects, contains(missing)), b.tests...))
}

// askAbout sets the candidate back for its missing tests, unless the plan, the settings or a person allows for them.
func (b *bench) askAbout(ctx context.Context, missing []testlist.Test, removed []string, order run.VerifyStarted, verdict *run.VerifyEnded) error {
	planned, mayDelete := order.Revert || order.Merges != "", b.Checker.AllowsDeletedTests()
	b.eachTask(ctx, order, func(t *run.Task) { planned, mayDelete = planned || t.ChangesTests, mayDelete || t.ChecksWaived() })
	if mayDelete {
		missing = slices.DeleteFunc(slices.Clone(missing), func(t testlist.Test) bool { return t.NamedIn(removed) })
	}
	approved := func() (approved bool) {
		b.eachTask(ctx, order, func(t *run.Task) { approved = approved || t.Waived(approvalOf(missing)) })
		return approved
	}
	if len(missing) == 0 || planned || approved() {
		return nil
	}
	// A cache may have kept the tests out of the output, and nobody is asked on such evidence.
	after, err := b.listTests(ctx, b.change, order, verdict)
	if missing = among(missing, testlist.Missing(append(slices.Clone(missing), b.tests...), after, nil)); err != nil || len(missing) == 0 || approved() {
		return err
	}
	blocking, waivers := b.triage(ctx, []check.Finding{b.Checker.MissingTests(convert[string](missing))})
	if verdict.Waivers = append(verdict.Waivers, waivers...); len(blocking) > 0 {
		verdict.Setback = &run.Setback{Cause: run.MissingTests, Summary: "tests have stopped running", Evidence: check.Lines(blocking), Waiver: approvalOf(missing)}
	}
	return nil
}

func approvalOf(missing []testlist.Test) run.VerdictKey {
	return run.MissingTestsApproval(digest(convert[string](missing)...)[:12])
}

func (j *job) eachTask(ctx context.Context, order run.VerifyStarted, visit func(*run.Task)) {
	j.view(ctx, func(s *run.State) {
		for _, part := range order.Parts {
			if t := s.Task(part.Task); t != nil {
				visit(t)
			}
		}
	})
}

func contains(tests []testlist.Test) func(testlist.Test) bool {
	set := make(map[testlist.Test]bool, len(tests))
	for _, t := range tests {
		set[t] = true
	}
	return func(t testlist.Test) bool { return set[t] }
}

// among returns those of the tests that are among the others.
func among(tests, others []testlist.Test) []testlist.Test {
	known := contains(others)
	return slices.DeleteFunc(slices.Clone(tests), func(t testlist.Test) bool { return !known(t) })
}

// listTests runs a candidate's gates afresh on a tree, and returns the tests that they ran.
func (j *job) listTests(ctx context.Context, edit change.Change, order run.VerifyStarted, verdict *run.VerifyEnded) ([]testlist.Test, error) {
	b, err := j.aside(ctx, edit, affecting(order, verdict.Files), "to see which tests they run")
	if err != nil {
		return nil, err
	}
	defer b.release()
	b.fresh = true
	if edit.After == order.Onto { // The set-up and gates that came with the candidate may not work without it.
		before := *j
		b.job = &before
		j.view(ctx, func(s *run.State) { before.bar = s.GateSet })
	}
	for _, step := range b.steps(verdict.AffectedOnly) {
		if step.Early || slices.Contains(verdict.Red, step.Name) {
			continue
		}
		if _, err := b.gate(ctx, step); err != nil {
			return nil, err
		}
	}
	return b.tests, nil
}

func (b *bench) removedLines(ctx context.Context) (lines []string, err error) {
	diff, err := b.Repo.Diff(ctx, b.change)
	for _, f := range diff.Files {
		for _, line := range f.Removed {
			lines = append(lines, line.Text)
		}
	}
	return lines, err
}

// awaitTests returns the tests that are known to run on a commit. It waits while
// another job runs the gates there, since the candidate cannot land before that one ends.
func (j *job) awaitTests(ctx context.Context, commit change.Commit) (tests []testlist.Test, listed bool, err error) {
	key, err := j.testsKey(ctx, commit)
	for deadline := time.Now().Add(time.Duration(j.Settings.Timeout)); err == nil; {
		var coming bool
		j.view(ctx, func(s *run.State) { coming = s.Verifying(commit) })
		var pass *store.Pass
		if pass, err = j.log.Passed(ctx, key); pass != nil {
			return convert[testlist.Test](pass.Tests), true, err
		}
		if !coming || time.Now().After(deadline) {
			break
		}
		select {
		case <-j.stop.Done():
			err = j.stop.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil, false, err
}

func (j *job) recordTests(ctx context.Context, commit change.Commit, tests []testlist.Test) error {
	key, err := j.testsKey(ctx, commit)
	if err != nil {
		return err
	}
	return j.log.RecordPass(ctx, key, store.Pass{Tests: convert[string](tests)})
}

func (j *job) testsKey(ctx context.Context, commit change.Commit) (string, error) {
	tree, err := j.Repo.Fingerprint(ctx, commit, nil)
	var began time.Time
	j.view(ctx, func(s *run.State) { began = s.Began })
	return digest("tests", string(j.log.ID), fmt.Sprint(began.Unix()), tree), err
}
