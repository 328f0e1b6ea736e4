package git

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/symphony/symphony/internal/change"
)

// Worktree is a folder that Symphony fills from a repository and later reads back. An agent may do anything
// to the folder in between, so Symphony never runs git on the .git in it. Git gets a private git directory
// instead, which keeps the index.
//
// A Worktree is not one of git's linked worktrees, and the user's repository has no record of it. Only one
// process at a time may use it.
type Worktree struct {
	repo        *Repo
	dir, gitDir string
	settings    config
	git         command
}

// Worktree returns dir as a worktree of r, with its private git directory at
// gitDir. The index of an earlier use is kept.
func (r *Repo) Worktree(dir, gitDir string) (*Worktree, error) {
	w := &Worktree{repo: r, dir: dir, gitDir: gitDir, settings: r.sharedSettings()}
	w.git = w.withUserFilters(r.withFetchSettings(r.git)).env("GIT_NO_LAZY_FETCH=1",
		"GIT_DIR="+gitDir, "GIT_WORK_TREE="+dir, "GIT_OBJECT_DIRECTORY="+filepath.Join(r.Dir, "objects"))
	w.git.place.Dir = dir
	if err := w.init(); err != nil {
		return nil, fmt.Errorf("make a git directory for %q: %w", dir, err)
	}
	return w, nil
}

func (w *Worktree) init() error {
	own := maps.Clone(w.settings)
	maps.Copy(own, config{
		// This directory has no refs, so a gc here would delete all the user's objects.
		"extensions.preciousobjects":  "true",
		"core.ignorestat":             "false",
		"core.trustctime":             "true",
		"core.checkstat":              "default",
		"core.untrackedcache":         "false",
		"index.sparse":                "false",
		"checkout.workers":            "0",
		"lfs.repositoryformatversion": "0",
	})
	if storage := w.repo.config["lfs.storage"]; storage != "" {
		own["lfs.storage"] = absolute(w.repo.Dir, storage)
	}
	// The user's own settings name the remotes that partial clones and LFS fetch from.
	users := config{"include.path": filepath.Join(w.repo.Dir, "config")}
	err := writeFiles(w.gitDir, map[string]string{"HEAD": "ref: refs/heads/none\n", "refs/": "", "config": users.String() + own.String()})
	if err := errors.Join(err, w.makeLFSHome()); err != nil {
		return err
	}
	if own["filter.lfs.process"] != "" || own["filter.lfs.clean"] != "" {
		// git-lfs cannot make its store through a link.
		if err := os.MkdirAll(filepath.Join(w.repo.Dir, "lfs"), 0o777); err != nil {
			return err
		}
	}
	// Link the user's excludes and attributes, a shallow clone's boundary, and the data of filters.
	for _, name := range []string{"info", "shallow", "lfs", "git-crypt"} {
		if err := relink(filepath.Join(w.repo.Dir, name), filepath.Join(w.gitDir, name)); err != nil {
			return err
		}
	}
	return nil
}

// relink makes a symbolic link. It replaces a link with another target, which exists if the repository has
// moved.
func relink(target, link string) error {
	if old, err := os.Readlink(link); err == nil && old != target {
		if err := os.Remove(link); err != nil {
			return err
		}
	}
	if err := os.Symlink(target, link); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// LastRepo returns the git directory of the repository that last used a worktree's
// private git directory, or "" if none has.
func LastRepo(gitDir string) string {
	info, err := os.Readlink(filepath.Join(gitDir, "info"))
	if err != nil {
		return ""
	}
	return filepath.Dir(info)
}

// Reset writes the files of c to the folder. entries must be the entries of c. Reset leaves other files
// alone, unless the last Reset wrote them.
func (w *Worktree) Reset(ctx context.Context, c change.Commit, entries []Entry) error {
	index, conversion := filepath.Join(w.gitDir, "index"), w.conversionDigest(entries)
	stale := []string{index + ".lock", filepath.Join(w.gitDir, draftsDir)}
	// Git would not rewrite a file merely because its line endings or filter have changed.
	if last, _ := os.ReadFile(filepath.Join(w.gitDir, "conversion")); string(last) != conversion {
		stale = append(stale, index)
	}
	for _, name := range stale {
		if err := os.RemoveAll(name); err != nil {
			return err
		}
	}
	if err := writeFiles(w.gitDir, map[string]string{"conversion": conversion}); err != nil {
		return err
	}
	if err := w.repo.fetchFiles(ctx, c); err != nil {
		return err
	}
	return w.git.run(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", "--end-of-options", string(c))
}

// LastReset returns when the last Reset ended, by the file system's clock. It is
// zero if there was none.
func (w *Worktree) LastReset() time.Time {
	info, err := os.Stat(filepath.Join(w.gitDir, "index"))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// conversionDigest returns a digest of the settings and attributes that decide how git converts blobs to
// files.
func (w *Worktree) conversionDigest(entries []Entry) string {
	attributes, _ := os.ReadFile(filepath.Join(w.repo.Dir, "info", "attributes"))
	sum := sha256.New()
	fmt.Fprintln(sum, w.settings, string(attributes))
	for _, e := range entries {
		if path.Base(e.Path) == ".gitattributes" {
			fmt.Fprintln(sum, e.ID, e.Path)
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// copyIndex copies the index with its modification time. Git uses that time to find the files that may have
// changed in the same second in which it recorded them.
func (w *Worktree) copyIndex(to string) error {
	from := filepath.Join(w.gitDir, "index")
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.WriteFile(to, content, 0o644); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

// writeFiles writes files under dir, and skips those that already have the right content. A name that ends
// in a slash is a folder.
func writeFiles(dir string, contents map[string]string) error {
	for name, content := range contents {
		folder, file := path.Split(name)
		if old, err := os.ReadFile(filepath.Join(dir, name)); err == nil && string(old) == content {
			continue
		}
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o755); err != nil {
			return err
		}
		if file == "" {
			continue
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// Refresh tells the worktree's index about files whose times have changed and
// whose content has not, so that the next Reset does not write them again.
func (w *Worktree) Refresh(ctx context.Context) error {
	return w.git.run(ctx, "update-index", "-q", "--ignore-submodules", "--refresh")
}
