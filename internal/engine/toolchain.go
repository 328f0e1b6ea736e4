package engine

import (
	"context"

	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/toolchain"
)

// toolchainAt returns the toolchain of the settings, with the parts that they
// leave out found in a commit.
func (e *Engine) toolchainAt(ctx context.Context, commit run.Commit) (run.Toolchain, error) {
	s := e.Settings
	var chain toolchain.Toolchain
	if s.Setup == nil || s.Gates == nil || s.Regenerate == nil {
		files, err := e.Repo.FS(ctx, commit)
		if err != nil {
			return run.Toolchain{}, err
		}
		chain = toolchain.Find(files)
	}
	if s.Setup != nil {
		chain.Setup = nil
		for _, command := range s.Setup {
			chain.Setup = append(chain.Setup, toolchain.Step{Run: command})
		}
	}
	if s.Gates != nil {
		chain.Gates = nil
		for _, g := range s.Gates {
			chain.Gates = append(chain.Gates, run.Gate{Name: g.Name, Run: g.Run, Exclusive: g.Exclusive, Inputs: g.Inputs})
		}
	}
	if s.Regenerate != nil {
		chain.Regenerate = s.Regenerate
	}

	out := run.Toolchain{Gates: chain.Gates, Regenerate: chain.Regenerate}
	for _, step := range chain.Setup {
		out.Setup = append(out.Setup, run.SetupStep{Run: step.Run, Inputs: step.Inputs})
	}
	return out, nil
}
