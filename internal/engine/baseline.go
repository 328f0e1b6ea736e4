package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/engine/gate"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/workspace"
)

// baseline runs every gate in full, on the branch as it is.
func (j *job) baseline(ctx context.Context, order run.BaselineStarted) (run.Input, error) {
	found, err := j.toolchainAt(ctx, order.Commit)
	if err != nil {
		return nil, err
	}
	j.bar.Toolchain = j.bar.Plus(found)
	outcome := run.BaselineEnded{Job: j.ID, Found: found}
	if len(j.bar.Gates) == 0 {
		return outcome, j.recordTests(ctx, order.Commit, nil)
	}
	b, err := j.bench(ctx, at(order.Commit), nil)
	if err != nil {
		return nil, err
	}
	var usersOwn bool
	j.view(ctx, func(s *run.State) { usersOwn = order.Commit == s.Base && len(s.Landings) == 0 })
	err = b.gatesOnBranch(ctx, usersOwn, &outcome)
	if err == nil && usersOwn && len(outcome.Red) == 0 {
		err = b.trust(ctx)
	}
	b.release()
	if err == nil {
		err = j.recordTests(ctx, order.Commit, b.tests)
	}
	red := slices.IndexFunc(j.bar.Gates, func(g gatespec.Gate) bool {
		return slices.Contains(outcome.Red, g.Name) && !slices.Contains(j.bar.AllowedFailures, g.Name)
	})
	if err == nil && red >= 0 && order.LastFull != "" {
		outcome.FirstBadCommit, err = j.trace(ctx, j.bar.Gates[red], change.Change{Before: order.LastFull, After: order.Commit}, nil)
	}
	return outcome, err
}

// gatesOnBranch notes the red gates. On the user's own commit, it also
// looks for a cause in the workspace.
func (b *bench) gatesOnBranch(ctx context.Context, usersOwn bool, outcome *run.BaselineEnded) error {
	var evidence []string
	for _, step := range b.steps(false) {
		result, err := b.gate(ctx, step)
		if unprepared, ok := errors.AsType[*workspace.SetupError](err); ok {
			return setupFault(unprepared)
		} else if err != nil {
			return err
		}
		if result.Failure == "" {
			continue
		}
		if usersOwn && outcome.Difference == "" {
			outcome.Difference = b.Checker.Mask(difference(b.checkout.Workspace, b.env, step.Gate, result))
		}
		outcome.Red = append(outcome.Red, step.Name)
		evidence = append(evidence, strings.TrimSpace(fmt.Sprintf("%s\n%s\n%s", result.Failure, result.Output, Remedy(step.Gate, result))))
	}
	outcome.Evidence = strings.Join(evidence, "\n")
	return nil
}

// trust is for gates that have passed on the user's own commit. Other workspaces
// may use what they downloaded, and later runs need not wait for them.
func (b *bench) trust(ctx context.Context) error {
	if b.checkout != nil {
		if err := errors.Join(b.checkout.TrustBuilds(), b.checkout.ShareCaches()); err != nil {
			return err
		}
	}
	return b.log.RecordPass(ctx, b.triedKey(b.bar.Toolchain), store.Pass{})
}

// buildBase runs the gates on the run's base, and then checks the bench's commit out again. The
// commit would have had to build everything anyway, and this way the workspace may keep the results.
func (b *bench) buildBase(ctx context.Context) error {
	base, job := &checkout{Workspace: b.checkout.Workspace}, *b.job
	b.view(ctx, func(s *run.State) { base.tree, job.bar.Toolchain = at(s.Base), s.Rules.Toolchain })
	if base.tree == b.checkout.tree {
		return nil
	}
	fmt.Fprintf(b.transcript, "# The gates on %s, to fill this workspace's build caches.\n", base.tree.After.Short())
	scope, err := b.Code.Scope(ctx, base.tree.After, nil)
	if err == nil {
		err = job.fill(base)
	}
	for i, red := 0, base.unprepared != nil; i < len(job.bar.Gates) && !red && err == nil; i++ {
		var result gate.Result
		result, err = job.runner(base, base.tree.After, scope).Exec(b.stop, job.bar.Gates[i])
		if red = result.Failure != ""; err == nil && !red {
			err = base.KeepBuilds()
		}
	}
	if err == nil {
		err = base.TrustBuilds()
	}
	if err != nil {
		return err
	}
	return b.fill(b.checkout)
}
