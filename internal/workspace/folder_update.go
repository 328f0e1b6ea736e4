package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/english"
)

// folderUpdate replaces the files of the commit From with new contents.
type folderUpdate struct {
	From change.Commit
	To   Contents
}

// finishUpdate carries out the record's update. The files may differ from the update's From in two ways: the person
// has edited them, or a killed process has replaced some already. One merge covers both, so the call is safe to repeat.
func (f *Folder) finishUpdate(ctx context.Context) error {
	repo, u := f.pool.repo, f.record.Update
	now, err := f.snapshot(ctx, f.head, math.MaxInt64)
	if err != nil {
		return err
	}
	merged, err := repo.Apply(ctx, u.To.Tree.After, change.Change{Before: u.From, After: now.files})
	if err != nil {
		return err
	}
	for _, c := range merged.Conflicts {
		f.Notes = append(f.Notes, fmt.Sprintf("%s was edited while the folder was being updated: %s", c.Path, c.Message))
	}
	u.From, u.To.Tree.After = now.files, merged.Commit
	before := f.layout
	if err := f.loadLayout(ctx, merged.Commit, nil); err != nil {
		return err
	}
	stale, fresh := partsNotIn(before, f.layout), partsNotIn(f.layout, before)
	if len(now.submoduleChanges) > 0 && len(stale) > 0 {
		return fmt.Errorf("the branch has changed a submodule, and you have changes inside %s: move them out of the folder", english.List(now.submoduleChanges))
	}
	if err := errors.Join(repo.SetRefs(ctx, map[string]change.Commit{f.pin("from"): u.From, f.pin("to"): merged.Commit}), f.store()); err != nil {
		return err
	}

	if err := f.replaceFiles(ctx, change.Change{Before: u.From, After: merged.Commit}, stale, fresh); err != nil {
		return err
	}
	if head := u.To.Tree.Before; head != f.head {
		was, err := f.layout.parts[0].tree.MoveHead(ctx, head)
		if err != nil {
			return err
		}
		if was != f.head && was != head && was != "" {
			f.Notes = append(f.Notes, "the work of your commits is now uncommitted, on top of the branch; your last commit was "+was.Short())
		}
		f.head = head
	}
	maps.DeleteFunc(f.baseline.Edited, func(name, _ string) bool { return !f.matchesBaseline(name) })
	f.baseline.Files, f.baseline.Uninitialised = merged.Commit, f.layout.uninitialised()
	return f.adopt(ctx, u.To)
}

// partsNotIn returns the submodules of a that b does not have in the same state.
func partsNotIn(a, b layout) []part {
	return slices.DeleteFunc(slices.Clone(a.parts[1:]), func(p part) bool {
		return slices.ContainsFunc(b.parts, func(q part) bool {
			return p.prefix == q.prefix && p.commit == q.commit && (p.tree == nil) == (q.tree == nil)
		})
	})
}

// replaceFiles makes a change to the folder's files. It removes the stale submodules, and checks out the fresh ones.
func (f *Folder) replaceFiles(ctx context.Context, c change.Change, stale, fresh []part) error {
	for _, p := range stale {
		if isFolder(f.abs(p.prefix)) {
			if err := remove(f.abs(p.prefix)); err != nil {
				return err
			}
		}
	}
	if err := f.layout.parts[0].tree.ReplaceFiles(ctx, c, f.makeRoom); err != nil {
		return err
	}
	for _, p := range f.layout.parts[1:] {
		// A submodule inside a stale submodule was removed with it.
		if !slices.ContainsFunc(fresh, func(q part) bool { return hasPathPrefix(p.path(), q.path()) }) {
			continue
		}
		if err := f.makeFolders(p.path()); err != nil {
			return err
		}
		if p.tree == nil {
			continue
		}
		if err := errors.Join(remove(f.abs(p.prefix+".git")), p.tree.Reset(ctx, p.commit, p.entries)); err != nil {
			return err
		}
		if err := errors.Join(p.tree.CreateDotGit(ctx, p.commit, p.commit), p.tree.RelocateFilters()); err != nil {
			return err
		}
	}
	return nil
}

// makeRoom frees a path that the branch needs. Only an unchanged file from setup is deleted.
func (f *Folder) makeRoom(name string) error {
	info, err := os.Lstat(f.abs(name))
	if err == nil && !info.IsDir() && f.setup.Paths[hash(name)].Stamp == stampOf(info, f.Purpose) {
		return os.Remove(f.abs(name))
	}
	return f.setAside(name)
}
