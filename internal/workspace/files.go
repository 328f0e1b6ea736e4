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

// walk visits everything beneath root, and follows no links. visit gets paths relative to root, and returns
// [fs.SkipDir] to skip a folder.
func walk(root string, visit func(path string, e fs.DirEntry) error) error {
	return filepath.WalkDir(root, func(name string, e fs.DirEntry, err error) error {
		if err != nil || name == root {
			return err
		}
		return visit(name[len(root)+1:], e)
	})
}

// skip returns the result with which a visitor skips e and everything beneath e.
func skip(e fs.DirEntry) error {
	if e.IsDir() {
		return fs.SkipDir
	}
	return nil
}

// isFolder reports whether path is a folder, and no part of path is a symbolic link.
func isFolder(path string) bool {
	resolved, err := filepath.EvalSymlinks(path + "/.")
	return err == nil && resolved == path
}

// makeFolder makes sure that path is an accessible folder. It replaces anything else, in particular a link,
// which would lead a sweep into files outside the workspace.
func makeFolder(path string) error {
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		return grantAccess(path, info)
	}
	if err := ignoreMissing(os.Remove(path)); err != nil {
		return err
	}
	return os.Mkdir(path, 0o755)
}

// grantAccess gives the owner read permission on a file, or all permissions on a folder.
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

// grantAccessToTree calls grantAccess on everything in root. It ignores errors, which show again when the
// files are next used.
func grantAccessToTree(root string) {
	_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Lstat(path); err == nil {
			_ = grantAccess(path, info)
		}
		return nil
	})
}

// remove is like [os.RemoveAll], but also removes read-only folders.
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

// discard removes path. If that fails, as when a container wrote there as root, it renames path so that the
// name is free.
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

// store atomically replaces a file with a value. The format is gob, because JSON would corrupt a path that
// is not UTF-8. Gob matches fields by name, so the fields of a stored type must keep their names.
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

// load reads a value that store wrote. It returns nil if the file does not exist.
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

// Digest returns the SHA-256 sum of a list of strings, in hexadecimal. Stored cache keys depend on its exact form.
func Digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

func hash(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64()
}

// hasPathPrefix reports whether path is dir or is beneath dir.
func hasPathPrefix(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// resolve follows the symbolic links in the part of a path that exists.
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
