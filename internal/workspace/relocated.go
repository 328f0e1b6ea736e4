package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/symphony/symphony/internal/git"
)

// A pool's folder is named after the repository's path, so a repository that has moved gets a new pool. The
// repository finds its earlier workspaces by their pins, which are refs and so moved with it.

// slot identifies a workspace on disk, whether or not it is in use.
type slot struct {
	pool   *Pool
	number int
}

func (at slot) root() string { return at.pool.root(at.number) }

// slots returns the pool's workspaces, and those that the repository used before it moved.
func (p *Pool) slots(ctx context.Context) ([]slot, error) {
	numbers, err := p.numbers()
	if err != nil {
		return nil, fmt.Errorf("list the workspaces: %w", err)
	}
	var slots []slot
	for _, n := range numbers {
		slots = append(slots, slot{p, n})
	}
	earlier, err := p.slotsBeforeMove(ctx)
	if err != nil {
		return nil, fmt.Errorf("look for the workspaces that this repository had before it moved: %w", err)
	}
	return append(slots, earlier...), nil
}

func (p *Pool) slotsBeforeMove(ctx context.Context) ([]slot, error) {
	pinned, err := p.repo.Refs(ctx, pinPrefix)
	if err != nil {
		return nil, err
	}
	pools, err := os.ReadDir(filepath.Dir(p.dir))
	if err != nil {
		return nil, ignoreMissing(err)
	}
	var slots []slot
	for _, e := range pools {
		other := &Pool{repo: p.repo, home: p.home, dir: filepath.Join(filepath.Dir(p.dir), e.Name())}
		if other.dir == p.dir {
			continue
		}
		numbers, _ := other.numbers() // Another repository's pool need not be readable.
		for _, n := range numbers {
			pin := (&Workspace{root: other.root(n)}).pin("head")
			if pinned[pin] == "" {
				continue
			}
			// A copy of the repository has the pins too. In that case the original is still at its old path.
			if last := git.LastRepo(topGitDir(other.root(n))); last != p.repo.Dir {
				if original, err := p.repo.HasRef(ctx, last, pin); last == "" || original || err != nil {
					continue
				}
			}
			slots = append(slots, slot{other, n})
		}
	}
	return slots, nil
}

// topGitDir returns the private git directory of a workspace's top part.
func topGitDir(root string) string { return filepath.Join(root, gitName, Digest("")[:16]) }

var errForeign = errors.New("it has unsaved work of a repository that was at this path before; run `symphony clean` in that repository")

// requireOwner fails if a tracked workspace belongs to another repository. That happens when a repository
// has moved, and a new clone is at its old path.
func (w *Workspace) requireOwner(ctx context.Context) error {
	pinned, err := w.pool.repo.Ref(ctx, w.pin("head"))
	if err == nil && pinned == "" {
		return errForeign
	}
	return err
}
