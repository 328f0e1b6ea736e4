package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// restoreGitFlag starts the standby that [Folder.runSteps] keeps while a folder's .git is hidden.
const restoreGitFlag = "--internal-restore-git"

func init() {
	if len(os.Args) != 4 || os.Args[1] != restoreGitFlag {
		return
	}
	if restoreGitOnceFree(os.Args[2], os.Args[3]) != nil { // The next command that opens the folder tries again.
		os.Exit(1)
	}
	os.Exit(0)
}

// restoreGitOnceFree waits for the lock of a folder, and then undoes hideGit. After a kill, the lock is free once
// the last process of setup has ended.
func restoreGitOnceFree(root, dir string) error {
	lock, err := os.Open(root + ".lock")
	if err != nil {
		return err
	}
	defer unlock(lock)
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	return (&Folder{Workspace: &Workspace{Dir: dir, root: root}}).loadRecord()
}

// hideGit moves every .git out of the folder, and gives setup new ones in their place. Setup runs code that agents
// wrote. That code could otherwise install a hook, which the person's git would run with no sandbox.
func (f *Folder) hideGit(ctx context.Context) (err error) {
	if f.record.Hidden, err = f.findGit(); err != nil {
		return err
	}
	if err := errors.Join(remove(f.inRoot(hiddenGitName)), makeFolder(f.inRoot(hiddenGitName)), f.store()); err != nil {
		return err
	}
	for _, name := range f.record.Hidden {
		if err := os.Rename(f.abs(name), f.hidden(name)); err != nil {
			return err
		}
	}
	f.record.SettingUp = true
	if err := f.store(); err != nil {
		return err
	}
	for i, p := range f.layout.parts {
		head := p.commit
		if i == 0 {
			head = f.head
		}
		if f.hasFilesOf(p) {
			if err := p.tree.CreateDotGit(ctx, head, p.commit); err != nil {
				return err
			}
		}
	}
	return nil
}

// hasFilesOf is false for a submodule that is left empty, or that the person has deleted.
func (f *Folder) hasFilesOf(p part) bool { return p.tree != nil && isFolder(f.abs(p.prefix)) }

func (f *Folder) hidden(name string) string {
	return filepath.Join(f.inRoot(hiddenGitName), Digest(name)[:16])
}

// restoreGit undoes hideGit, however far that got. It also removes each .git that setup created.
func (f *Folder) restoreGit() error {
	if f.record.SettingUp {
		untrusted, err := f.findGit()
		for _, name := range untrusted {
			err = errors.Join(err, remove(f.abs(name)))
		}
		if err != nil {
			return err
		}
		f.record.SettingUp = false
		if err := f.store(); err != nil {
			return err
		}
	}
	if len(f.record.Hidden) == 0 {
		return nil
	}
	for _, name := range f.record.Hidden {
		if isFolder(filepath.Dir(f.abs(name))) {
			if err := ignoreMissing(os.Rename(f.hidden(name), f.abs(name))); err != nil {
				return err
			}
		}
	}
	f.record.Hidden = nil
	return f.store()
}

// findGit returns the path of every .git in the folder.
func (f *Folder) findGit() (found []string, err error) {
	if !exists(f.Dir) {
		return nil, nil
	}
	if err := makeFolder(f.Dir); err != nil {
		return nil, err
	}
	err = walk(f.Dir, func(name string, e fs.DirEntry) error {
		if strings.EqualFold(e.Name(), ".git") {
			found = append(found, name)
			return skip(e)
		}
		if e.IsDir() {
			return makeFolder(f.abs(name)) // Setup may have made it unreadable.
		}
		return nil
	})
	return found, err
}
