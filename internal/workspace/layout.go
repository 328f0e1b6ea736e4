package workspace

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git"
)

// layout lists the files and folders that a commit puts in a workspace, its submodules included.
type layout struct {
	// parts begins with the repository itself. A submodule follows its parent.
	parts []part
	// tracked has the path of every file and folder.
	tracked map[string]kind
}

type kind int

const (
	untracked kind = iota
	file
	folder
)

// part is the repository, or one of its submodules.
type part struct {
	// prefix is "" or the submodule's path with a final slash.
	prefix string
	commit change.Commit
	// gitDir is the user's git directory that has the part's objects.
	gitDir  string
	entries []git.Entry
	// tree is nil for a submodule that is left empty.
	tree *git.Worktree
}

func (p part) path() string { return strings.TrimSuffix(p.prefix, "/") }

// fullPaths turns paths relative to the part into paths relative to the workspace.
func (p part) fullPaths(paths []string) []string {
	var full []string
	for _, name := range paths {
		full = append(full, p.prefix+name)
	}
	return full
}

// entries yields every file and submodule, by its path within the workspace.
func (l layout) entries() iter.Seq2[string, git.Entry] {
	return func(yield func(string, git.Entry) bool) {
		for _, p := range l.parts {
			for _, e := range p.entries {
				if !yield(p.prefix+e.Path, e) {
					return
				}
			}
		}
	}
}

// owner returns the index of the innermost part that contains a path.
func (l layout) owner(path string) int {
	for i, p := range slices.Backward(l.parts) {
		if strings.HasPrefix(path, p.prefix) {
			return i
		}
	}
	return 0
}

// isGitDir reports whether a path is the .git of a part.
func (l layout) isGitDir(name string) bool {
	return strings.HasSuffix(name, ".git") && l.parts[l.owner(name)].prefix+".git" == name
}

func (l layout) uninitialised() []string {
	var paths []string
	for _, p := range l.parts {
		if p.tree == nil {
			paths = append(paths, p.path())
		}
	}
	return paths
}

// loadLayout sets w.layout to the layout of a commit. The submodules in leaveEmpty count as uninitialised,
// even if the user has initialised them since.
func (w *Workspace) loadLayout(ctx context.Context, c change.Commit, leaveEmpty []string) error {
	w.layout = layout{}
	if err := w.loadPart(ctx, w.pool.repo, part{commit: c}, leaveEmpty); err != nil {
		return err
	}
	tracked := make(map[string]kind, len(w.layout.parts[0].entries))
	for _, p := range w.layout.parts {
		for _, e := range p.entries {
			name := p.prefix + e.Path
			if tracked[name] = file; e.Submodule {
				tracked[name] = folder
			}
			for name = path.Dir(name); name != "." && tracked[name] != folder; name = path.Dir(name) {
				tracked[name] = folder
			}
		}
	}
	w.layout.tracked = tracked
	return nil
}

func (w *Workspace) loadPart(ctx context.Context, repo *git.Repo, p part, leaveEmpty []string) (err error) {
	if p.entries, err = repo.Entries(ctx, p.commit); err != nil {
		if p.prefix != "" && ctx.Err() == nil {
			return fmt.Errorf("submodule %q: %w; fetch that commit with `git submodule update --init --recursive` or `git -C %q fetch`", p.path(), err, p.path())
		}
		return err
	}
	if p.tree, err = repo.Worktree(w.abs(p.prefix), filepath.Join(w.root, gitName, Digest(p.prefix)[:16])); err != nil {
		return err
	}
	p.gitDir = repo.Dir
	w.layout.parts = append(w.layout.parts, p)
	for _, e := range p.entries {
		if !e.Submodule {
			continue
		}
		child := part{prefix: p.prefix + e.Path + "/", commit: change.Commit(e.ID)}
		clone, err := repo.Submodule(ctx, p.commit, e.Path)
		switch {
		case errors.Is(err, git.ErrNotInitialised) || slices.Contains(leaveEmpty, child.path()):
			w.layout.parts = append(w.layout.parts, child)
		case err != nil:
			return err
		default:
			if err := w.loadPart(ctx, clone, child, leaveEmpty); err != nil {
				return err
			}
		}
	}
	return nil
}

// draft starts a draft of a part. The draft leaves unchanged each submodule whose folder still exists.
func (w *Workspace) draft(ctx context.Context, p part) (*git.Draft, error) {
	var submodules []string
	for _, e := range p.entries {
		if e.Submodule && isFolder(w.abs(p.prefix+e.Path)) {
			submodules = append(submodules, e.Path)
		}
	}
	return p.tree.Draft(ctx, submodules)
}
