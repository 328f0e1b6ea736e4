package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/english"
)

// Unsubmitted describes the person's work that would be lost with the folder. It is empty if there is none.
func (f *Folder) Unsubmitted(ctx context.Context) (string, error) {
	var work []string
	if exists(f.inRoot(setAsideName)) {
		work = append(work, "files that were set aside in "+f.inRoot(setAsideName))
	}
	if !f.Exists() {
		if remains, _ := os.ReadDir(f.Dir); f.record.Ready && len(remains) > 0 {
			work = append(work, "files without a .git")
		}
		return english.List(work), nil
	}
	r, err := f.Read(ctx)
	if err != nil {
		return "", err
	}
	edited, err := f.pool.repo.Changed(ctx, change.Change{Before: f.record.Known, After: r.After})
	if err != nil {
		return "", err
	}
	if edited = append(edited, r.Submodules...); len(edited) > 0 {
		work = append(work, "edits to "+english.List(edited))
	}
	side, err := f.sideWork(ctx, r)
	return english.List(append(work, side...)), err
}

// sideWork describes the stash entries, branches and ignored files whose work is not in a reading.
func (f *Folder) sideWork(ctx context.Context, r Reading) (work []string, err error) {
	f.claim = &claim{Before: f.head}
	defer func() { f.claim = nil }()
	refs, err := f.keepCommits(ctx, r.After)
	if err != nil {
		return nil, err
	}
	for name := range refs {
		if kind, short, _ := strings.Cut(strings.TrimPrefix(name, "-"), "/"); tipKinds[kind] != "" {
			work = append(work, tipKinds[kind]+" "+short)
		} else if name == StashRef("") {
			work = append(work, "git's stash")
		}
	}
	slices.Sort(work)
	added, err := f.pool.repo.Changed(ctx, change.Change{Before: f.baseline.Files, After: r.files})
	if err != nil {
		return nil, err
	}
	ignored, err := f.keepIgnored(ctx, f.untrackedFiles(), added)
	if err != nil || ignored == "" {
		return work, err
	}
	files, err := f.pool.repo.Files(ctx, ignored)
	return append(work, "the ignored "+english.List(files)), err
}

// Remove deletes the folder, with any work in it.
func (f *Folder) Remove(ctx context.Context) error {
	f.record.Ready = false // A folder that is half removed must not look like the person's work.
	if err := ignoreMissing(f.store()); err != nil {
		return err
	}
	if err := f.pool.repo.DeleteRefs(ctx, f.pin("head"), f.pin("files"), f.pin("saved"), f.pin("known"), f.pin("from"), f.pin("to")); err != nil {
		return err
	}
	return remove(f.root)
}

// FolderNames lists the tasks that have a folder.
func (p *Pool) FolderNames() (names []FolderName, err error) {
	entries, err := os.ReadDir(p.beside("folders"))
	for _, e := range entries {
		if record, _ := load[folderRecord](filepath.Join(p.beside("folders"), e.Name(), folderRecordName)); record != nil {
			names = append(names, record.Name)
		}
	}
	return names, ignoreMissing(err)
}
