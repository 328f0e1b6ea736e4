package verify

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/codemap/syntax"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/engine/checkout"
	"github.com/symphony/symphony/internal/engine/gate"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workspace/toolchain"
)

// proveTests sends back a test writer's task if its new tests pass without the code that they
// cover. It applies only to code that this run wrote.
func (c candidate) proveTests(ctx context.Context) error {
	if c.order.Revert {
		return nil
	}
	for _, part := range c.order.Parts {
		var covered []string
		p := proof{candidate: c}
		c.View(func(s *run.State) {
			if t := s.Task(part.Task); t.Role == run.TestRole && !t.Waived(run.ProofWaived) {
				covered, p.base, p.baseGates = s.FilesUnderTest(t), s.Base, s.Rules.Toolchain.Gates
			}
		})
		if covered = slices.DeleteFunc(covered, isManifest); len(covered) == 0 {
			continue
		}
		diff, err := c.Repo.Diff(ctx, part.Change)
		if err != nil {
			return err
		}
		findings, err := c.Checker.Prove(ctx, c.checkInput(ctx, part.Task, part.Change, diff), covered, func(tests, files []string) (check.Trial, error) {
			return p.try(ctx, tests, files)
		})
		if err != nil {
			return err
		}
		blocking, waivers := c.triage(c.unwaived(part.Task, findings))
		c.result.Waivers = append(c.result.Waivers, waivers...)
		if len(blocking) > 0 {
			c.result.Blamed = part.Task
			c.result.Setback = &run.Setback{Cause: run.FailedCheck, Summary: "its tests prove nothing", Evidence: check.Lines(blocking), Waiver: run.ProofWaived}
			return nil
		}
	}
	return nil
}

// proof runs a candidate's new tests on the run's base, where only the tests can make a gate fail. Removing
// the code from the branch instead would also break the code's callers.
type proof struct {
	candidate
	base change.Commit
	// baseGates are the gates that the base already had.
	baseGates []gatespec.Gate
}

// isManifest reports whether a file says how code is built or tested, and is not itself source code.
func isManifest(file string) bool {
	_, isSource := syntax.LanguageOf(file)
	return toolchain.AffectsToolchain(file) && !isSource
}

// try runs tests on the base, with some of the candidate's files added. If that is inconclusive, the
// tests' package may be new, so try runs them again with the manifests that the run changed. With
// manifests and no code a gate may fail for any reason, so in that second trial only a pass counts.
func (p proof) try(ctx context.Context, tests, files []string) (check.Trial, error) {
	defer slow.Step(ctx, "trying the new tests without the code that they cover")()
	trial, err := p.tryOnce(ctx, tests, files)
	if err != nil || trial.Inconclusive == nil {
		return trial, err
	}
	changed, err := p.Repo.Changed(ctx, change.Change{Before: p.base, After: p.result.Commit})
	manifests := slices.DeleteFunc(changed, func(file string) bool { return !isManifest(file) || slices.Contains(files, file) })
	if err != nil || len(manifests) == 0 {
		return trial, err
	}
	trial, err = p.tryOnce(ctx, tests, slices.Concat(files, manifests))
	if !trial.Pass && trial.Inconclusive == nil {
		trial.Inconclusive = errors.New("their package came with this run, so without its code a gate may fail whatever the tests do")
	}
	return trial, err
}

// tryOnce runs the gates on the base with the candidate's version of files. If they pass, it
// corrupts the tests and runs the gates again, to learn whether any gate runs the tests at all.
func (p proof) tryOnce(ctx context.Context, tests, files []string) (check.Trial, error) {
	commit, err := p.Repo.Restore(ctx, p.base, p.result.Commit, files)
	if err != nil {
		return check.Trial{}, err
	}
	c, err := p.checkOut(commit)
	if err != nil {
		return check.Trial{}, err
	}
	defer c.Release()
	if c.SetupError != nil {
		return check.Trial{Inconclusive: errors.New("setup fails without the code that these tests cover")}, nil
	}

	fmt.Fprintf(p.Checkouts.Output, "# %s, without the code that it covers. A gate should fail.\n", english.List(tests))
	failed, err := p.runGatesFor(ctx, c, tests)
	switch {
	case err != nil:
		return check.Trial{}, err
	case slices.ContainsFunc(p.baseGates, func(g gatespec.Gate) bool { return g.Name == failed }):
		return check.Trial{Pass: false}, nil // The tests need the code, as they should.
	case failed != "":
		return check.Trial{Inconclusive: fmt.Errorf("the gate %s came with this run, so without the code it may fail whatever the tests do", failed)}, nil
	}

	if err := corrupt(c.Dir, tests); err != nil {
		return check.Trial{}, err
	}
	fmt.Fprintln(p.Checkouts.Output, "# The same with the tests made invalid, to see whether a gate runs them at all.")
	if failed, err = p.runGatesFor(ctx, c, tests); failed == "" { // The tests' author is not to blame for that.
		return check.Trial{Inconclusive: errors.New("no gate runs these tests")}, err
	}
	return check.Trial{Pass: true}, err
}

// runGatesFor runs the gates for the tests' packages, and returns the name of the first that fails.
func (p proof) runGatesFor(ctx context.Context, c *checkout.Checkout, tests []string) (failed string, err error) {
	scope, err := p.Code.Scope(ctx, c.Tree.After, tests)
	if err != nil {
		return "", err
	}
	for _, step := range gate.AffectedOnly(p.GateSet.Gates, scope.Command) {
		if slices.Contains(p.order.AllowedFailures, step.Name) {
			continue
		}
		if ran, err := c.GateRunner(p.base, scope).Exec(p.Stop, step.Gate); err != nil || ran.Failure != "" {
			return step.Name, err
		}
	}
	return "", nil
}

// corrupt replaces files with text that is a syntax error in every language. It follows no symbolic link.
func corrupt(dir string, files []string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range files {
		if root.Remove(file) == nil {
			err = errors.Join(err, root.WriteFile(file, []byte(")( this is no test\n"), 0o700))
		}
	}
	return err
}
