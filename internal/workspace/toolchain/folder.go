package toolchain

import (
	"bytes"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/glob"
)

// A folder is one directory of the repository.
type folder struct {
	root *tree
	dir  string
}

// A tree is a repository's files. It caches their content, since each read may start git.
type tree struct {
	fs.FS
	contents map[string][]byte
}

func rootFolder(root fs.FS) folder { return folder{&tree{root, map[string][]byte{}}, "."} }

// path returns the path of name relative to the repository's root. The result is not a valid [fs.FS] path if
// name is outside the repository.
func (f folder) path(name string) string {
	if relative, ok := strings.CutPrefix(name, rootPath); ok {
		return path.Join(".", "./"+relative)
	} else if path.IsAbs(name) {
		return name
	}
	return path.Join(f.dir, name)
}

// absolute returns a name's path as a command that runs in the repository would see it.
func (f folder) absolute(name string) string {
	if file := f.path(name); !path.IsAbs(file) {
		return path.Join(rootPath, file)
	}
	return unknown
}

func (f folder) sub(name string) folder { return folder{f.root, f.path(name)} }

// has reports whether a regular file has the name.
func (f folder) has(name string) bool {
	info, err := fs.Stat(f.root.FS, f.path(name))
	return err == nil && info.Mode().IsRegular()
}

// first returns the first of names that the folder has, or "". It compares case even on a disk that ignores
// case, so Makefile does not count as makefile.
func (f folder) first(names ...string) string {
	entries, _ := fs.ReadDir(f.root.FS, f.dir)
	for _, name := range names {
		if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name }) {
			return name
		}
	}
	return ""
}

// read returns a file's content up to [document.MaxSize], or nil if the file cannot be read.
func (f folder) read(name string) []byte {
	if data, ok := f.root.contents[f.path(name)]; ok || !f.has(name) {
		return data
	}
	file, err := f.root.Open(f.path(name))
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, document.MaxSize))
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	f.root.contents[f.path(name)] = data
	return data
}

// pattern turns a pattern within the folder into one from the root.
func (f folder) pattern(relative string) string { return path.Join(glob.Literal(f.dir), relative) }

// command makes a command run in the folder when it is started from the root.
func (f folder) command(run string) string {
	if f.dir == "." {
		return run
	}
	return "cd " + quote("./"+f.dir) + " && " + run
}
