package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/glob"
)

// copySource is an untracked file in the user's checkout that setup copies into the workspace.
type copySource struct {
	path string
	info fs.FileInfo
}

type copySources []copySource

func (s copySources) key() string {
	var parts []string
	for _, file := range s {
		parts = append(parts, file.path, fmt.Sprint(stampOf(file.info, ForAgents)))
	}
	return Digest(parts...)
}

var envLine = regexp.MustCompile(`(?m)^[\s\x{feff}]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*["']?([^\s"']*)`)

// variables returns the NAME=value settings of the .env files in s. Each value is cut after its first word.
func (s copySources) variables(root string) (settings []string) {
	for _, file := range s {
		if name := path.Base(file.path); strings.HasPrefix(name, ".env") || strings.HasSuffix(name, ".env") {
			text, _ := os.ReadFile(filepath.Join(root, file.path)) // copyIn reports any error.
			for _, match := range envLine.FindAllStringSubmatch(string(text), -1) {
				settings = append(settings, match[1]+"="+match[2])
			}
		}
	}
	return settings
}

// filesToCopy returns the untracked files of the user's checkout that match patterns.
func (w *Workspace) filesToCopy(ctx context.Context, patterns glob.Set) (copySources, error) {
	if len(patterns) == 0 {
		return nil, nil
	}
	root := w.pool.repo.Root
	tops, err := w.pool.repo.Untracked(ctx)
	if err != nil {
		return nil, err
	}
	var found copySources
	visit := func(abs string, e fs.DirEntry, err error) error {
		name, _ := filepath.Rel(root, abs)
		switch {
		case err != nil && patterns.Match(name):
			return ignoreMissing(err)
		case err != nil:
			return nil //nolint:nilerr // a folder that cannot be read matters only if it was asked for
		case e.Name() == ".git" || abs == w.pool.home || w.layout.tracked[name] == file:
			return skip(e)
		case e.IsDir():
			if !w.patternsInside(patterns, name).Overlaps(glob.Set{glob.Literal(name)}) {
				return fs.SkipDir
			}
		case w.layout.tracked[name] == untracked && w.patternsInside(patterns, path.Dir(name)).Match(name):
			info, err := sourceInfo(patterns, root, name)
			if err == nil && (info.Mode().IsRegular() || info.Mode().Type() == fs.ModeSymlink) {
				found = append(found, copySource{name, info})
			}
			return ignoreMissing(err)
		}
		return nil
	}
	for _, top := range tops {
		if err := filepath.WalkDir(filepath.Join(root, top), visit); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// patternsInside returns the patterns that apply inside dir. A pattern such as **/.env does not apply inside
// installed packages and caches. To apply there, a pattern must match the folder itself or begin with its
// path.
func (w *Workspace) patternsInside(patterns glob.Set, dir string) glob.Set {
	var outermost string
	for ; dir != "."; dir = path.Dir(dir) {
		if w.layout.isPackagesOrCache(dir) {
			outermost = dir
		}
	}
	if outermost == "" || patterns.Match(outermost) {
		return patterns
	}
	return slices.DeleteFunc(slices.Clone(patterns), func(p string) bool {
		return !strings.HasPrefix(p, "!") && !strings.HasPrefix(path.Clean(p), outermost+"/")
	})
}

// sourceInfo returns the file information of what to copy. If name is a link to a file that is not copied
// too, that file is copied in place of the link. Writing to the copy then cannot change the user's file.
func sourceInfo(patterns glob.Set, root, name string) (fs.FileInfo, error) {
	abs := filepath.Join(root, name)
	if target, err := os.Readlink(abs); err == nil {
		beside := path.Join(path.Dir(name), target)
		together := !path.IsAbs(target) && filepath.IsLocal(beside) && patterns.Match(beside)
		if info, err := os.Stat(abs); !together && err == nil && info.Mode().IsRegular() {
			return info, nil
		}
	}
	return os.Lstat(abs)
}

func (w *Workspace) copyIn(files copySources) error {
	// os.Root stops a tracked symbolic link from leading out of the workspace.
	to, err := os.OpenRoot(w.Dir)
	if err != nil {
		return err
	}
	defer to.Close()
	for _, file := range files {
		if err := copyFile(to, filepath.Join(w.pool.repo.Root, file.path), file); err != nil {
			return fmt.Errorf("copy %q: %w", file.path, err)
		}
	}
	return nil
}

func copyFile(to *os.Root, from string, file copySource) error {
	if err := to.MkdirAll(path.Dir(file.path), 0o755); err != nil {
		return err
	}
	if file.info.Mode().Type() == fs.ModeSymlink {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return to.Symlink(target, file.path)
	}
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := to.OpenFile(file.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, file.info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// CopyDigest returns a digest that changes whenever a file that patterns copy changes.
func (p *Pool) CopyDigest(ctx context.Context, patterns glob.Set) (string, error) {
	empty := Workspace{pool: p}
	files, err := empty.filesToCopy(ctx, patterns)
	return files.key(), err
}

// CopiedPaths returns the absolute paths of the files that patterns copy.
func (p *Pool) CopiedPaths(ctx context.Context, patterns glob.Set) (paths []string, err error) {
	empty := Workspace{pool: p}
	files, err := empty.filesToCopy(ctx, patterns)
	for _, file := range files {
		paths = append(paths, filepath.Join(p.repo.Root, file.path))
	}
	return paths, err
}
