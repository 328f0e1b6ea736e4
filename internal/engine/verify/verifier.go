package verify

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/codemap/codeview"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/engine/checkout"
	"github.com/symphony/symphony/internal/engine/gate"
	"github.com/symphony/symphony/internal/engine/gate/testlist"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/workspace"
)

// verifier runs gates on one commit, and skips those that have passed on the same inputs before.
// It checks the commit out only when a gate has to run. The caller releases it.
type verifier struct {
	*Job
	// change.After is the commit under test, and change.Before is its base.
	change change.Change
	// scope holds the packages that the change affects.
	scope codeview.Scope
	// uncached makes every gate run, even if it has passed before, and turns off Turborepo's cache.
	uncached bool
	// affectedOnly is set if gates run only for the affected packages. That mode trusts the dependencies that
	// packages declare, so it trusts Turborepo's cached results too.
	affectedOnly bool

	// failed holds the keys under which gates have failed. A later pass under such a key was luck, and is not kept.
	failed map[string]bool

	suite    gate.Suite
	checkout *checkout.Checkout // nil until a gate has to run
	// environmentDigest, refsDigest and the commit's message cover what a gate can see besides the tree. Each is computed once.
	environmentDigest, refsDigest, message func() (string, error)

	// coverage and tests are collected from the gates that passed.
	coverage map[string]float64
	tests    []testlist.Test
}

// newVerifier returns a verifier for a change to some files. With no files, all packages count as affected.
func (j *Job) newVerifier(ctx context.Context, edit change.Change, files []string) (*verifier, error) {
	scope, err := j.Code.Scope(ctx, edit.After, files)
	v := &verifier{Job: j, change: edit, scope: scope, coverage: map[string]float64{}, failed: map[string]bool{}}
	v.environmentDigest = sync.OnceValues(func() (string, error) { return j.digestEnvironment(ctx) })
	v.refsDigest = sync.OnceValues(func() (string, error) { return j.Repo.RefsDigest(ctx) })
	v.message = sync.OnceValues(func() (string, error) { return j.Repo.Message(ctx, edit.After) })
	v.suite.Open = func() (gate.Runner, error) { return v.open(ctx) }
	v.suite.Ran = func(name string, outcome run.GateOutcome, took time.Duration) {
		j.Post(run.GateRan{Job: j.ID, Gate: name, Outcome: outcome, Took: took})
	}
	return v, err
}

// newUnloggedVerifier is newVerifier for an extra run of the gates, which adds no events to the
// run's log. The transcript gets a heading that ends with why.
func (j *Job) newUnloggedVerifier(ctx context.Context, edit change.Change, files []string, why string) (*verifier, error) {
	fmt.Fprintf(j.Checkouts.Output, "# The gates on %s, %s.\n", edit.After.Short(), why)
	v, err := j.newVerifier(ctx, edit, files)
	v.suite.Ran = func(string, run.GateOutcome, time.Duration) {}
	return v, err
}

// release gives back the workspace, if the verifier holds one. It may be called more than once.
func (v *verifier) release() {
	if v.checkout != nil {
		v.checkout.Release()
		v.checkout = nil
	}
}

// open checks the commit out afresh. It returns a [*workspace.SetupError] if setup fails.
func (v *verifier) open(ctx context.Context) (runner gate.Runner, err error) {
	if v.checkout == nil {
		v.checkout, err = v.checkOut(v.change.After)
	} else {
		err = v.refill()
	}
	if err == nil && v.checkout.LostBuilds() {
		err = v.rebuildCaches(ctx)
	}
	if err == nil && !v.affectedOnly {
		err = v.checkout.ForgetTurboResults()
	}
	if err != nil {
		return runner, err
	}
	if v.checkout.SetupError != nil {
		return runner, v.checkout.SetupError
	}
	runner = v.checkout.GateRunner(v.change.Before, v.scope)
	runner.Reporters = reportersDir(v.Checkouts)
	if v.uncached {
		runner.Place = runner.Place.With("TURBO_FORCE=true")
	}
	return runner, nil
}

// refill checks the commit under test out again, in the same workspace.
func (v *verifier) refill() error {
	return v.checkout.Fill(v.Stop, checkout.At(v.change.After), v.GateSet.Setup)
}

// rebuildCaches refills lost build caches. It runs the gates on the run's base, and then checks the commit
// under test out again. That commit would have had to build everything anyway, and the workspace is allowed
// to keep what the base builds.
func (v *verifier) rebuildCaches(ctx context.Context) error {
	defer slow.Step(ctx, "filling the workspace's build caches")()
	var base change.Commit
	var chain gatespec.Toolchain
	v.View(func(s *run.State) { base, chain = s.Base, s.Rules.Toolchain })
	if base == v.change.After {
		return nil
	}
	fmt.Fprintf(v.Checkouts.Output, "# The gates on %s, to fill this workspace's build caches.\n", base.Short())
	scope, err := v.Code.Scope(ctx, base, nil)
	if err != nil {
		return err
	}
	c := v.checkout
	if err := c.Fill(v.Stop, checkout.At(base), chain.Setup); err != nil {
		return err
	}
	if c.SetupError == nil {
		for _, g := range chain.Gates {
			result, err := c.GateRunner(base, scope).Exec(v.Stop, g)
			if err != nil {
				return err
			}
			if result.Failure != "" {
				break
			}
			if err := c.KeepBuilds(); err != nil {
				return err
			}
		}
	}
	if err := c.TrustBuilds(); err != nil {
		return err
	}
	return v.refill()
}

// steps returns the gate runs that a commit needs in order to land.
func (v *verifier) steps(affectedOnly bool) []gate.Step {
	return gate.Steps(v.GateSet.Gates, v.scope.Command, affectedOnly)
}

// runCached runs a step, unless it has passed before on the same inputs.
func (v *verifier) runCached(ctx context.Context, step gate.Step) (result gate.Result, err error) {
	key, err := v.passKey(ctx, step.Gate)
	var pass *store.Pass
	if err == nil && !v.uncached {
		pass, err = v.findPass(ctx, key)
	}
	if err != nil {
		return result, err
	}
	if pass != nil {
		v.suite.Skip(step, pass.LeftOutputs)
		v.suite.Ran(step.Name, run.GateCached, 0)
	} else {
		if result, err = v.run(step); err != nil {
			return result, err
		}
		v.failed[key] = v.failed[key] || result.Flaky || result.Failure != ""
		if result.Failure != "" {
			return result, nil
		}
		pass = &store.Pass{Tests: convert[string](result.Tests), LeftOutputs: result.LeftOutputs}
		if percent, ok := check.Coverage(result.Output); ok {
			pass.Coverage = &percent
		}
		if !v.failed[key] {
			err = v.recordPass(ctx, key, *pass, result.ReadHistory && len(step.Inputs) == 0)
		}
	}
	if !step.Early {
		v.tests = append(v.tests, convert[testlist.Test](pass.Tests)...)
		if pass.Coverage != nil {
			v.coverage[step.Name] = *pass.Coverage
		}
	}
	return result, err
}

// findPass returns a pass that counts for the commit under test, or nil.
func (v *verifier) findPass(ctx context.Context, key string) (*store.Pass, error) {
	pass, err := v.Passes.Passed(ctx, key)
	if pass != nil || err != nil {
		return pass, err
	}
	if key, err = v.withHistory(key); err != nil {
		return nil, err
	}
	return v.Passes.Passed(ctx, key)
}

// recordPass remembers a pass. If it depends on the history, it counts only for commits with the same history.
func (v *verifier) recordPass(ctx context.Context, key string, pass store.Pass, dependsOnHistory bool) (err error) {
	if dependsOnHistory {
		if key, err = v.withHistory(key); err != nil {
			return err
		}
	}
	return v.Passes.RecordPass(ctx, key, pass)
}

// withHistory adds the base commit and the commit's message to a key. It leaves out the commit's own id,
// which differs each time that the same candidate is built.
func (v *verifier) withHistory(key string) (string, error) {
	message, err := v.message()
	return workspace.Digest(key, string(v.change.Before), message), err
}

// run runs a step, whatever has passed before, and masks the secrets in its output.
func (v *verifier) run(step gate.Step) (gate.Result, error) {
	result, err := v.suite.Run(v.Stop, step)
	result.Output = v.Checker.Mask(result.Output)
	return result, err
}

// passKey returns a digest of everything that a gate can see, apart from the history. If the gate declares its
// inputs, the key leaves out the other files, the base commit and the user's refs.
func (v *verifier) passKey(ctx context.Context, g gatespec.Gate) (string, error) {
	environment, err := v.environmentDigest()
	if err != nil {
		return "", err
	}
	parts := slices.Concat([]string{g.Run, v.scope.Folders(), environment}, g.Rewrites)
	commits := []change.Commit{v.change.After}
	if len(g.Inputs) == 0 {
		refs, err := v.refsDigest()
		if err != nil {
			return "", err
		}
		parts, commits = append(parts, refs), append(commits, v.change.Before)
	}
	for _, commit := range commits {
		files, err := v.Repo.Fingerprint(ctx, commit, g.Inputs)
		if err != nil {
			return "", err
		}
		parts = append(parts, files)
	}
	return workspace.Digest(parts...), nil
}

// digestEnvironment covers the environment variables, the copied files, the installed tools and the setup commands.
func (j *Job) digestEnvironment(ctx context.Context) (string, error) {
	p := j.Checkouts
	copied, err := p.Pool.CopyDigest(ctx, p.Settings.Copy)
	parts := append(slices.Sorted(slices.Values(p.Env)), copied, p.ToolsDigest(j.GateSet.Toolchain), reportersDir(p))
	for _, step := range j.GateSet.Setup {
		parts = append(parts, step.Run)
	}
	return workspace.Digest(parts...), err
}
