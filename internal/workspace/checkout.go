package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/symphony/symphony/internal/change"
)

// pinPrefix begins the refs that stop git from pruning the commits that workspaces have checked out.
const pinPrefix = "refs/symphony/_workspaces/"

// Checkout makes the workspace's files exactly those of the commit files. It gives the workspace a new .git
// whose HEAD is head, so the difference between the two commits shows as uncommitted changes.
//
// Only two things remain from earlier holders: the unchanged output of setup, and ignored build caches. In a
// workspace for gates, the caches keep only what passing gates made. [Workspace.Prepare] then removes what
// was built for commits outside the history of head.
func (w *Workspace) Checkout(ctx context.Context, head, files change.Commit) error {
	if err := w.checkout(ctx, head, files); err != nil {
		return fmt.Errorf("check out %s in %q: %w", files.Short(), w.Dir, err)
	}
	return nil
}

func (w *Workspace) checkout(ctx context.Context, head, files change.Commit) error {
	if err := w.requireOverwritable(); err != nil {
		return err
	}
	w.state, w.head, w.submoduleChanges = notCheckedOut, head, nil
	pinned := make(chan error, 1)
	go func() {
		pinned <- w.pool.repo.SetRefs(ctx, map[string]change.Commit{w.pin("head"): head, w.pin("files"): files})
	}()
	err := w.fill(ctx, files)
	if err := <-pinned; err != nil {
		return err
	}
	if err != nil && ctx.Err() == nil {
		// What the workspace kept only saves time, so remove it all and try again.
		if err = errors.Join(discard(w.Dir), discard(filepath.Join(w.root, gitName))); err == nil {
			err = w.fill(ctx, files)
		}
	}
	if err == nil {
		w.state = checkedOut
	}
	return err
}

func (w *Workspace) requireOverwritable() error {
	switch {
	case w.locks == nil:
		return errors.New("the workspace has been released")
	case w.claim != nil:
		return fmt.Errorf("the workspace is tracked for %q, and must be saved first", w.claim.Ref)
	}
	return nil
}

// pin returns the name of a ref that is unique to this workspace, even among other Symphony homes.
func (w *Workspace) pin(name string) string { return pinPrefix + Digest(w.root)[:16] + "-" + name }

func (w *Workspace) fill(ctx context.Context, files change.Commit) error {
	if err := w.loadLayout(ctx, files, nil); err != nil {
		return err
	}
	w.baseline = baseline{Files: files, Uninitialised: w.layout.uninitialised()}
	prepared := w.preparedAt() // Read this first, because the sweep may invalidate setup.
	if err := w.clearOutsideFolders(); err != nil {
		return err
	}
	// Sweep before git runs, since a stray .gitattributes or read-only folder would affect git.
	if err := w.sweep(); err != nil {
		return err
	}
	for i, p := range w.layout.parts {
		if p.tree == nil {
			continue
		}
		head := p.commit
		if i == 0 {
			head = w.head
		}
		if err := p.tree.Reset(ctx, p.commit, p.entries); err != nil {
			return err
		}
		if err := p.tree.CreateDotGit(ctx, head, p.commit); err != nil {
			return err
		}
	}
	err := w.removeUnignoredCaches(ctx)
	if err == nil && w.forGates() {
		err = w.removeUnverifiedBuilds(prepared)
	}
	if err == nil && !w.layered {
		err = w.makeFallbackCaches()
	}
	// Cargo cannot create its target folder in the sandbox, because it would write to the parent folder.
	return cmp.Or(err, makeFolder(w.inRoot(cargoTargetName)), w.writeRedirects())
}
