package verify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check/contract"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/engine/checkout"
	"github.com/symphony/symphony/internal/engine/gate/testlist"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workspace"
	"github.com/symphony/symphony/internal/workspace/toolchain"
)

// A merge brings in commits that people made. This file keeps what those commits did from being blamed on the run.

// ToolchainAfterMerge returns the toolchain of a run that has merged a change of its base branch. People made
// that change, so unlike an agent's work it may also remove and replace commands.
func ToolchainAfterMerge(ctx context.Context, repo *git.Repo, s config.Settings, current gatespec.Toolchain, theirs change.Change) (gatespec.Toolchain, error) {
	files, err := repo.Changed(ctx, theirs)
	if err != nil || !slices.ContainsFunc(files, toolchain.AffectsToolchain) {
		return current, err
	}
	before, err := Toolchain(ctx, repo, s, theirs.Before)
	if err != nil {
		return current, err
	}
	after, err := Toolchain(ctx, repo, s, theirs.After)
	if err != nil {
		return current, err
	}
	// The base branch's commands come first, in their order. What is left of current came with the run's own work.
	return after.Plus(without(current, without(before, after))), nil
}

// without returns the steps, gates and generators of t that other does not have with the same command.
func without(t, other gatespec.Toolchain) gatespec.Toolchain {
	t.Setup = slices.DeleteFunc(slices.Clone(t.Setup), func(step gatespec.SetupStep) bool {
		return slices.ContainsFunc(other.Setup, func(o gatespec.SetupStep) bool { return o.Run == step.Run })
	})
	t.Gates = slices.DeleteFunc(slices.Clone(t.Gates), func(g gatespec.Gate) bool { return hasGate(other, g) })
	t.Regenerate = maps.Clone(t.Regenerate)
	maps.DeleteFunc(t.Regenerate, func(pattern, command string) bool { return other.Regenerate[pattern] == command })
	return t
}

func hasGate(t gatespec.Toolchain, g gatespec.Gate) bool {
	return slices.ContainsFunc(t.Gates, func(o gatespec.Gate) bool { return o.Name == g.Name && o.Run == g.Run })
}

// merge returns what the candidate merges, and whether an agent or a person has worked on the merge. It returns
// nil if the candidate is no merge.
func (c candidate) merge() (merge *run.MergeOrdered, repaired bool) {
	c.eachTask(func(t *run.Task) {
		if t.Merge != nil {
			merge, repaired = t.Merge, len(t.Files()) > 0
		}
	})
	return merge, repaired
}

// followBaseGates gives a merge of the base branch the setup steps and gates that the base branch has now.
func (c candidate) followBaseGates(ctx context.Context) error {
	merge, _ := c.merge()
	if merge == nil || !merge.Base {
		return nil
	}
	chain, err := ToolchainAfterMerge(ctx, c.Repo, c.Checkouts.Settings, c.GateSet.Toolchain, merge.Theirs)
	if err != nil {
		return err
	}
	retired := without(c.GateSet.Toolchain, chain)
	if len(retired.Setup)+len(retired.Gates)+len(retired.Regenerate) > 0 {
		c.result.Toolchain = &chain
	}
	for _, g := range retired.Gates {
		c.Notice(fmt.Sprintf("%s has removed or changed the gate %s, so `%s` no longer runs", merge.Name, g.Name, g.Run))
	}
	c.GateSet.Toolchain = chain
	return nil
}

// noteIfRedOnBase adds to the setback of a merge that a gate fails on the merged branch by itself, if it does.
func (c candidate) noteIfRedOnBase(ctx context.Context, gateName string) error {
	merge, repaired := c.merge()
	if merge == nil || repaired {
		return nil
	}
	passed, err := c.passesOn(ctx, merge.Theirs.After, gateName, ScopeFiles(c.order, c.result.Files))
	if err == nil && !passed {
		c.result.Setback.Summary += fmt.Sprintf("; it also fails on %s alone, without the run's work", merge.Name)
	}
	return err
}

// withoutMergedMismatches leaves out the mismatches that the merged branch has by itself.
func (c candidate) withoutMergedMismatches(ctx context.Context, found []contract.Finding) ([]contract.Finding, error) {
	merge, _ := c.merge()
	if merge == nil || len(found) == 0 {
		return found, nil
	}
	theirs, err := contract.Check(ctx, c.Code.Index, merge.Theirs, c.result.Files)
	return slices.DeleteFunc(found, func(f contract.Finding) bool {
		return slices.ContainsFunc(theirs.Mismatches, func(o contract.Finding) bool { return o.File == f.File && o.Message == f.Message })
	}), err
}

// withoutMergedRemovals leaves out the missing tests that the merged branch does not run either. So a repair
// cannot switch off a test that both sides have.
func (c candidate) withoutMergedRemovals(ctx context.Context, missing []testlist.Test) ([]testlist.Test, error) {
	merge, repaired := c.merge()
	if merge == nil || len(missing) == 0 {
		return missing, nil
	}
	if !repaired {
		return nil, nil
	}
	ranOnTheirs, err := c.listTests(ctx, checkout.At(merge.Theirs.After))
	if _, setupFailed := errors.AsType[*workspace.SetupError](err); setupFailed {
		return nil, nil // The run has added a setup step, so nothing can be said.
	}
	return intersection(missing, ranOnTheirs), err
}
