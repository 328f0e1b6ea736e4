package git

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/symphony/symphony/internal/change"
)

// The modes that git records, other than those of plain files.
const (
	absentMode    = "000000"
	submoduleMode = "160000"
)

// Entry is a file or a submodule in a commit.
type Entry struct {
	Path string
	// ID is the id of the file's blob, or of the submodule's commit.
	ID        string
	Submodule bool
	// Mode is as git records it, such as 100755. Only [Repo.Entries] sets it.
	Mode string
}

// Entries returns the files and submodules of c, sorted by path.
func (r *Repo) Entries(ctx context.Context, c change.Commit) (entries []Entry, err error) {
	if last := r.lastListing.Load(); last != nil && last.commit == c {
		return slices.Clone(last.entries), nil
	}
	if entries, err = r.listTree(ctx, c); err == nil && fullID.MatchString(string(c)) {
		r.lastListing.Store(&listing{c, slices.Clone(entries)})
	}
	return entries, err
}

// listing caches the entries of the commit that was listed last. A task's workspace, brief and code map all
// ask for the same commit.
type listing struct {
	commit  change.Commit
	entries []Entry
}

// fullID matches a commit id, whose files never change, and not a name such as HEAD.
var fullID = regexp.MustCompile(`^[0-9a-f]{40,}$`)

func (r *Repo) listTree(ctx context.Context, c change.Commit) ([]Entry, error) {
	items, err := r.git.list(ctx, "ls-tree", "-r", "-z", "--full-tree", "--end-of-options", string(c))
	if err != nil {
		return nil, fmt.Errorf("list the files of %s: %w", c.Short(), err)
	}
	entries := make([]Entry, len(items))
	for i, item := range items {
		fields, path, _ := strings.Cut(item, "\t")
		entries[i] = Entry{path, fields[strings.LastIndexByte(fields, ' ')+1:], strings.HasPrefix(fields, submoduleMode), fields[:len(submoduleMode)]}
	}
	return entries, nil
}

// Files returns the paths of the files in c. Submodules are not files.
func (r *Repo) Files(ctx context.Context, c change.Commit) ([]string, error) {
	entries, err := r.Entries(ctx, c)
	var paths []string
	for _, e := range entries {
		if !e.Submodule {
			paths = append(paths, e.Path)
		}
	}
	return paths, err
}

// ReadFile returns a file of c as git stores it, before any filter. If c has no
// such file, the error is [fs.ErrNotExist].
func (r *Repo) ReadFile(ctx context.Context, c change.Commit, name string) ([]byte, error) {
	content, err := r.readFile(ctx, c, path.Clean(name))
	if err != nil {
		return nil, fmt.Errorf("read %q in %s: %w", name, c.Short(), err)
	}
	return content, nil
}

// isTreePath reports whether a commit could have a file of this name.
func isTreePath(name string) bool {
	return fs.ValidPath(strings.ToValidUTF8(name, "?")) && !strings.ContainsRune(name, 0)
}

func (r *Repo) readFile(ctx context.Context, c change.Commit, name string) ([]byte, error) {
	if !isTreePath(name) {
		return nil, fs.ErrNotExist
	}
	// The second query distinguishes a missing file from a missing commit.
	queries := []string{string(c) + ":" + name, string(c) + "^{tree}"}
	out, err := r.git.input(joinNUL(queries)).output(ctx, "cat-file", "-z", "--batch=%(objecttype) %(objectsize)")
	if err != nil {
		return nil, err
	}
	header, rest, _ := strings.Cut(out, "\n")
	if size, err := strconv.Atoi(strings.TrimPrefix(header, "blob ")); err == nil {
		return []byte(rest[:size]), nil
	}
	if strings.HasSuffix(out, queries[1]+" missing\n") {
		return nil, fmt.Errorf("the repository has no commit %q", c)
	}
	return nil, fs.ErrNotExist
}

// Restore resets these files and folders of c to their versions in from, and removes those that from lacks.
// It returns a scratch commit with the same parent as c.
func (r *Repo) Restore(ctx context.Context, c, from change.Commit, paths []string) (change.Commit, error) {
	restored, err := r.restore(ctx, c, from, paths)
	if err != nil {
		return "", fmt.Errorf("restore %q from %s: %w", paths, from.Short(), err)
	}
	return restored, nil
}

func (r *Repo) restore(ctx context.Context, c, from change.Commit, paths []string) (change.Commit, error) {
	changes, err := r.changes(ctx, change.Change{Before: c, After: from})
	if err != nil {
		return "", err
	}
	var entries []string
	for _, raw := range changes {
		if slices.ContainsFunc(paths, func(p string) bool { return strings.HasPrefix(raw.path+"/", path.Clean(p)+"/") }) {
			entries = append(entries, raw.newMode+" "+raw.newID+"\t"+raw.path)
		}
	}
	return r.amend(ctx, c, entries, "Restore files")
}

// Rewrite replaces the content of files in c with texts, which is keyed by path. It returns a scratch commit
// with the same parent as c.
func (r *Repo) Rewrite(ctx context.Context, c change.Commit, texts map[string]string) (change.Commit, error) {
	files, err := r.Entries(ctx, c)
	if err != nil {
		return "", err
	}
	var entries []string
	for _, file := range files {
		if text, ok := texts[file.Path]; ok {
			id, err := r.git.writingToBackup().input(text).line(ctx, "hash-object", "-w", "--no-filters", "--stdin")
			if err != nil {
				return "", err
			}
			entries = append(entries, file.Mode+" "+id+"\t"+file.Path)
		}
	}
	return r.amend(ctx, c, entries, "Rewrite files")
}

// amend sets entries, in the format of git's --index-info, in the files of c. It returns a scratch commit
// with the same parent as c, or c itself if there are no entries.
func (r *Repo) amend(ctx context.Context, c change.Commit, entries []string, message string) (change.Commit, error) {
	if len(entries) == 0 {
		return c, nil
	}
	return r.rewrite(ctx, c, message, func(git command) error {
		return git.input(joinNUL(entries)).run(ctx, "update-index", "-z", "--index-info")
	})
}

// rewrite loads c into a temporary index, and calls edit to change that index. It returns a scratch commit
// with the same parent as c.
func (r *Repo) rewrite(ctx context.Context, c change.Commit, message string, edit func(command) error) (change.Commit, error) {
	parent, err := r.Parent(ctx, c)
	if err != nil {
		return "", err
	}
	git, folder, err := r.withoutCheckout()
	if err != nil {
		return "", err
	}
	defer folder.Remove()
	if err := git.run(ctx, "read-tree", "--end-of-options", string(c)); err != nil {
		return "", err
	}
	if err := edit(git); err != nil {
		return "", err
	}
	return git.commitIndex(ctx, parent, message)
}
