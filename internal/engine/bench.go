package engine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/codemap/codeview"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/engine/gate"
	"github.com/symphony/symphony/internal/engine/gate/testlist"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// bench is where one commit is put through its gates. It checks the commit out
// only when some gate has to run. The caller releases it.
type bench struct {
	*job
	// change.After is under test, and change.Before lies beneath it.
	change change.Change
	// scope is the packages that the change affects.
	scope codeview.Scope
	// fresh says to use no earlier pass, and no cache of turbo's.
	fresh bool
	// partial says that gates run for the affected packages alone, so the declared dependencies are trusted.
	partial bool

	suite    gate.Suite
	checkout *checkout
	// surroundings and refs sum up what gates can see beside the tree.
	surroundings, refs func() (string, error)

	coverage map[string]float64
	// tests are those that the gates which passed have run.
	tests []testlist.Test
}

// bench returns a bench for a change to some files. With no files, all packages count as affected.
func (j *job) bench(ctx context.Context, edit change.Change, files []string) (*bench, error) {
	scope, err := j.Code.Scope(ctx, edit.After, files)
	b := &bench{job: j, change: edit, scope: scope, coverage: map[string]float64{}}
	b.surroundings = sync.OnceValues(func() (string, error) { return b.sumSurroundings(ctx) })
	b.refs = sync.OnceValues(func() (string, error) { return j.Repo.RefsDigest(ctx) })
	b.suite.Open = func() (gate.Runner, error) { return b.open(ctx) }
	b.suite.Ran = func(name string, outcome run.GateOutcome, took time.Duration) {
		j.post(ctx, run.GateRan{Job: j.ID, Gate: name, Outcome: outcome, Took: took})
	}
	return b, err
}

// aside returns a bench for a commit other than the job's own, whose runs are not logged as events.
func (j *job) aside(ctx context.Context, edit change.Change, files []string, why string) (*bench, error) {
	fmt.Fprintf(j.transcript, "# The gates on %s, %s.\n", edit.After.Short(), why)
	b, err := j.bench(ctx, edit, files)
	b.suite.Ran = func(string, run.GateOutcome, time.Duration) {}
	return b, err
}

func (b *bench) release() {
	if b.checkout != nil {
		b.checkout.Release()
	}
}

// open returns a *[workspace.SetupError] if the commit cannot be prepared.
func (b *bench) open(ctx context.Context) (runner gate.Runner, err error) {
	if b.checkout == nil {
		b.checkout, err = b.checkOutForGates(ctx, b.change.After)
	} else {
		err = b.fill(b.checkout)
	}
	if err == nil && b.checkout.LostBuilds() {
		err = b.buildBase(ctx)
	}
	if err == nil && !b.partial {
		err = b.checkout.ForgetTurboResults()
	}
	if err != nil {
		return runner, err
	}
	if b.checkout.unprepared != nil {
		return runner, b.checkout.unprepared
	}
	runner = b.runner(b.checkout, b.change.Before, b.scope)
	if runner.Reporters = b.reporters(); b.fresh {
		runner.Place = runner.Place.With("TURBO_FORCE=true")
	}
	return runner, nil
}

// steps returns the runs of the gates that a commit needs in order to land.
func (b *bench) steps(affectedOnly bool) []gate.Step {
	return gate.Steps(b.bar.Gates, b.scope.Command, affectedOnly)
}

// gate runs a step, unless it has passed on all the same inputs.
func (b *bench) gate(ctx context.Context, step gate.Step) (result gate.Result, err error) {
	key, err := b.key(ctx, step.Gate)
	var pass *store.Pass
	if err == nil && !b.fresh {
		pass, err = b.log.Passed(ctx, key)
	}
	if err != nil {
		return result, err
	}
	if pass != nil {
		b.suite.Skip(step, pass.LeftOutputs)
		b.suite.Ran(step.Name, run.GateCached, 0)
	} else {
		if result, err = b.command(step); err != nil || result.Failure != "" {
			return result, err
		}
		pass = &store.Pass{Tests: convert[string](result.Tests), LeftOutputs: result.LeftOutputs}
		if percent, ok := check.Coverage(result.Output); ok {
			pass.Coverage = &percent
		}
		if !result.Flaky {
			err = b.log.RecordPass(ctx, key, *pass)
		}
	}
	if !step.Early {
		if b.tests = append(b.tests, convert[testlist.Test](pass.Tests)...); pass.Coverage != nil {
			b.coverage[step.Name] = *pass.Coverage
		}
	}
	return result, err
}

func convert[To, From ~string](from []From) (to []To) {
	for _, text := range from {
		to = append(to, To(text))
	}
	return to
}

// command runs a step, whatever has passed before.
func (b *bench) command(step gate.Step) (gate.Result, error) {
	result, err := b.suite.Run(b.stop, step)
	result.Output = b.Checker.Mask(result.Output)
	return result, err
}

// key covers all that a gate can see. One that declares its inputs is taken at
// its word that the other files, the commit beneath and the user's refs do not matter.
func (b *bench) key(ctx context.Context, g gatespec.Gate) (string, error) {
	surroundings, err := b.surroundings()
	if err != nil {
		return "", err
	}
	parts := slices.Concat([]string{g.Run, b.scope.Folders(), surroundings}, g.Rewrites)
	commits := []change.Commit{b.change.After}
	if len(g.Inputs) == 0 {
		refs, err := b.refs()
		if err != nil {
			return "", err
		}
		parts, commits = append(parts, refs), append(commits, b.change.Before)
	}
	for _, commit := range commits {
		files, err := b.Repo.Fingerprint(ctx, commit, g.Inputs)
		if err != nil {
			return "", err
		}
		parts = append(parts, files)
	}
	return digest(parts...), nil
}

func (b *bench) sumSurroundings(ctx context.Context) (string, error) {
	copied, err := b.Pool.CopyDigest(ctx, b.Settings.Copy)
	parts := append(slices.Sorted(slices.Values(b.env)), copied, b.installedTools(b.bar.Toolchain), b.reporters())
	for _, step := range b.bar.Setup {
		parts = append(parts, step.Run)
	}
	return digest(parts...), err
}

func digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}
