package git

import "context"

// Refresh tells the worktree's index about files whose times have changed and
// whose content has not, so that the next Reset does not write them again.
func (w *Worktree) Refresh(ctx context.Context) error {
	return w.git.run(ctx, "update-index", "-q", "--ignore-submodules", "--refresh")
}
