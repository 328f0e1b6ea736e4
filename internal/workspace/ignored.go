package workspace

import (
	"context"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"slices"

	"github.com/symphony/symphony/internal/change"
)

// keepIgnored commits the ignored files that look like work. It returns "" if there are none. The ignored
// files are those in untracked that are not in added, the files that the snapshot took.
func (w *Workspace) keepIgnored(ctx context.Context, untracked, added []string) (change.Commit, error) {
	ignored := slices.DeleteFunc(untracked, memberOf(added))
	if len(ignored) == 0 {
		return "", nil
	}
	sources := slices.Clone(added)
	for _, e := range w.layout.parts[0].entries {
		sources = append(sources, e.Path)
	}
	work := workAmong(ignored, newProject(sources, w.claim.Writes, w.sample))
	if len(work) == 0 {
		return "", nil
	}
	return w.layout.parts[0].tree.CommitFiles(ctx, work, "Ignored files that look like work")
}

func memberOf(items []string) func(string) bool {
	set := map[string]bool{}
	for _, item := range items {
		set[item] = true
	}
	return func(item string) bool { return set[item] }
}

// untrackedFiles lists the regular files that the holder added, ignored or not. It does
// not look into submodules, installed packages, caches or folders that cannot be read.
func (w *Workspace) untrackedFiles() []string {
	var files []string
	_ = fs.WalkDir(os.DirFS(w.Dir), ".", func(name string, e fs.DirEntry, _ error) error {
		switch kind := w.layout.tracked[name]; {
		case name == "." || kind == file:
		case kind == folder && w.layout.owner(name+"/") == 0:
		case kind == folder || e.Name() == ".git" || e.IsDir() && (w.layout.isPackagesOrCache(name) || toolFolders[path.Base(name)]):
			return skip(e)
		case e.Type().IsRegular() && !w.fromSetupOrCache(name):
			files = append(files, name)
		}
		return nil
	})
	return files
}

// sample reads the size and the beginning of a regular file. For other files and unreadable files, it
// returns a size that is too large to count as work.
func (w *Workspace) sample(name string) sample {
	info, err := os.Lstat(w.abs(name))
	if err != nil || !info.Mode().IsRegular() {
		return sample{size: math.MaxInt64}
	}
	f, err := os.Open(w.abs(name))
	if err != nil {
		return sample{size: math.MaxInt64}
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, sampleSize))
	return sample{info.Size(), string(head)}
}
