package workspace

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// walk visits all that is beneath root, by its path from root, following no
// links. To stay out of a folder, visit returns [fs.SkipDir].
func walk(root string, visit func(path string, e fs.DirEntry) error) error {
	return filepath.WalkDir(root, func(name string, e fs.DirEntry, err error) error {
		if err != nil || name == root {
			return err
		}
		return visit(name[len(root)+1:], e)
	})
}

// skip is what a visitor returns to go no deeper than e.
func skip(e fs.DirEntry) error {
	if e.IsDir() {
		return fs.SkipDir
	}
	return nil
}

// isFolder reports whether path is a folder, reached through no link.
func isFolder(path string) bool {
	resolved, err := filepath.EvalSymlinks(path + "/.")
	return err == nil && resolved == path
}

// makeFolder puts a folder in place of anything else, above all of a link that
// would lead a sweep into other people's files.
func makeFolder(path string) error {
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		return grantAccess(path, info)
	}
	if err := ignoreMissing(os.Remove(path)); err != nil {
		return err
	}
	return os.Mkdir(path, 0o755)
}

// grantAccess lets the owner read a file, or do anything in a folder.
func grantAccess(path string, info fs.FileInfo) error {
	var needed fs.FileMode
	if info.IsDir() {
		needed = 0o700
	} else if info.Mode().IsRegular() {
		needed = 0o400
	}
	if info.Mode()&needed == needed {
		return nil
	}
	return os.Chmod(path, info.Mode()|needed)
}

// grantAccessToTree does what it can; what it cannot shows when the files are next used.
func grantAccessToTree(root string) {
	_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Lstat(path); err == nil {
			_ = grantAccess(path, info)
		}
		return nil
	})
}

// remove is [os.RemoveAll] that read-only folders do not stop.
func remove(path string) error {
	err := os.RemoveAll(path)
	if errors.Is(err, fs.ErrPermission) {
		grantAccessToTree(path)
		if err = makeFolder(filepath.Dir(path)); err == nil {
			err = os.RemoveAll(path)
		}
	}
	return err
}

// discard frees a name even if what it holds cannot be removed, as when a
// container wrote there as root.
func discard(path string) error {
	if err := remove(path); err != nil && os.Rename(path, path+".discarded."+rand.Text()) != nil {
		return err
	}
	return nil
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}

// store replaces a file with a value, whole or not at all. The format is gob,
// as JSON would garble a path that is not UTF-8.
func store[T any](path string, value T) error {
	var content bytes.Buffer
	if err := gob.NewEncoder(&content).Encode(value); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", content.Bytes(), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// load returns what was stored, or nil if nothing was.
func load[T any](path string) (*T, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, ignoreMissing(err)
	}
	var value T
	if err := gob.NewDecoder(bytes.NewReader(content)).Decode(&value); err != nil {
		return nil, fmt.Errorf("read %q: %w", path, err)
	}
	return &value, nil
}

func digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

func hash(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64()
}

// within reports whether a path lies beneath a folder.
func within(path, dir string) bool { return strings.HasPrefix(path, dir+"/") }

func hasPathPrefix(path, dir string) bool { return path == dir || within(path, dir) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// resolve follows the links in as much of a path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	} else if path == filepath.Dir(path) {
		return path
	}
	return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
}

// link makes a symbolic link, and its folder, unless something has that name already.
func link(target, name string) error {
	err := os.MkdirAll(filepath.Dir(name), 0o700)
	if err == nil {
		err = os.Symlink(target, name)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
