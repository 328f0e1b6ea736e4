package workspace

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// packageFolders hold installed packages, and never an agent's work. They are kept for the next holder only
// if setup made them.
var packageFolders = []string{"node_modules", ".venv", "venv"}

// isCache reports whether a folder is a build cache. A build cache is kept for the next holder, even if
// setup did not make it. A cache is listed here only if its tool validates what it reuses. For example,
// Cargo validates target/ and Maven does not.
func (l layout) isCache(name string) bool {
	parent, base := path.Split(name)
	switch base {
	case ".turbo", ".parcel-cache", ".gradle", ".mypy_cache", ".ruff_cache":
		return true
	case "target":
		return l.tracked[parent+"Cargo.toml"] == file
	case ".cache", ".vite":
		return path.Base(parent) == "node_modules"
	case "__pycache__":
		return strings.Contains(parent, "/site-packages/")
	}
	return false
}

// isPackagesOrCache reports whether a folder holds installed packages or is a build cache.
func (l layout) isPackagesOrCache(name string) bool {
	return slices.Contains(packageFolders, path.Base(name)) || l.isCache(name)
}

// sweep removes everything from w.Dir except tracked paths, build caches, and the output of the valid setup
// steps.
func (w *Workspace) sweep() error {
	for {
		intact, err := w.sweepOnce()
		if err != nil {
			return err
		}
		validSteps := w.setup.countValid(intact)
		if validSteps == len(w.setup.Steps) {
			return nil
		}
		if err := w.forgetSteps(validSteps); err != nil {
			return err
		}
	}
}

// sweepOnce is one pass of sweep. It returns, for each step, how many of the step's paths are unchanged.
func (w *Workspace) sweepOnce() (intact []int, err error) {
	if err := makeFolder(w.Dir); err != nil {
		return nil, err
	}
	intact, w.caches, w.baseline.Caches = make([]int, len(w.setup.Steps)), nil, nil
	// Git restores tracked files, but overlooks a file that was made read-only within a second after git
	// wrote it. The folder of such a file changed at about that time, so files in older folders need no stat.
	recently, stableDirs := w.layout.parts[0].tree.LastReset().Add(-time.Second), map[string]bool{}
	return intact, walk(w.Dir, func(name string, e fs.DirEntry) error {
		kind := w.layout.tracked[name]
		if kind == file && !e.IsDir() && stableDirs[path.Dir(name)] {
			return nil
		}
		info, err := e.Info()
		switch {
		case err != nil:
			return err
		case kind == file && !e.IsDir() && info.Mode()&0o600 == 0o600:
			return nil
		case kind == folder && e.IsDir():
			stableDirs[name] = info.ModTime().Before(recently)
			return grantAccess(w.abs(name), info)
		}
		m, made := w.setup.Paths[hash(name)]
		if made = made && kind == untracked && m.Stamp == stampOf(info, w.Purpose); made {
			intact[m.Step]++
		}
		if kind == untracked && e.IsDir() && w.layout.isCache(name) {
			if w.caches = append(w.caches, name); !w.fromSetupOrCache(name) {
				w.baseline.Caches = append(w.baseline.Caches, name)
			}
			return fs.SkipDir
		}
		if made {
			return nil
		}
		if err := remove(w.abs(name)); err != nil {
			return err
		}
		return skip(e)
	})
}

// removeUnignoredCaches removes the build caches that the current commit does not ignore.
func (w *Workspace) removeUnignoredCaches(ctx context.Context) error {
	var kept []string
	for i, p := range w.layout.parts {
		var caches []string
		for _, name := range w.baseline.Caches {
			if w.layout.owner(name) == i {
				caches = append(caches, strings.TrimPrefix(name, p.prefix))
			}
		}
		unignored, err := w.unignoredFiles(ctx, p, caches)
		if err != nil {
			return err
		}
		for _, cache := range caches {
			if !slices.ContainsFunc(unignored, func(name string) bool { return strings.HasPrefix(name, cache+"/") }) {
				kept = append(kept, p.prefix+cache)
			} else if err := remove(w.abs(p.prefix + cache)); err != nil {
				return err
			}
		}
	}
	w.baseline.Caches = kept
	return nil
}

// unignoredFiles returns the untracked files beneath folders that git does not ignore.
func (w *Workspace) unignoredFiles(ctx context.Context, p part, folders []string) ([]string, error) {
	if len(folders) == 0 || p.tree == nil {
		return nil, nil
	}
	d, err := w.draft(ctx, p)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	files, _, err := d.Untracked(ctx, folders...)
	return files, err
}

// fromSetupOrCache reports whether an untracked path is not the holder's work. That is so if setup made the
// path, or if the path is inside packages that setup installed or inside a build cache.
func (w *Workspace) fromSetupOrCache(name string) bool {
	return w.setup.has(name) || w.inPackagesOrCache(name)
}

// inPackagesOrCache reports whether a path is inside packages that setup installed, or inside a build cache.
func (w *Workspace) inPackagesOrCache(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if w.layout.isPackagesOrCache(dir) && (w.setup.has(dir) || slices.Contains(w.baseline.Caches, dir)) {
			return true
		}
	}
	return false
}
