package engine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/codeview"
	"github.com/symphony/symphony/internal/gate"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/sandbox"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/workspace"
)

// bench is where one commit is put through its gates. It checks the commit out
// only when some gate has to run. The caller releases it.
type bench struct {
	*job
	// change.After is under test, and change.Before lies beneath it.
	change   run.Change
	checkout *checkout
	coverage map[string]float64
}

func (j *job) bench(change run.Change) *bench {
	return &bench{job: j, change: change, coverage: map[string]float64{}}
}

func (b *bench) release() {
	if b.checkout != nil {
		b.checkout.Release()
		b.checkout = nil
	}
}

// ready returns a *[workspace.SetupError] if the commit cannot be prepared.
func (b *bench) ready(ctx context.Context) (err error) {
	if b.checkout == nil {
		if b.checkout, err = b.checkOut(ctx, at(b.change.After)); err != nil {
			return err
		}
	}
	if b.checkout.unprepared != nil {
		return b.checkout.unprepared
	}
	return nil
}

// gate runs a gate for a scope, unless it has passed on all the same inputs.
func (b *bench) gate(ctx context.Context, g run.Gate, scope codeview.Scope) (gate.Result, error) {
	if g.Run = scope.Command(g); g.Run == "" {
		return gate.Result{}, nil
	}
	key, err := b.key(ctx, g, scope)
	if err != nil {
		return gate.Result{}, err
	}
	pass, err := b.log.Passed(ctx, key)
	if err != nil {
		return gate.Result{}, err
	}
	var result gate.Result
	if pass != nil {
		b.post(ctx, run.GateRan{Job: b.ID, Gate: g.Name, Outcome: run.GateCached})
	} else {
		if result, err = b.command(ctx, g, scope); err != nil || result.Failure != "" {
			return result, err
		}
		pass = &store.Pass{}
		if percent, ok := check.Coverage(result.Output); ok {
			pass.Coverage = &percent
		}
		if !result.Flaky {
			err = b.log.RecordPass(ctx, key, *pass)
		}
	}
	if pass.Coverage != nil {
		b.coverage[g.Name] = *pass.Coverage
	}
	return result, err
}

// command runs a command as a gate, and leaves the checkout fit for the next.
func (b *bench) command(ctx context.Context, g run.Gate, scope codeview.Scope) (gate.Result, error) {
	if err := b.ready(ctx); err != nil {
		return gate.Result{}, err
	}
	result, err := b.runner(ctx, b.checkout, b.change.Before, scope).Run(b.stop, g)
	if result.Failure != "" {
		result.Output = sandbox.Advise(b.Sandbox, result.Output)
	}
	if result.Dirtied {
		b.release()
	}
	result.Output = b.Checker.Mask(result.Output)
	return result, err
}

// key covers all that a gate can see. One that declares its inputs is taken at
// its word that the other files, and the commit beneath, do not matter.
func (b *bench) key(ctx context.Context, g run.Gate, scope codeview.Scope) (string, error) {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", slices.Concat([]string{g.Run, scope.Folders()}, slices.Sorted(slices.Values(b.env))))
	for _, step := range b.bar.Setup {
		fmt.Fprintf(hash, "%q", step.Run)
	}
	commits := []run.Commit{b.change.After, b.change.Before}
	if len(g.Inputs) > 0 {
		commits = commits[:1]
	}
	for _, commit := range commits {
		files, err := b.Repo.Fingerprint(ctx, commit, g.Inputs)
		if err != nil {
			return "", err
		}
		fmt.Fprint(hash, files)
	}
	if len(b.Settings.Copy) > 0 {
		if err := b.ready(ctx); err != nil {
			return "", err
		}
		copied, err := b.checkout.Copied(ctx, b.Settings.Copy)
		if err != nil {
			return "", err
		}
		fmt.Fprint(hash, copied)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}

// setupFault is for setup that fails where no agent can be the cause.
func setupFault(err *workspace.SetupError) error {
	if agent.Unrunnable(err.Exit, err.Output) {
		return fmt.Errorf("%w\nMend `setup` in the settings, or install what it needs. %s", err, agent.CommitIt)
	}
	return fmt.Errorf("%w\nMend `setup` in the settings, or install what it needs", err)
}
