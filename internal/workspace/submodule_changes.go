package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git"
)

// SubmodulesRef returns the name of the ref, beside ref, that keeps the changes inside submodules. No commit
// of this repository can land such changes. The ref's commit is a child of the commit at ref, and has each
// changed submodule as a plain folder.
func SubmodulesRef(ref string) string { return ref + "-submodules" }

// SubmoduleChanges returns the submodules that the holder had changed or added at the last Save or Snapshot.
// Save keeps their files at [SubmodulesRef].
func (w *Workspace) SubmoduleChanges() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.submoduleChanges
}

// SubmoduleChanges is like [Workspace.SubmoduleChanges], for work that any process has saved to ref.
func (p *Pool) SubmoduleChanges(ctx context.Context, ref string) ([]string, error) {
	refs, err := p.repo.Refs(ctx, ref)
	flattened := refs[SubmodulesRef(ref)]
	if err != nil || flattened == "" {
		return nil, err
	}
	if parent, err := p.repo.Parent(ctx, flattened); err != nil || parent != refs[ref] {
		return nil, err
	}
	message, err := p.repo.Message(ctx, flattened)
	var submodules []string
	for _, line := range strings.Split(message, "\n") {
		if path, err := strconv.Unquote(line); err == nil {
			submodules = append(submodules, path)
		}
	}
	return submodules, err
}

// addSubmoduleChanges returns the snapshot of commit, with the changes inside submodules. d is the draft
// from which commit was made, and nested lists the repositories that the holder created.
func (w *Workspace) addSubmoduleChanges(ctx context.Context, d *git.Draft, commit change.Commit, nested []string) (snapshot, error) {
	s := snapshot{commit: commit}
	if len(nested) > 0 {
		declared, err := w.pool.repo.SubmoduleNames(ctx, commit)
		if err != nil {
			return s, err
		}
		// The commit has a new submodule's files, but as a plain folder and not as a submodule.
		for _, path := range nested {
			if declared[path] != "" {
				s.submoduleChanges = append(s.submoduleChanges, path)
			}
		}
	}
	for _, p := range w.layout.parts[1:] {
		files, changed, err := w.submoduleWork(ctx, p)
		if err != nil {
			return s, fmt.Errorf("submodule %q: %w", p.path(), err)
		}
		if !changed {
			continue
		}
		s.submoduleChanges = append(s.submoduleChanges, p.path())
		outermost := slices.IndexFunc(w.layout.parts, func(q part) bool { return strings.HasPrefix(p.prefix, q.path()+"/") })
		if err := d.Remove(ctx, []string{w.layout.parts[outermost].path()}); err != nil {
			return s, err
		}
		if err := d.Add(ctx, p.fullPaths(files)); err != nil {
			return s, err
		}
	}
	if len(s.submoduleChanges) == 0 {
		return s, nil
	}
	message := "Work inside submodules, as plain files\n"
	for _, path := range s.submoduleChanges {
		message += "\n" + strconv.Quote(path)
	}
	var err error
	s.flattened, err = d.Commit(ctx, commit, message)
	return s, err
}

// submoduleWork reports whether the holder changed a submodule. If so, it returns all the submodule's
// current files. Deleting a submodule counts as a change to its parent instead.
func (w *Workspace) submoduleWork(ctx context.Context, p part) (files []string, changed bool, err error) {
	if !isFolder(w.abs(p.prefix)) {
		return nil, false, nil
	}
	if p.tree == nil {
		err := walk(w.abs(p.prefix), func(name string, e fs.DirEntry) error {
			if e.Name() == ".git" {
				return skip(e)
			}
			if (e.Type().IsRegular() || e.Type() == fs.ModeSymlink) && !w.fromSetupOrCache(p.prefix+name) {
				files = append(files, name)
			}
			return nil
		})
		return files, len(files) > 0, err
	}
	d, err := w.draft(ctx, p)
	if err != nil {
		return nil, false, err
	}
	defer d.Close()
	done, err := w.readWork(ctx, p, d)
	if err != nil || len(done.written)+len(done.gone) == 0 {
		return nil, false, err
	}
	for _, e := range p.entries {
		if _, gone := slices.BinarySearch(done.gone, e.Path); !gone && !e.Submodule {
			files = append(files, e.Path)
		}
	}
	return append(files, done.written...), true, nil
}
