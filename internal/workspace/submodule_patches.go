package workspace

import (
	"context"
	"fmt"
	"strings"

	"github.com/symphony/symphony/internal/change"
)

// patchesRef returns the name of the ref, beside ref, that keeps the holder's branches and stash entries
// inside submodules. Those commits belong to other repositories, so each is kept as a file
// SUBMODULE/NAME.patch.
func patchesRef(ref string) string { return ref + "-submodule-patches" }

// keepSubmoduleCommits returns the commit for [patchesRef], or "" if there is nothing to keep.
func (w *Workspace) keepSubmoduleCommits(ctx context.Context) (change.Commit, error) {
	patches := map[string]string{}
	for _, p := range w.layout.parts[1:] {
		if p.tree == nil || !isFolder(w.abs(p.prefix)) {
			continue
		}
		leftovers, err := p.tree.LeftoverPatches(ctx, p.commit)
		if err != nil {
			return "", fmt.Errorf("submodule %q: %w", p.path(), err)
		}
		for name, patch := range leftovers {
			patches[p.prefix+strings.ReplaceAll(name, "/", "-")+".patch"] = patch
		}
	}
	if len(patches) == 0 {
		return "", nil
	}
	return w.pool.repo.CommitTexts(ctx, patches, "Branches and stash entries inside submodules, as patches")
}
