package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/run"
)

// prove holds a test role's tests to failing without the code that they cover,
// where this run wrote that code.
func (j *job) prove(ctx context.Context, order run.VerifyStarted, verdict *run.VerifyEnded) error {
	if order.Revert || len(j.bar.Gates) == 0 || slices.Contains(j.Settings.Checks.Off, config.CheckProof) {
		return nil
	}
	for _, part := range order.Parts {
		var base run.Commit
		var own, code []string
		j.view(ctx, func(s *run.State) {
			if t := s.Task(part.Task); t.Role == run.TestRole {
				base, own, code = s.Base, t.Files(), slices.DeleteFunc(s.Covered(t), check.IsTest)
			}
		})
		tests := slices.DeleteFunc(slices.Clone(own), func(file string) bool { return !check.IsTest(file) })
		if len(tests) == 0 || len(code) == 0 {
			continue
		}
		// On the base, these tests are all that can make a gate fail.
		alone, err := j.Repo.Restore(ctx, base, verdict.Commit, own)
		if err != nil {
			return err
		}
		idle, err := j.passRegardless(ctx, run.Change{Before: base, After: alone}, tests, order.Excused)
		if err != nil {
			return err
		}
		if idle {
			verdict.Blamed, verdict.Setback = part.Task, &run.Setback{Cause: run.FailedCheck, Paths: tests, Summary: fmt.Sprintf(
				"its tests prove nothing: %s pass with the code that they cover (%s) taken out. Assert what that code does", run.List(tests), run.List(code))}
			return nil
		}
	}
	return nil
}

// passRegardless says that the gates run these tests, and pass.
func (j *job) passRegardless(ctx context.Context, tree run.Change, tests, excused []string) (bool, error) {
	c, err := j.checkOut(ctx, at(tree.After))
	if err != nil {
		return false, err
	}
	defer c.Release()
	scope, err := j.Code.Scope(ctx, tree.After, tests)
	if err != nil || c.unprepared != nil {
		return false, err
	}
	green := func(why string) (bool, error) {
		fmt.Fprintln(j.transcript, "#", why)
		for _, g := range j.bar.Gates {
			if g.Run = scope.Command(g); g.Run == "" || slices.Contains(excused, g.Name) {
				continue
			}
			if result, err := j.runner(ctx, c, tree.Before, scope).Exec(j.stop, g); err != nil || result.Failure != "" {
				return false, err
			}
		}
		return true, nil
	}
	if passes, err := green("The tests alone, without the code that they cover. A gate should fail."); !passes {
		return false, err
	}
	// If the gates do not mind the tests being ruined, they never ran them, which is not the author's fault.
	for _, file := range tests {
		if err := os.Remove(filepath.Join(c.Dir, file)); err == nil {
			err = os.WriteFile(filepath.Join(c.Dir, file), []byte(")( this is no test\n"), 0o700)
			if err != nil {
				return false, err
			}
		}
	}
	ignored, err := green("The same with the tests ruined, to see whether the gates run them at all.")
	if ignored {
		j.notice(ctx, "no gate runs "+run.List(tests)+", so it is not known that they prove anything")
	}
	return err == nil && !ignored, err
}
