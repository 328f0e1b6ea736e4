package workspace

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/symphony/symphony/internal/run"
)

// Cleaned is what [Pool.Clean] did.
type Cleaned struct {
	Saved   []Saved
	Removed int
	Kept    []Kept
}

// Saved is work that a dead holder had left.
type Saved struct {
	Ref    string
	Commit run.Commit
	// Files are the paths that the work changed.
	Files []string
	// Stranded are the submodules whose files are at [StrandedRef].
	Stranded []string
}

// Kept is a workspace that was not removed.
type Kept struct {
	Dir, Reason string
}

// Clean saves, then removes, every workspace that is not in use. One that cannot
// be saved is kept. The shared caches go with the last workspace.
func (p *Pool) Clean(ctx context.Context) (Cleaned, error) {
	numbers, err := p.numbers()
	if err != nil {
		return Cleaned{}, fmt.Errorf("list the workspaces: %w", err)
	}
	var cleaned Cleaned
	for _, n := range numbers {
		saved, err := p.clean(ctx, n)
		if saved != nil {
			cleaned.Saved = append(cleaned.Saved, *saved)
		}
		if err != nil {
			id, _ := identityOf(p.root(n))
			cleaned.Kept = append(cleaned.Kept, Kept{filepath.Join(p.root(n), id.Folder), err.Error()})
		} else {
			cleaned.Removed++
		}
	}
	if len(cleaned.Kept) == 0 && ctx.Err() == nil {
		return cleaned, remove(filepath.Join(p.dir, cachesName))
	}
	return cleaned, ctx.Err()
}

func (p *Pool) clean(ctx context.Context, n int) (*Saved, error) {
	w, err := p.take(n)
	if err != nil {
		return nil, err
	}
	defer w.Release()
	saved, err := w.rescue(ctx)
	if err != nil {
		return saved, err
	}
	if err := p.repo.DeleteRefs(ctx, w.pin("head"), w.pin("files")); err != nil {
		return saved, err
	}
	return saved, remove(w.root)
}
