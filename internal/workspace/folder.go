package workspace

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/proc/slow"
)

// These are the names of the files that only a [Folder] has in its root.
const (
	folderRecordName = "folder"
	setAsideName     = "set-aside" // the person's files that were in the way
	hiddenGitName    = "hidden"    // the person's .git folders, while setup runs
)

// Folder is a workspace for a person: that of a task which they have taken, or a preview. It is outside the pool, so
// no agent or gate ever gets it. Symphony never sweeps it. The person may edit it at any time, and runs
// commands in it with no sandbox. Only one process at a time has it open, until Release.
type Folder struct {
	*Workspace
	record folderRecord
	// Notes are what the person should know about the calls so far.
	Notes []string
}

// FolderName identifies the folder of a task.
type FolderName struct {
	Run, Task string
	// Began tells the run from an earlier run that had the same id. It is in Unix milliseconds.
	Began int64
}

// folderRecord has all that another process needs to go on with a folder, even after a kill.
type folderRecord struct {
	// Name is zero for a preview.
	Name FolderName
	// Checkout is the user's checkout, in which the folder was made.
	Checkout string
	// Ready is set once the folder has been filled and setup has ended. Until then nobody has its path.
	Ready, SetupFailed bool
	Baseline           baseline
	// Saved goes from what the files build on to the files, as they were when last read.
	Saved change.Change
	// Known and Includes are those of [Contents].
	Known    change.Commit
	Includes []change.Commit
	// Update is set while the files are being replaced.
	Update *folderUpdate
	// Hidden lists the .git folders that are out of setup's reach. SettingUp is set while setup may have written
	// to those that stand in for them.
	Hidden    []string
	SettingUp bool
	// OwnCaches is set if the output of setup points into the caches, which therefore cannot be overlays.
	OwnCaches bool
}

// Contents is what a folder is to hold.
type Contents struct {
	// Tree.Before becomes HEAD, and Tree.After the files.
	Tree change.Change
	// Known has the files without the edits that the person has not submitted.
	Known change.Commit
	// Includes is the task's latest work, which the files include. It is empty if there is none.
	Includes change.Commit
}

// Reading is a folder's content at one moment.
type Reading struct {
	// Change is the work in the folder, without ignored files and the output of setup.
	change.Change
	// Submodules are the changed submodules, which are not part of Change.
	Submodules []string
	// files differs from Change.After if the person has switched to an older commit.
	files change.Commit
}

// beside returns this repository's folder of another kind than "workspaces".
func (p *Pool) beside(kind string) string { return filepath.Join(p.home, kind, filepath.Base(p.dir)) }

// Folder opens the folder of a task, whether or not it exists. It waits for any process that has it open.
func (p *Pool) Folder(ctx context.Context, name FolderName) (*Folder, error) {
	defer slow.Step(ctx, "waiting for another command that uses the task's folder")()
	root := filepath.Join(p.beside("folders"), fmt.Sprintf("%.40s-%.40s-%.6s", name.Run, name.Task, Digest(fmt.Sprint(name))))
	for {
		f, err := p.openFolder(ctx, root)
		if err == nil {
			f.record.Name = name
		}
		if !errors.Is(err, errBusy) {
			return f, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// openFolder locks a folder, and finishes what a killed process left half done.
func (p *Pool) openFolder(ctx context.Context, root string) (*Folder, error) {
	held, err := tryLock(root + ".lock")
	if err != nil {
		return nil, err
	}
	id, found := identityOf(root)
	if !found {
		id.Folder = p.folderName(root)
	}
	f := &Folder{Workspace: &Workspace{Purpose: ForPeople, Dir: filepath.Join(root, id.Folder), Temp: tempOf(root), pool: p, root: root, locks: []*os.File{held}}}
	if err := f.load(ctx); err != nil {
		f.Release()
		return nil, fmt.Errorf("open the folder %q: %w", f.Dir, err)
	}
	return f, nil
}

// loadRecord reads the folder's record, if it has one, and brings back a .git that a killed process left hidden.
func (f *Folder) loadRecord() error {
	record, err := load[folderRecord](f.inRoot(folderRecordName))
	if record == nil {
		return err
	}
	f.record, f.baseline = *record, record.Baseline
	return f.restoreGit()
}

func (f *Folder) load(ctx context.Context) error {
	err := f.loadRecord()
	if err != nil || !f.Exists() {
		return err
	}
	if f.setup, err = loadSetupRecord(f.root); err != nil {
		return err
	}
	f.head, f.state = f.record.Saved.Before, inUse
	if err := f.loadLayout(ctx, f.baseline.Files, f.baseline.Uninitialised); err != nil || f.record.Update == nil {
		return err
	}
	return f.finishUpdate(ctx)
}

func (f *Folder) store() error {
	f.record.Baseline = f.baseline
	return store(f.inRoot(folderRecordName), f.record)
}

// Exists reports whether the folder has been given to a person, who has not deleted it.
func (f *Folder) Exists() bool { return f.record.Ready && exists(f.abs(".git")) }

// Includes reports whether the folder's files were made from that work of its task, or were submitted as that work.
func (f *Folder) Includes(work change.Commit) bool { return slices.Contains(f.record.Includes, work) }

// Known is that of the folder's last [Contents], or the files that were submitted since.
func (f *Folder) Known() change.Commit { return f.record.Known }

// Read returns the work in the folder. For a folder that was deleted, that is the work when it was last read.
// The reading is zero if there has never been a folder.
func (f *Folder) Read(ctx context.Context) (Reading, error) {
	if !f.Exists() {
		return Reading{Change: f.record.Saved}, nil
	}
	s, err := f.snapshot(ctx, f.head, math.MaxInt64)
	if err != nil {
		return Reading{}, err
	}
	if err := f.pool.repo.SetRef(ctx, f.pin("saved"), s.commit); err != nil {
		return Reading{}, err
	}
	f.record.Saved.After = s.commit
	return Reading{f.record.Saved, s.submoduleChanges, s.files}, f.store()
}

// Submit calls post, which hands in the files of a reading, and records that the run has them.
func (f *Folder) Submit(ctx context.Context, r Reading, post func() error) error {
	f.record.Includes = append(f.record.Includes, r.After)
	if err := f.store(); err != nil {
		return err
	}
	if err := post(); err != nil {
		return err
	}
	f.record.Known = r.After
	return errors.Join(f.pool.repo.SetRef(ctx, f.pin("known"), r.After), f.store())
}

// Fill gives the folder new contents, which must include the work of the reading. Edits that were made since that
// reading are merged in. Call [Folder.Prepare] next.
func (f *Folder) Fill(ctx context.Context, r Reading, c Contents) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("fill the folder %q: %w", f.Dir, err)
		}
	}()
	if !f.Exists() {
		return f.create(ctx, c)
	}
	if err := f.initialize(ctx, ForPeople); err != nil {
		return err
	}
	f.state, f.record.Update = inUse, &folderUpdate{From: r.files, To: c}
	return f.finishUpdate(ctx)
}

func (f *Folder) create(ctx context.Context, c Contents) error {
	if remains, _ := os.ReadDir(f.Dir); f.record.Ready && len(remains) > 0 {
		if err := f.setAside("."); err != nil {
			return err
		}
	}
	if err := f.identify(ForPeople); err != nil {
		return err
	}
	f.record = folderRecord{Name: f.record.Name, Checkout: f.pool.repo.Root}
	if err := f.adopt(ctx, c); err != nil {
		return err
	}
	if err := errors.Join(discard(f.Dir), remove(f.inRoot(gitName)), remove(f.inRoot(setupRecordName))); err != nil {
		return err
	}
	if err := f.initialize(ctx, ForPeople); err != nil {
		return err
	}
	if err := f.checkout(ctx, c.Tree.Before, c.Tree.After); err != nil {
		return err
	}
	for _, p := range f.layout.parts {
		if p.tree != nil {
			if err := p.tree.RelocateFilters(); err != nil {
				return err
			}
		}
	}
	return f.store()
}

// adopt records the folder's new contents.
func (f *Folder) adopt(ctx context.Context, c Contents) error {
	pins := map[string]change.Commit{f.pin("head"): c.Tree.Before, f.pin("files"): c.Tree.After, f.pin("saved"): c.Tree.After, f.pin("known"): c.Known}
	if err := f.pool.repo.SetRefs(ctx, pins); err != nil {
		return err
	}
	f.record.Saved, f.record.Known, f.record.Includes, f.record.Update = c.Tree, c.Known, []change.Commit{c.Includes}, nil
	return f.store()
}

// setAside moves a path out of the folder, to where the person can still find it.
func (f *Folder) setAside(name string) error {
	to := filepath.Join(f.inRoot(setAsideName), strings.ToLower(rand.Text()[:6]), name)
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	f.Notes = append(f.Notes, fmt.Sprintf("%s was in the way, and is now at %s", f.abs(name), to))
	return os.Rename(f.abs(name), to)
}

// CheckoutOf returns the user's checkout if dir is within a [Folder] under Symphony's home, or else "".
func CheckoutOf(home, dir string) string {
	dir, _ = filepath.Abs(dir) // Without a current folder, dir is in none.
	within, err := filepath.Rel(resolve(home), resolve(dir))
	parts := strings.Split(within, "/")
	if err != nil || len(parts) < 4 || parts[0] != "folders" && parts[0] != "previews" {
		return ""
	}
	if record, _ := load[folderRecord](filepath.Join(home, parts[0], parts[1], parts[2], folderRecordName)); record != nil {
		return record.Checkout
	}
	return ""
}
