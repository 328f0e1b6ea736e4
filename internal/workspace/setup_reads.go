package workspace

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// A setup step may read any file, as when it builds the project. The step's result is out of date once such
// a file changes. Access times show which files the step read.

// gitIndex is read when a step asks git for the list of files. Such a step may depend on any file.
const gitIndex = ".git/index"

// stepReads is what a step was seen to depend on.
type stepReads struct {
	// Read are the tracked files and folders that the step read.
	Read []string
	// Named are the file names in the scripts that the step read. A script may test whether such a file
	// exists, which does not update an access time.
	Named []string
}

// Limits on the scripts that are searched for file names.
const (
	maxScripts    = 100
	maxScriptSize = 32 << 10
)

var fileName = regexp.MustCompile(`[\pL\pN_.-]+`)

func (w *Workspace) readsOf(read []string) stepReads {
	u := stepReads{Read: read}
	for _, name := range read[:min(len(read), maxScripts)] {
		// Manifests and lockfiles name many files that no step looks for.
		if info, err := os.Lstat(w.abs(name)); err == nil && info.Mode().IsRegular() && info.Size() <= maxScriptSize && name != gitIndex && !isData(name) {
			text, _ := os.ReadFile(w.abs(name))
			u.Named = append(u.Named, fileName.FindAllString(string(text), -1)...)
		}
	}
	slices.Sort(u.Named)
	u.Named = slices.Compact(u.Named)
	return u
}

var isData = hasExtension(".json .lock .yaml .yml .toml .sum .mod .md")

// watchReads returns a function that lists the tracked files and folders that have been read since the call.
// On a file system without access times, the list has all paths for gates, and none for agents.
func (w *Workspace) watchReads() (read func() []string, err error) {
	return w.watch(append(slices.Sorted(maps.Keys(w.layout.tracked)), ".", gitIndex))
}

// WatchHistory returns a function that reports whether a command may have read the repository's history since the
// call. Git and its libraries read .git/HEAD when they open a repository.
func (w *Workspace) WatchHistory() (wasRead func() bool, err error) {
	read, err := w.watch([]string{".git/HEAD"})
	return func() bool { return len(read()) > 0 }, err
}

// watch is [Workspace.watchReads] for any paths in the workspace.
func (w *Workspace) watch(names []string) (read func() []string, err error) {
	if !w.keepsAccessTimes() {
		if !w.forGates() {
			names = nil
		}
		return func() []string { return names }, nil
	}
	before := make(map[string]int64, len(names))
	for _, name := range names {
		info, err := os.Lstat(w.abs(name))
		// With the usual mount option relatime, only the first read after a change is recorded.
		if err == nil && accessedAt(info) > info.ModTime().UnixNano() {
			info, err = forgetAccess(w.abs(name), info)
		}
		if err == nil {
			before[name] = accessedAt(info)
		} else if ignoreMissing(err) != nil {
			return nil, err
		}
	}
	return func() []string {
		return slices.DeleteFunc(names, func(name string) bool {
			info, err := os.Lstat(w.abs(name))
			return err == nil && accessedAt(info) == before[name]
		})
	}, nil
}

func accessedAt(info fs.FileInfo) int64 { return accessTime(info.Sys().(*syscall.Stat_t)) }

func forgetAccess(path string, info fs.FileInfo) (fs.FileInfo, error) {
	times := []unix.Timespec{{}, unix.NsecToTimespec(info.ModTime().UnixNano())}
	if err := unix.UtimesNanoAt(unix.AT_FDCWD, path, times, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return nil, err
	}
	return os.Lstat(path)
}

func (w *Workspace) keepsAccessTimes() bool {
	probe := w.inRoot(clockName)
	if os.WriteFile(probe, []byte("probe"), 0o600) != nil {
		return false
	}
	info, err := os.Lstat(probe)
	if err == nil {
		_, err = forgetAccess(probe, info)
	}
	if err == nil {
		_, err = os.ReadFile(probe)
	}
	if err == nil {
		info, err = os.Lstat(probe)
	}
	return err == nil && accessedAt(info) > 0
}

// readsDigest returns a digest that changes when a file in u.Read changes, when a folder in u.Read gains or
// loses an entry, or when a file in u.Named is added or removed.
func (l layout) readsDigest(u stepReads) string {
	read := map[string]bool{}
	for _, name := range u.Read {
		read[name] = true
	}
	var parts []string
	for name, e := range l.entries() {
		if read[name] || read[gitIndex] {
			parts = append(parts, name+"\x00"+e.Mode+e.ID)
		}
	}
	for name := range l.tracked {
		if _, named := slices.BinarySearch(u.Named, path.Base(name)); named || read[path.Dir(name)] {
			parts = append(parts, name)
		}
	}
	slices.Sort(parts)
	return Digest(parts...)
}
