package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/workspace/toolchain"
)

// toolchainAt returns the toolchain of the settings, with the parts that they
// leave out found in a commit. What is written down just as it would be found, as
// `symphony init` writes it, keeps what was found of it: a gate's narrowing, a step's inputs.
func (e *Engine) toolchainAt(ctx context.Context, commit change.Commit) (gatespec.Toolchain, error) {
	s := e.Settings
	var found gatespec.Toolchain
	if s.Setup == nil || s.Gates == nil || s.Regenerate == nil || len(s.Gates)+len(s.Setup) > 0 {
		files, err := e.Repo.FS(ctx, commit)
		if err != nil {
			return gatespec.Toolchain{}, err
		}
		found = toolchain.Find(files)
	}
	chain := found
	if s.Setup != nil {
		chain.Setup = nil
		for _, command := range s.Setup {
			step := gatespec.SetupStep{Run: command}
			if i := slices.IndexFunc(found.Setup, func(f gatespec.SetupStep) bool { return f.Run == command }); i >= 0 {
				step = found.Setup[i]
			}
			chain.Setup = append(chain.Setup, step)
		}
	}
	if s.Gates != nil {
		chain.Gates = nil
		for _, g := range s.Gates {
			gate := gatespec.Gate{Name: g.Name, Run: g.Run, Exclusive: g.Exclusive, Inputs: g.Inputs, Rewrites: g.Rewrites}
			chain.Gates = append(chain.Gates, toolchain.Recognize(gate, found.Gates))
		}
		chain.Problems = toolchain.ListedProblems(found.Problems, chain.Gates)
	}
	if s.Regenerate != nil {
		chain.Regenerate = s.Regenerate
	}
	return chain, nil
}

// grownToolchain returns the toolchain of a candidate, and tells of the flaws in the
// gates that the candidate brings. A gate that would be the only one to run tests is
// kept as it was found, so the candidate fails it and does not land untested.
func (j *job) grownToolchain(ctx context.Context, commit change.Commit) (gatespec.Toolchain, error) {
	chain, err := j.toolchainAt(ctx, commit)
	for _, flaw := range chain.Problems {
		switch {
		case slices.ContainsFunc(j.bar.Gates, func(g gatespec.Gate) bool { return g.Name == flaw.Gate }):
		case flaw.OnlyTests:
			chain.Gates = append(chain.Gates, gatespec.Gate{Name: flaw.Gate, Run: flaw.Run, Found: true})
			j.notice(ctx, fmt.Sprintf("a task adds the gate %s, but %s. %s", flaw.Gate, flaw.Reason, flaw.Remedy))
		default:
			j.notice(ctx, flaw.String())
		}
	}
	chain.Problems = nil
	return chain, err
}
