package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// FileTime is a time by the file system's clock, in nanoseconds. The zero value is before all other times.
type FileTime int64

func changedAt(info fs.FileInfo) FileTime { return FileTime(changeTime(info.Sys().(*syscall.Stat_t))) }

// lastChange returns when a file last changed, or zero if there is no such file.
func lastChange(path string) FileTime {
	info, err := os.Lstat(path)
	if err != nil {
		return 0
	}
	return changedAt(info)
}

// Now returns a time that is later than every change to a file so far.
func (w *Workspace) Now() (FileTime, error) {
	clock := w.inRoot(clockName)
	err := errors.Join(os.WriteFile(clock, nil, 0o600), awaitTick(clock))
	return lastChange(clock), err
}

// preparedAt returns when setup last ran, or zero if none of its steps is still valid.
func (w *Workspace) preparedAt() FileTime {
	if len(w.setup.Steps) == 0 {
		return 0
	}
	return lastChange(w.inRoot(setupRecordName))
}

// Written returns the untracked files that commands have written since the given time, apart from installed
// packages and build caches. The paths are absolute.
func (w *Workspace) Written(since FileTime) (files []string, err error) {
	err = w.walkWritten(since, func(path string, info fs.FileInfo) {
		if info.Mode().IsRegular() {
			files = append(files, path)
		}
	})
	return files, err
}

// WrittenOutside reports whether commands have written to temporary folders or caches since the given time.
func (w *Workspace) WrittenOutside(since FileTime) bool {
	return slices.ContainsFunc(w.outsideFolders(), func(dir string) bool { return changedSince(dir, since) })
}

// outsideFolders returns the folders outside w.Dir in which a holder's commands leave files.
func (w *Workspace) outsideFolders() []string {
	return []string{w.Temp, w.inRoot(privateTempName), w.inRoot(generalCacheName), w.layer(holderLayer)}
}

// RemoveWritten removes the untracked files that commands have written since the given time, in w.Dir and in
// the temporary folders. Build caches stay.
func (w *Workspace) RemoveWritten(since FileTime) error {
	var written []string
	if err := w.walkWritten(since, func(path string, _ fs.FileInfo) { written = append(written, path) }); err != nil {
		return err
	}
	for _, path := range slices.Backward(written) {
		_ = os.Remove(path) // A folder that still holds older files stays.
	}
	return removeSince(since, w.outsideFolders()...)
}

func (w *Workspace) walkWritten(since FileTime, visit func(path string, info fs.FileInfo)) error {
	return walk(w.Dir, func(name string, e fs.DirEntry) error {
		if w.layout.tracked[name] != untracked {
			return nil
		}
		if w.layout.isGitDir(name) || w.layout.isPackagesOrCache(name) {
			return skip(e)
		}
		info, err := e.Info()
		if err == nil && changedAt(info) >= since && !w.setup.has(name) {
			visit(w.abs(name), info)
		}
		if err == nil && e.IsDir() {
			err = grantAccess(w.abs(name), info)
		}
		return err
	})
}

// clearOutsideFolders removes what the last holder's commands left outside w.Dir.
func (w *Workspace) clearOutsideFolders() error {
	err := errors.Join(
		removeSince(0, w.Temp, w.inRoot(scratchName), w.layer(holderLayer)),
		removeSince(w.preparedAt(), w.inRoot(privateTempName), w.inRoot(generalCacheName)),
	)
	if err == nil && len(w.setup.Steps) > 0 && w.countOutside() < w.setup.Outside { // A command has changed files that setup put there.
		err = errors.Join(w.forgetSteps(0), removeSince(0, w.inRoot(privateTempName), w.inRoot(generalCacheName)))
	}
	return err
}

// countOutside counts the files in the two folders outside w.Dir where the output of setup is kept between
// holders.
func (w *Workspace) countOutside() (files int) {
	for _, dir := range []string{w.inRoot(privateTempName), w.inRoot(generalCacheName)} {
		_ = walk(dir, func(_ string, e fs.DirEntry) error { // An unreadable file counts as missing.
			if e.Type().IsRegular() {
				files++
			}
			return nil
		})
	}
	return files
}

// removeSince removes from dirs everything that was created or changed since the given time.
func removeSince(since FileTime, dirs ...string) error {
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir)
		if ignoreMissing(err) != nil {
			return err
		}
		for _, e := range entries {
			path := filepath.Join(dir, e.Name())
			info, err := e.Info()
			switch {
			case err != nil:
			case e.IsDir() && since > 0:
				if err = errors.Join(grantAccess(path, info), removeSince(since, path)); changedAt(info) >= since {
					_ = os.Remove(path) // The folder stays if it still holds older files.
				}
			case changedAt(info) >= since:
				err = remove(path)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// changedSince reports whether any file beneath dir has changed since the given time.
func changedSince(dir string, since FileTime) (found bool) {
	_ = walk(dir, func(_ string, e fs.DirEntry) error {
		if info, err := e.Info(); err == nil && !e.IsDir() && changedAt(info) >= since {
			found = true
			return fs.SkipAll
		}
		return nil
	})
	return found
}
