package workspace

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/symphony/symphony/internal/change"
)

// Cleaned is what [Pool.Clean] did.
type Cleaned struct {
	Saved   []Saved
	Removed int
	Kept    []Kept
}

// Saved is work that was saved from a workspace whose holder had died.
type Saved struct {
	Ref    string
	Commit change.Commit
	// Files are the paths that the work changed.
	Files []string
	// SubmoduleChanges are the changed submodules. Their files are at [SubmodulesRef].
	SubmoduleChanges []string
}

// Kept is a workspace that was not removed.
type Kept struct {
	Dir, Reason string
}

// Clean saves and then removes every workspace that is not in use. A workspace that cannot be saved is kept.
// The shared caches are removed with the last workspace.
func (p *Pool) Clean(ctx context.Context) (Cleaned, error) {
	slots, err := p.slots(ctx)
	if err != nil {
		return Cleaned{}, err
	}
	var cleaned Cleaned
	for _, at := range slots {
		saved, err := at.pool.clean(ctx, at.number)
		if saved != nil {
			cleaned.Saved = append(cleaned.Saved, *saved)
		}
		if err != nil {
			id, _ := identityOf(at.root())
			cleaned.Kept = append(cleaned.Kept, Kept{filepath.Join(at.root(), id.Folder), err.Error()})
		} else {
			cleaned.Removed++
		}
	}
	if len(cleaned.Kept) > 0 || ctx.Err() != nil {
		return cleaned, ctx.Err()
	}
	for _, at := range slots {
		if remaining, _ := at.pool.numbers(); at.pool != p && len(remaining) == 0 {
			err = errors.Join(err, remove(filepath.Join(at.pool.dir, cachesName)))
		}
	}
	return cleaned, errors.Join(err, remove(filepath.Join(p.dir, cachesName)))
}

func (p *Pool) clean(ctx context.Context, n int) (*Saved, error) {
	w, err := p.take(n)
	if err != nil {
		return nil, err
	}
	defer w.Release()
	saved, err := w.saveAbandoned(ctx)
	if err != nil {
		return saved, err
	}
	if err := p.repo.DeleteRefs(ctx, w.pin("head"), w.pin("files")); err != nil {
		return saved, err
	}
	return saved, remove(w.root)
}
