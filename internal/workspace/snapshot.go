package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git"
)

// snapshotTries allows for files that change while git reads them.
const snapshotTries = 3

var errNotCheckedOut = errors.New("nothing is checked out")

// Snapshot returns a new scratch commit, a child of parent, with the workspace's current files, committed or
// not. It leaves out ignored files and what Prepare made. An agent may keep working during the call.
func (w *Workspace) Snapshot(ctx context.Context, parent change.Commit) (change.Commit, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s, err := w.snapshot(ctx, parent, math.MaxInt64)
	return s.commit, err
}

// LiveSnapshot is [Workspace.Snapshot] without the changes to large files. Live snapshots are taken
// repeatedly, and each would add another copy of a growing file to the user's repository.
func (w *Workspace) LiveSnapshot(ctx context.Context, parent change.Commit) (change.Commit, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s, err := w.snapshot(ctx, parent, 16<<20)
	return s.commit, err
}

// Snapshotter is [Workspace.Snapshot] or [Workspace.LiveSnapshot].
type Snapshotter func(*Workspace, context.Context, change.Commit) (change.Commit, error)

// snapshot is a commit of the workspace's files. If the holder changed submodules, flattened is a child of
// commit that also has those submodules' files.
type snapshot struct {
	commit, flattened change.Commit
	submoduleChanges  []string
	// files is commit before [Workspace.rebase].
	files change.Commit
	// written are the files that the holder edited or added.
	written []string
}

func (w *Workspace) snapshot(ctx context.Context, parent change.Commit, maxFileSize int64) (s snapshot, err error) {
	err = errNotCheckedOut
	for try := 0; err != nil && try < snapshotTries && w.state != notCheckedOut; try++ {
		s, err = w.trySnapshot(ctx, parent, maxFileSize)
	}
	if err != nil {
		return snapshot{}, fmt.Errorf("snapshot %q: %w", w.Dir, err)
	}
	w.submoduleChanges = s.submoduleChanges
	return s, nil
}

func (w *Workspace) trySnapshot(ctx context.Context, parent change.Commit, maxFileSize int64) (snapshot, error) {
	top := w.layout.parts[0]
	d, err := w.draft(ctx, top)
	if err != nil {
		return snapshot{}, err
	}
	defer d.Close()
	done, err := w.readWork(ctx, top, d)
	if err != nil {
		return snapshot{}, err
	}
	done.written = slices.DeleteFunc(done.written, func(name string) bool {
		info, err := os.Lstat(w.abs(name))
		return err == nil && info.Size() > maxFileSize
	})
	if err := d.Add(ctx, done.written); err != nil {
		return snapshot{}, err
	}
	files, err := d.Commit(ctx, parent, "Snapshot of a workspace")
	if err != nil {
		return snapshot{}, err
	}
	commit, err := w.rebase(ctx, files, parent)
	if err != nil {
		return snapshot{}, err
	}
	s, err := w.addSubmoduleChanges(ctx, d, commit, done.nested)
	s.written, s.files = done.written, files
	return s, err
}

// rebase applies the holder's changes to parent if the holder made them on an older commit, as after `git
// checkout main`. Without that, the snapshot would undo the tasks that have landed since. For a conflict
// that git cannot show with markers, the file keeps the holder's version.
func (w *Workspace) rebase(ctx context.Context, files, parent change.Commit) (change.Commit, error) {
	base := w.layout.parts[0].tree.SwitchedBase(ctx, parent)
	if base == "" {
		return files, nil
	}
	merged, err := w.pool.repo.Apply(ctx, parent, change.Change{Before: base, After: files})
	if err != nil {
		return "", err
	}
	var unmarked []string
	for _, c := range merged.Conflicts {
		if !c.Marked {
			unmarked = append(unmarked, c.Path)
		}
	}
	return w.pool.repo.Restore(ctx, merged.Commit, files, unmarked)
}

// work is what the holder changed in a part. The paths are relative to that part.
type work struct {
	written, gone []string
	// nested are the repositories that the holder made.
	nested []string
}

// readWork returns the holder's work in a part, and removes the deleted files from d.
func (w *Workspace) readWork(ctx context.Context, p part, d *git.Draft) (work, error) {
	edited, gone, err := d.Changed(ctx)
	if err != nil {
		return work{}, err
	}
	unchanged := func(name string) bool { return w.matchesBaseline(p.prefix + name) }
	edited, gone = slices.DeleteFunc(edited, unchanged), slices.DeleteFunc(gone, unchanged)
	// Remove files first, since a folder may have taken a file's place.
	if err := d.Remove(ctx, gone); err != nil {
		return work{}, err
	}
	added, nested, err := d.Untracked(ctx)
	for _, name := range p.tree.ForceAdded(ctx) {
		if w.layout.tracked[p.prefix+name] == untracked && filepath.IsLocal(name) && isFolder(filepath.Dir(w.abs(p.prefix+name))) && !isFolder(w.abs(p.prefix+name)) {
			added = append(added, name)
		}
	}
	added = slices.DeleteFunc(added, func(name string) bool { return w.fromSetupOrCache(p.prefix + name) })
	return work{append(edited, added...), gone, nested}, err
}

// matchesBaseline reports whether setup edited a tracked file, and the holder has not changed the file
// since.
func (w *Workspace) matchesBaseline(name string) bool {
	was, edited := w.baseline.Edited[name]
	if !edited {
		return false
	}
	is, err := git.ContentSum(w.abs(name))
	return err == nil && is == was
}

// Modified returns the tracked files, in submodules too, that differ from how
// Checkout and Prepare left them.
func (w *Workspace) Modified(ctx context.Context) ([]string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	edited, err := map[string]string(nil), errNotCheckedOut
	if w.state != notCheckedOut {
		edited, err = w.edits(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("look for changed files in %q: %w", w.Dir, err)
	}
	maps.Copy(edited, w.baseline.Edited)
	maps.DeleteFunc(edited, func(name, _ string) bool { return w.matchesBaseline(name) })
	return slices.Sorted(maps.Keys(edited)), nil
}

// edits returns the content sum of each tracked file that differs from its commit.
func (w *Workspace) edits(ctx context.Context) (map[string]string, error) {
	sums := map[string]string{}
	for _, p := range w.layout.parts {
		if p.tree == nil || p.prefix != "" && !isFolder(w.abs(p.prefix)) {
			continue
		}
		d, err := w.draft(ctx, p)
		if err != nil {
			return nil, err
		}
		edited, gone, err := d.Changed(ctx)
		d.Close()
		if err != nil {
			return nil, err
		}
		for _, name := range p.fullPaths(append(edited, gone...)) {
			if sums[name], err = git.ContentSum(w.abs(name)); err != nil {
				return nil, err
			}
		}
	}
	return sums, nil
}
