package engine

import (
	"cmp"
	"context"

	"github.com/symphony/symphony/internal/agent/team"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/check/secret"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/run"
)

// caller returns the team's tools that only an attempt's agent has. The team's server calls them
// from its own goroutines, so each is guarded.
func (a *attempt) caller(tools []string) team.Caller {
	return team.Caller{
		Tools: tools,
		RunGates: func(ctx context.Context) (report string, passed bool, err error) {
			err = a.guard(func() (err error) {
				report, passed, err = a.runGates(ctx)
				return err
			})
			return report, passed, err
		},
		Checkpoint: func(ctx context.Context) (in run.Input, err error) {
			err = a.guard(func() (err error) {
				in, err = a.checkpoint(ctx)
				return err
			})
			return in, err
		},
		BeforeCall: func(ctx context.Context, arguments string) {
			a.guardFunc(func() { a.learnSecretsBeforeCall(ctx, arguments) })
		},
	}
}

// checkpoint returns the input that submits a part of the agent's work for review. It refuses a part
// that fails the built-in checks, which saves a review and shows no reviewer a secret.
func (a *attempt) checkpoint(ctx context.Context) (run.Input, error) {
	work, diff, err := a.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	failures, err := a.verification().CheckUnfinished(ctx, a.Task, work.Change, diff)
	if err != nil {
		return nil, err
	}
	if len(failures) > 0 {
		return nil, run.Refusal("this part does not pass the built-in checks, so it is not handed in:\n" + check.Lines(failures))
	}
	var previous change.Commit
	a.view(func(s *run.State) {
		if last := s.Task(a.Task).Latest().Checkpoint; last != nil {
			previous = last.After
		}
	})
	patch, err := a.Repo.Patch(ctx, change.Change{Before: cmp.Or(previous, work.Before), After: work.After}, nil, maxEvidence)
	work.Leftovers = a.start.leftovers()
	return run.Checkpointed{Job: a.ID, Work: work, Patch: a.Checker.Mask(patch)}, err
}

// snapshot commits the agent's files as they are now, and describes them.
func (a *attempt) snapshot(ctx context.Context) (run.Work, git.Diff, error) {
	base := a.start.Tree.Before
	after, err := a.checkout.Snapshot(ctx, base)
	if err != nil {
		return run.Work{}, git.Diff{}, err
	}
	return a.Describe(ctx, change.Change{Before: base, After: after})
}

// learnSecretsBeforeCall scans the agent's files if a tool call's arguments could repeat a secret
// from them. If the scan fails, the arguments are still masked by the built-in patterns.
func (a *attempt) learnSecretsBeforeCall(ctx context.Context, arguments string) {
	if !secret.MayContain(arguments) {
		return
	}
	base := a.start.Tree.Before
	if after, err := a.checkout.Snapshot(ctx, base); err == nil {
		_, _ = a.learnSecrets(ctx, change.Change{Before: base, After: after})
	}
}
