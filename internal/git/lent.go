package git

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/symphony/symphony/internal/run"
)

// The .git that a worktree lends is its holder's to ruin. Git is given single files
// of it as data, never the folder, and what cannot be read counts as absent.

func (w *Worktree) lent(name string) (path string, info os.FileInfo, ok bool) {
	path = filepath.Join(w.dir, ".git", name)
	info, err := os.Lstat(path)
	return path, info, err == nil && info.Mode().IsRegular()
}

// Forced returns the ignored files that the holder tracks, as after `git add -f` or `git mv`.
func (w *Worktree) Forced(ctx context.Context) []string {
	index, info, ok := w.lent("index")
	if !ok || info.ModTime().Equal(w.LastReset()) { // It is as it was lent.
		return nil
	}
	paths, _ := w.git.env("GIT_INDEX_FILE="+index).list(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	return paths
}

var objectName = regexp.MustCompile(`^[0-9a-f]{40,64}$`)

// KeepStash copies the holder's latest stash into the repository, and returns it, or "" if there is none.
func (w *Worktree) KeepStash(ctx context.Context, beneath run.Commit) run.Commit {
	file, info, ok := w.lent("refs/stash")
	if !ok || info.Size() > 100 {
		return ""
	}
	text, _ := os.ReadFile(file)
	stash := strings.TrimSpace(string(text))
	if !objectName.MatchString(stash) {
		return ""
	}
	git := w.git.env("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + strconv.Quote(filepath.Join(w.dir, ".git", "objects"))).input(stash + "\n^" + string(beneath) + "\n")
	if git.run(ctx, "pack-objects", "--quiet", "--revs", filepath.Join(w.repo.Dir, "objects", "pack", "pack")) != nil {
		return ""
	}
	return run.Commit(stash)
}
