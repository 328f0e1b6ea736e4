package engine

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
	"github.com/symphony/symphony/internal/engine/gate"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workspace/toolchain"
)

// prove holds a test role's new tests to failing without the code that they
// cover, where this run wrote that code.
func (j *job) prove(ctx context.Context, order run.VerifyStarted, verdict *run.VerifyEnded) error {
	if order.Revert {
		return nil
	}
	for _, part := range order.Parts {
		var covered []string
		p := proof{job: j, candidate: verdict.Commit, excused: order.AllowedFailures}
		j.view(ctx, func(s *run.State) {
			if t := s.Task(part.Task); t.Role == run.TestRole && !t.Waived(run.ProofWaived) {
				covered, p.base, p.greenOnBase = s.FilesUnderTest(t), s.Base, s.Rules.Toolchain.Gates
			}
		})
		if covered = slices.DeleteFunc(covered, isManifest); len(covered) == 0 {
			continue
		}
		diff, err := j.Repo.Diff(ctx, part.Change)
		if err != nil {
			return err
		}
		findings, err := j.Checker.Prove(ctx, j.examination(ctx, part.Task, part.Change, diff), covered, func(tests, files []string) (check.Trial, error) {
			return p.try(ctx, tests, files)
		})
		if err != nil {
			return err
		}
		idle, waivers := j.triage(ctx, findings)
		if verdict.Waivers = append(verdict.Waivers, waivers...); len(idle) > 0 {
			verdict.Blamed = part.Task
			verdict.Setback = &run.Setback{Cause: run.FailedCheck, Summary: "its tests prove nothing", Evidence: check.Lines(idle), Waiver: run.ProofWaived}
			return nil
		}
	}
	return nil
}

// A proof tries tests on the run's base, where they are all that can make a gate
// fail. Were the code taken out of the branch instead, its callers would break too.
type proof struct {
	*job
	base, candidate change.Commit
	greenOnBase     []gatespec.Gate
	excused         []string
}

// isManifest says that a file tells how code is built and tested, and is none itself.
func isManifest(file string) bool {
	_, source := syntax.LanguageOf(file)
	return toolchain.AffectsToolchain(file) && !source
}

// try runs tests with some files of the candidate. If that shows nothing, their
// package may be new, so they get the run's manifests too. With those and no code
// a gate may fail for any reason, so then only a pass counts.
func (p proof) try(ctx context.Context, tests, files []string) (check.Trial, error) {
	trial, err := p.trial(ctx, tests, files)
	if err != nil || trial.Inconclusive == nil {
		return trial, err
	}
	changed, err := p.Repo.Changed(ctx, change.Change{Before: p.base, After: p.candidate})
	manifests := slices.DeleteFunc(changed, func(file string) bool { return !isManifest(file) || slices.Contains(files, file) })
	if err != nil || len(manifests) == 0 {
		return trial, err
	}
	if trial, err = p.trial(ctx, tests, slices.Concat(files, manifests)); !trial.Pass && trial.Inconclusive == nil {
		trial.Inconclusive = errors.New("their package came with this run, so without its code a gate may fail whatever the tests do")
	}
	return trial, err
}

func (p proof) trial(ctx context.Context, tests, files []string) (check.Trial, error) {
	commit, err := p.Repo.Restore(ctx, p.base, p.candidate, files)
	if err != nil {
		return check.Trial{}, err
	}
	c, err := p.checkOutForGates(ctx, commit)
	if err != nil {
		return check.Trial{}, err
	}
	defer c.Release()
	if c.unprepared != nil {
		return check.Trial{Inconclusive: errors.New("setup fails without the code that these tests cover")}, nil
	}
	fmt.Fprintf(p.transcript, "# %s, without the code that it covers. A gate should fail.\n", english.List(tests))
	switch red, err := p.firstRed(ctx, c, tests); {
	case err != nil, slices.ContainsFunc(p.greenOnBase, func(g gatespec.Gate) bool { return g.Name == red }):
		return check.Trial{}, err
	case red != "":
		return check.Trial{Inconclusive: fmt.Errorf("the gate %s came with this run, so without the code it may fail whatever the tests do", red)}, nil
	}
	if err := ruin(c.Dir, tests); err != nil {
		return check.Trial{}, err
	}
	fmt.Fprintln(p.transcript, "# The same with the tests ruined, to see whether a gate runs them at all.")
	red, err := p.firstRed(ctx, c, tests)
	if red == "" { // That is not their author's fault.
		return check.Trial{Inconclusive: errors.New("no gate runs these tests")}, err
	}
	return check.Trial{Pass: true}, err
}

// firstRed runs the gates for the tests' packages, and names the first that fails.
func (p proof) firstRed(ctx context.Context, c *checkout, tests []string) (string, error) {
	scope, err := p.Code.Scope(ctx, c.tree.After, tests)
	if err != nil {
		return "", err
	}
	for _, step := range gate.AffectedOnly(p.bar.Gates, scope.Command) {
		if slices.Contains(p.excused, step.Name) {
			continue
		}
		if result, err := p.runner(c, p.base, scope).Exec(p.stop, step.Gate); err != nil || result.Failure != "" {
			return step.Name, err
		}
	}
	return "", nil
}

// ruin replaces files with what no language can run. It follows no link.
func ruin(dir string, files []string) error {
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
