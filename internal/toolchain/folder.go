package toolchain

import (
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/glob"
)

// A folder is one directory of the repository.
type folder struct {
	root fs.FS
	dir  string
}

// path returns a name's path from the root. It is not valid in the file system
// if the name is absolute or leads out of the repository.
func (f folder) path(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(f.dir, name)
}

func (f folder) sub(name string) folder { return folder{f.root, f.path(name)} }

// has reports whether a regular file has the name.
func (f folder) has(name string) bool {
	info, err := fs.Stat(f.root, f.path(name))
	return err == nil && info.Mode().IsRegular()
}

// first returns the first of the files that the folder lists, or "". Even on a
// disk that ignores case, it does not take Makefile for makefile.
func (f folder) first(names ...string) string {
	entries, _ := fs.ReadDir(f.root, f.dir)
	for _, name := range names {
		if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name }) {
			return name
		}
	}
	return ""
}

// read returns a file's first megabytes, or nothing if it cannot be read.
func (f folder) read(name string) []byte {
	if !f.has(name) {
		return nil
	}
	file, err := f.root.Open(f.path(name))
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, document.MaxSize))
	return []byte(strings.TrimPrefix(string(data), "\ufeff"))
}

// pattern turns a pattern within the folder into one from the root.
func (f folder) pattern(within string) string { return path.Join(glob.Literal(f.dir), within) }

var needsNoQuotes = regexp.MustCompile(`^[\w./-]+$`)

// command makes a command run in the folder when it is started from the root.
func (f folder) command(run string) string {
	if f.dir == "." {
		return run
	}
	dir := "./" + f.dir
	if !needsNoQuotes.MatchString(dir) {
		dir = "'" + strings.ReplaceAll(dir, "'", `'\''`) + "'"
	}
	return "cd " + dir + " && " + run
}
