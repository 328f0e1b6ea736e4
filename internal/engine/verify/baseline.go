package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/engine/checkout"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/workspace"
)

// Baseline runs every gate in full on the run's branch as it is. If a gate fails that is not
// allowed to, it looks for the first bad commit.
func (j *Job) Baseline(ctx context.Context, order run.BaselineStarted) (run.BaselineEnded, error) {
	found, err := Toolchain(ctx, j.Repo, j.Checkouts.Settings, order.Commit)
	result := run.BaselineEnded{Job: j.ID, Found: found}
	if err != nil {
		return result, err
	}
	j.GateSet.Toolchain = j.GateSet.Plus(found)
	if len(j.GateSet.Gates) == 0 {
		return result, j.recordTests(ctx, order.Commit, nil)
	}
	v, err := j.newVerifier(ctx, checkout.At(order.Commit), nil)
	if err != nil {
		return result, err
	}
	defer v.release()
	var isUserCommit bool
	j.View(func(s *run.State) { isUserCommit = order.Commit == s.Base })
	if err := v.runAllGates(ctx, isUserCommit, &result); err != nil {
		return result, err
	}
	if isUserCommit && len(result.Red) == 0 {
		if err := v.trustUserCommit(ctx); err != nil {
			return result, err
		}
	}
	v.release() // The search for the first bad commit needs a workspace of its own.
	if err := j.recordTests(ctx, order.Commit, v.tests); err != nil {
		return result, err
	}
	failed := slices.IndexFunc(j.GateSet.Gates, func(g gatespec.Gate) bool {
		return slices.Contains(result.Red, g.Name) && !slices.Contains(j.GateSet.AllowedFailures, g.Name)
	})
	if failed >= 0 && order.LastFull != "" {
		result.FirstBadCommit, err = j.bisect(ctx, j.GateSet.Gates[failed].Name, change.Change{Before: order.LastFull, After: order.Commit}, nil)
	}
	return result, err
}

// runAllGates runs every gate, even after one fails, and records the failures in result. On the user's own
// commit, it also looks for a cause of the failure in the workspace or the sandbox.
func (v *verifier) runAllGates(ctx context.Context, isUserCommit bool, result *run.BaselineEnded) error {
	var evidence []string
	for _, step := range v.steps(false) {
		ran, err := v.runCached(ctx, step)
		if setupErr, ok := errors.AsType[*workspace.SetupError](err); ok {
			return ExplainSetupError(setupErr)
		} else if err != nil {
			return err
		}
		if ran.Failure == "" {
			continue
		}
		if isUserCommit && result.Difference == "" {
			result.Difference = v.Checker.Mask(diagnose(v.checkout, step.Gate, ran))
		}
		result.Red = append(result.Red, step.Name)
		evidence = append(evidence, strings.TrimSpace(fmt.Sprintf("%s\n%s\n%s", ran.Failure, ran.Output, Remedy(step.Gate, ran))))
	}
	result.Evidence = strings.Join(evidence, "\n")
	return nil
}

// trustUserCommit is called after all gates have passed on the user's own commit. It lets other
// workspaces use what the gates downloaded, and lets later runs start without waiting for a baseline.
func (v *verifier) trustUserCommit(ctx context.Context) error {
	defer slow.Step(ctx, "sharing the caches with other workspaces")()
	if v.checkout != nil {
		if err := errors.Join(v.checkout.TrustBuilds(), v.checkout.ShareCaches()); err != nil {
			return err
		}
	}
	redirected := v.Checkouts.Pool.Redirected(v.Checkouts.UserEnv)
	return v.Passes.RecordPass(ctx, passedOnceKey(v.GateSet.Toolchain, redirected), store.Pass{})
}

// NeedsBaselineFirst reports whether the gates should pass on the base before any agent starts.
// They should if they have never passed in this repository, and either Symphony found them or some
// environment variable points into the user's checkout. redirected holds those variables.
func NeedsBaselineFirst(ctx context.Context, passes PassCache, chain gatespec.Toolchain, redirected []string) (bool, error) {
	found := slices.ContainsFunc(chain.Gates, func(g gatespec.Gate) bool { return g.Found })
	if len(chain.Gates) == 0 || !found && len(redirected) == 0 {
		return false, nil
	}
	pass, err := passes.Passed(ctx, passedOnceKey(chain, redirected))
	return pass == nil, err
}

// passedOnceKey is the key of the record that a toolchain has passed on some commit of the user's.
func passedOnceKey(chain gatespec.Toolchain, redirected []string) string {
	return workspace.Digest(slices.Concat([]string{"tried"}, checkout.Commands(chain), redirected)...)
}
