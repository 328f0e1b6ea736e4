package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/proc/awake"
)

// salvageWait is how long Salvage waits for a dead holder's processes to exit.
const salvageWait = 30 * time.Second

// claim is the record that Track stores. It has all that another process needs to save the workspace.
type claim struct {
	Ref      string
	Before   change.Commit
	Baseline baseline
	// Writes are the paths that the holder is meant to write.
	Writes glob.Set
}

func loadClaim(root string) (*claim, error) { return load[claim](filepath.Join(root, claimName)) }

// Track records that the workspace's files must be saved to ref, as a child of before. From then on the
// workspace is saved before any reuse or removal, even if this process is killed. writes are the patterns
// that the holder is meant to write. They help to distinguish the holder's ignored files from build output.
func (w *Workspace) Track(ref string, before change.Commit, writes ...string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	c, err := &claim{ref, before, w.baseline, writes}, errNotCheckedOut
	if w.state != notCheckedOut {
		err = store(filepath.Join(w.root, claimName), c)
	}
	if err != nil {
		return fmt.Errorf("track %q for %q: %w", w.Dir, ref, err)
	}
	w.claim, w.state = c, inUse
	return nil
}

// Save takes a snapshot, sets the tracked ref to it, and ends the tracking.
// After an error the workspace is still tracked.
func (w *Workspace) Save(ctx context.Context) (change.Commit, error) {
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

func (w *Workspace) save(ctx context.Context) (change.Commit, error) {
	if err := makeFolder(w.Dir); err != nil {
		return "", err
	}
	refs, err := w.commitAll(ctx)
	if errors.Is(err, fs.ErrPermission) {
		grantAccessToTree(w.Dir)
		refs, err = w.commitAll(ctx)
	}
	if err != nil {
		return "", err
	}
	if err := w.pool.repo.SetRefs(ctx, refs); err != nil {
		return "", err
	}
	return refs[w.claim.Ref], ignoreMissing(os.Remove(filepath.Join(w.root, claimName)))
}

// commitAll commits all that the holder did. The keys of the result are the refs that will keep the commits.
func (w *Workspace) commitAll(ctx context.Context) (map[string]change.Commit, error) {
	listed := make(chan []string, 1)
	go func() { listed <- w.untrackedFiles() }()
	s, err := w.snapshot(ctx, w.claim.Before, math.MaxInt64)
	untracked := <-listed
	if err != nil {
		return nil, err
	}
	refs, err := w.keepCommits(ctx, s.commit)
	if err != nil {
		return nil, err
	}
	if refs[patchesRef(w.claim.Ref)], err = w.keepSubmoduleCommits(ctx); err != nil {
		return nil, err
	}
	refs[w.claim.Ref], refs[SubmodulesRef(w.claim.Ref)] = s.commit, s.flattened
	refs[ignoredRef(w.claim.Ref)], err = w.keepIgnored(ctx, untracked, s.written)
	maps.DeleteFunc(refs, func(_ string, c change.Commit) bool { return c == "" })
	return refs, err
}

// saveAbandoned saves the workspace if an earlier holder left it tracked. Otherwise it returns nil.
func (w *Workspace) saveAbandoned(ctx context.Context) (*Saved, error) {
	c, err := loadClaim(w.root)
	if c == nil {
		return nil, err
	}
	if err := w.requireOwner(ctx); err != nil {
		return nil, err
	}
	return w.saveClaimed(ctx, c)
}

func (w *Workspace) saveClaimed(ctx context.Context, c *claim) (_ *Saved, err error) {
	if w.setup, err = loadSetupRecord(w.root); err != nil {
		return nil, err
	}
	if err := w.loadLayout(ctx, c.Baseline.Files, c.Baseline.Uninitialised); err != nil {
		return nil, err
	}
	w.claim, w.baseline, w.state = c, c.Baseline, inUse
	commit, err := w.Save(ctx)
	if err != nil {
		return nil, err
	}
	files, err := w.pool.repo.Changed(ctx, change.Change{Before: c.Before, After: commit})
	return &Saved{Ref: c.Ref, Commit: commit, Files: files, SubmoduleChanges: w.submoduleChanges}, err
}

// Salvage saves the workspace that a dead holder left tracked for ref. It first waits for that holder's
// processes to exit. It does nothing if no workspace is tracked for ref, because the work was then saved
// already or never began.
func (p *Pool) Salvage(ctx context.Context, ref string) error {
	slots, err := p.slots(ctx)
	for _, at := range slots {
		err = errors.Join(err, at.pool.salvage(ctx, at.number, ref))
	}
	if err != nil {
		return fmt.Errorf("salvage %q: %w", ref, err)
	}
	return nil
}

func (p *Pool) salvage(ctx context.Context, n int, ref string) error {
	for waited := awake.Start(); ; time.Sleep(10 * time.Millisecond) {
		// Read the claim on each try, since another process may save the work and keep the lock.
		if c, _ := loadClaim(p.root(n)); c == nil || c.Ref != ref {
			return nil
		}
		w, err := p.take(n)
		switch {
		case err == nil:
			defer w.Release()
			c, err := loadClaim(w.root)
			if c != nil && c.Ref == ref {
				_, err = w.saveClaimed(ctx, c)
			}
			return err
		case !errors.Is(err, errBusy):
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case waited.Elapsed() > salvageWait:
			return fmt.Errorf("a process is still running in %q after %v; stop it and try again", p.root(n), salvageWait)
		}
	}
}

// Peek returns the work so far in the workspace that is tracked for ref. It takes no lock and changes nothing there, so
// the holder may be at work, or dead. The change is zero if no workspace is tracked for ref.
func (p *Pool) Peek(ctx context.Context, ref string, take Snapshotter) (change.Change, error) {
	slots, err := p.slots(ctx)
	for _, at := range slots {
		tracked := func() *claim {
			if c, _ := loadClaim(at.root()); c != nil && c.Ref == ref {
				return c
			}
			return nil
		}
		if c := tracked(); c != nil {
			after, err := at.peek(ctx, c, take)
			if tracked() != nil { // Otherwise the work has been saved, and the files may be the next holder's.
				return change.Change{Before: c.Before, After: after}, err
			}
		}
	}
	return change.Change{}, err
}

func (at slot) peek(ctx context.Context, c *claim, take Snapshotter) (_ change.Commit, err error) {
	id, _ := identityOf(at.root())
	w := &Workspace{Dir: filepath.Join(at.root(), id.Folder), pool: at.pool, root: at.root(), baseline: c.Baseline, state: inUse}
	if w.setup, err = loadSetupRecord(w.root); err != nil {
		return "", err
	}
	if err := w.loadLayout(ctx, c.Baseline.Files, c.Baseline.Uninitialised); err != nil {
		return "", err
	}
	return take(w, ctx, c.Before)
}
