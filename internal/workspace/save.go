package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/symphony/symphony/internal/run"
)

// salvageWait is how long a dead holder's processes get to end.
const salvageWait = 30 * time.Second

// claim is all that another process needs to save a workspace.
type claim struct {
	Ref      string
	Before   run.Commit
	Baseline baseline
}

func loadClaim(root string) (*claim, error) { return load[claim](filepath.Join(root, claimName)) }

// Track notes that from now on the files must be saved to ref, as a child of
// before, ahead of any reuse or removal, even if this process is killed.
func (w *Workspace) Track(ref string, before run.Commit) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	c, err := &claim{ref, before, w.baseline}, errUnfilled
	if w.stage != unfilled {
		err = store(filepath.Join(w.root, claimName), c)
	}
	if err != nil {
		return fmt.Errorf("track %q for %q: %w", w.Dir, ref, err)
	}
	w.claim, w.stage = c, inUse
	return nil
}

// StashRef names the sibling of ref that keeps what its holder had stashed last.
func StashRef(ref string) string { return ref + "-stash" }

// Save takes a snapshot, sets the tracked ref to it, and ends the tracking.
// After an error the workspace is still tracked.
func (w *Workspace) Save(ctx context.Context) (run.Commit, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.claim == nil {
		return "", fmt.Errorf("save %q: it is not tracked", w.Dir)
	}
	commit, err := w.save(ctx)
	if err != nil {
		return "", fmt.Errorf("save to %q: %w; the work stays in %q", w.claim.Ref, err, w.Dir)
	}
	w.claim = nil
	return commit, nil
}

func (w *Workspace) save(ctx context.Context) (run.Commit, error) {
	if err := makeFolder(w.Dir); err != nil {
		return "", err
	}
	s, err := w.snapshot(ctx, w.claim.Before, math.MaxInt64)
	if errors.Is(err, fs.ErrPermission) {
		permitAll(w.Dir)
		s, err = w.snapshot(ctx, w.claim.Before, math.MaxInt64)
	}
	if err != nil {
		return "", err
	}
	refs := map[string]run.Commit{w.claim.Ref: s.commit}
	if s.flattened != "" {
		refs[StrandedRef(w.claim.Ref)] = s.flattened
	}
	if stash := w.layout.parts[0].tree.KeepStash(ctx, w.claim.Before); stash != "" {
		refs[StashRef(w.claim.Ref)] = stash
	}
	if err := w.pool.repo.SetRefs(ctx, refs); err != nil {
		return "", err
	}
	return s.commit, ignoreMissing(os.Remove(filepath.Join(w.root, claimName)))
}

// rescue saves what an earlier holder left tracked, and returns nil if it left nothing.
func (w *Workspace) rescue(ctx context.Context) (*Saved, error) {
	c, err := loadClaim(w.root)
	if c == nil {
		return nil, err
	}
	if w.made, err = loadMade(w.root); err != nil {
		return nil, err
	}
	if err := w.lay(ctx, c.Baseline.Files, c.Baseline.Uninitialised); err != nil {
		return nil, err
	}
	w.claim, w.baseline, w.stage = c, c.Baseline, inUse
	commit, err := w.Save(ctx)
	if err != nil {
		return nil, err
	}
	files, err := w.pool.repo.Changed(ctx, run.Change{Before: c.Before, After: commit})
	return &Saved{Ref: c.Ref, Commit: commit, Files: files, Stranded: w.stranded}, err
}

// Salvage saves the workspace that a dead holder left tracked for ref, once that
// holder's processes have ended. If there is none, it has been saved already or
// never began.
func (p *Pool) Salvage(ctx context.Context, ref string) error {
	numbers, err := p.numbers()
	for _, n := range numbers {
		err = errors.Join(err, p.salvage(ctx, n, ref))
	}
	if err != nil {
		return fmt.Errorf("salvage %q: %w", ref, err)
	}
	return nil
}

func (p *Pool) salvage(ctx context.Context, n int, ref string) error {
	for deadline := time.Now().Add(salvageWait); ; time.Sleep(10 * time.Millisecond) {
		// Asked each time, since another process may save the work and keep the lock.
		if c, _ := loadClaim(p.root(n)); c == nil || c.Ref != ref {
			return nil
		}
		w, err := p.take(n)
		switch {
		case err == nil:
			defer w.Release()
			_, err := w.rescue(ctx)
			return err
		case !errors.Is(err, errBusy):
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case time.Now().After(deadline):
			return fmt.Errorf("a process still works in %q after %v; end it and try again", p.root(n), salvageWait)
		}
	}
}
