package git

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/symphony/symphony/internal/change"
)

// ChangedFile is one file of a change as people see it, for whom a rename is one file.
type ChangedFile struct {
	// OldPath differs from Path only if the file was renamed.
	Path, OldPath  string
	Old, New       FileVersion
	Added, Removed int
	Binary         bool
}

// FileVersion is a file on one side of a change. It is zero if that side has no such file.
type FileVersion struct {
	Kind FileKind
	// ID names a blob or, for a submodule, a commit.
	ID string
}

// FileKind is what git's mode says about a file.
type FileKind string

// The kinds of file.
const (
	RegularFile    FileKind = "100644"
	ExecutableFile FileKind = "100755"
	SymbolicLink   FileKind = "120000"
	Submodule      FileKind = submoduleMode
)

// Blob returns the id of the file's content, or "" if it has none.
func (v FileVersion) Blob() string {
	if v.Kind == Submodule {
		return ""
	}
	return v.ID
}

func fileVersion(mode, id string) FileVersion {
	if mode == absentMode {
		return FileVersion{}
	}
	return FileVersion{FileKind(mode), id}
}

// ChangedFiles lists all the files of a change with their line counts. It starts at most one process.
func (r *Repo) ChangedFiles(ctx context.Context, c change.Change) ([]ChangedFile, error) {
	var out strings.Builder
	if err := r.diffTree(ctx, &out, c, []string{"-z", "--raw", "--numstat", "--find-renames"}, nil); err != nil {
		return nil, err
	}
	return parseChangedFiles(splitNUL(out.String()))
}

// parseChangedFiles reads the raw records of all files, and then their counts in the same order.
func parseChangedFiles(items []string) (files []ChangedFile, err error) {
	next := func() (item string) {
		if len(items) == 0 {
			err = errors.New("read git's list of files: it ends early")
			return ""
		}
		item, items = items[0], items[1:]
		return item
	}
	for len(items) > 0 && strings.HasPrefix(items[0], ":") {
		fields := strings.Fields(next()[1:])
		if len(fields) != 5 {
			return nil, fmt.Errorf("read git's list of files: unexpected record %q", fields)
		}
		f := ChangedFile{Old: fileVersion(fields[0], fields[2]), New: fileVersion(fields[1], fields[3]), OldPath: next()}
		if f.Path = f.OldPath; fields[4][0] == 'R' {
			f.Path = next()
		}
		files = append(files, f)
	}
	for i := range files {
		f := &files[i]
		added, rest, _ := strings.Cut(next(), "\t")
		removed, _, _ := strings.Cut(rest, "\t")
		f.Binary = added == "-" // Both counts are then zero.
		f.Added, _ = strconv.Atoi(added)
		f.Removed, _ = strconv.Atoi(removed)
		if f.Path != f.OldPath { // Both paths follow.
			next()
			next()
		}
	}
	return files, err
}

// FileAt is a path in a commit.
type FileAt struct {
	Commit change.Commit
	Path   string
}

// FindBlobs returns the id of each file's content. It leaves out what is missing, or is not a file. It starts at
// most one process.
func (r *Repo) FindBlobs(ctx context.Context, files []FileAt) (map[FileAt]string, error) {
	var asked []FileAt
	var queries []string
	for _, f := range files {
		if isTreePath(f.Path) && f.Commit != "" {
			asked, queries = append(asked, f), append(queries, string(f.Commit)+":"+f.Path)
		}
	}
	blobs := map[FileAt]string{}
	if len(asked) == 0 {
		return blobs, nil
	}
	out, err := r.git.input(joinNUL(queries)).output(ctx, "cat-file", "-z", "--batch-check=%(objecttype) %(objectname)")
	for i, f := range asked {
		var missing bool
		if out, missing = strings.CutPrefix(out, queries[i]+" missing\n"); missing { // The path may hold a line break.
			continue
		}
		var answer string
		answer, out, _ = strings.Cut(out, "\n")
		if id, isBlob := strings.CutPrefix(answer, "blob "); isBlob {
			blobs[f] = id
		}
	}
	return blobs, err
}
