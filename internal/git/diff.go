package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
)

// Diff is what a change does, line by line.
type Diff struct {
	Files []FileDiff
	// Digest identifies the patch. It leaves out context and line numbers, so the same patch on another base
	// has the same digest. It is "" when nothing changed.
	Digest string
}

// Paths returns the paths that changed.
func (d Diff) Paths() []string {
	var paths []string
	for _, f := range d.Files {
		paths = append(paths, f.Path)
	}
	return paths
}

// Only returns the part of the diff that is about these paths. It has no digest.
func (d Diff) Only(paths []string) Diff {
	paths = slices.Sorted(slices.Values(paths))
	return Diff{Files: slices.DeleteFunc(slices.Clone(d.Files), func(f FileDiff) bool {
		_, found := slices.BinarySearch(paths, f.Path)
		return !found
	})}
}

// Status says what happened to a path. A rename is a deletion and an addition.
type Status string

// The things that can happen to a path.
const (
	Added    Status = "added"
	Modified Status = "modified"
	Deleted  Status = "deleted"
)

// FileDiff is the change to one path. Binary files and submodules have no lines.
type FileDiff struct {
	Path   string
	Status Status
	// Content identifies the file's new content.
	Content           string
	Binary, Submodule bool
	Added, Removed    []Line
	// Truncated is set if lines were left out or shortened to limit the diff's size.
	Truncated bool
}

// Line is a line without its ending. An added line has its number in the new
// file, and a removed line its number in the old.
type Line struct {
	Number int
	Text   string
}

// plainDiff overrides the user's settings that reach git's plumbing.
var plainDiff = []string{"--no-ext-diff", "--no-textconv", "--no-color", "--diff-algorithm=myers", "--indent-heuristic", "--ignore-submodules=none"}

// maxMemoDiff is the size, in bytes, of the largest diff that is kept for the next caller.
const maxMemoDiff = 32 << 10

// diffTree is [Repo.runDiffTree], but it starts no process for a small diff that was made recently.
func (r *Repo) diffTree(ctx context.Context, out io.Writer, c change.Change, options, paths []string) error {
	before, after := r.filesID(c.Before), r.filesID(c.After)
	if before == "" || after == "" {
		return r.runDiffTree(ctx, out, c, options, paths)
	}
	question := fmt.Sprintf("%s %s %q %q", before, after, options, paths)
	if answer, known := r.diffs.get(question); known {
		_, err := io.WriteString(out, answer)
		return err
	}
	answer := prefixWriter{limit: maxMemoDiff}
	err := r.runDiffTree(ctx, io.MultiWriter(out, &answer), c, options, paths)
	if err == nil && answer.total <= maxMemoDiff {
		r.diffs.put(question, string(answer.kept))
	}
	return err
}

// runDiffTree compares two commits. It ignores .gitattributes, because the attribute "-diff" would hide a
// file's lines from checks and reviewers.
func (r *Repo) runDiffTree(ctx context.Context, out io.Writer, c change.Change, options, paths []string) error {
	git, folder, err := r.withoutCheckout()
	if err != nil {
		return err
	}
	defer folder.Remove()
	git = git.literal().env("GIT_ATTR_NOSYSTEM=1").set("core.attributesFile=/dev/null", "core.quotePath=false", "diff.suppressBlankEmpty=false")
	args := slices.Concat([]string{"diff-tree", "-r"}, plainDiff, options, []string{"--end-of-options", treeOf(c.Before), treeOf(c.After), "--"}, paths)
	if _, err := git.stream(ctx, out, args...); err != nil {
		return fmt.Errorf("compare %s with %s: %w", c.Before.Short(), c.After.Short(), err)
	}
	return nil
}

// Diff returns the added and removed lines of each file in a change.
func (r *Repo) Diff(ctx context.Context, c change.Change) (Diff, error) {
	from, to := io.Pipe()
	go func() {
		options := []string{"-z", "--raw", "--no-renames", "--patch", "--unified=0", "--inter-hunk-context=0"}
		to.CloseWithError(r.diffTree(ctx, to, c, options, nil))
	}()
	defer from.Close()
	return parseDiff(bufio.NewReaderSize(from, maxLineBytes))
}

// Changed returns the paths that a change touches.
func (r *Repo) Changed(ctx context.Context, c change.Change) ([]string, error) {
	changes, err := r.changes(ctx, c)
	var paths []string
	for _, raw := range changes {
		paths = append(paths, raw.path)
	}
	return paths, err
}

func (r *Repo) changes(ctx context.Context, c change.Change) ([]rawChange, error) {
	var out strings.Builder
	if err := r.diffTree(ctx, &out, c, []string{"-z", "--raw", "--no-renames"}, nil); err != nil {
		return nil, err
	}
	return parseRaw(bufio.NewReader(strings.NewReader(out.String())))
}

// Patch returns a change as a unified diff for a model or a person to read. paths are files or folders,
// never patterns, and nil means all files. The files share limit bytes: see [change.ReadPatch].
func (r *Repo) Patch(ctx context.Context, c change.Change, paths []string, limit int) (string, error) {
	if paths != nil && len(paths) == 0 {
		return "", nil
	}
	from, to := io.Pipe()
	go func() { to.CloseWithError(r.diffTree(ctx, to, c, []string{"--patch", "--find-renames"}, paths)) }()
	defer from.Close()
	text, err := change.ReadPatch(from, limit)
	return strings.ToValidUTF8(text, "\uFFFD"), err
}

// PatchForm is a form in which [Repo.WholePatch] returns a change.
type PatchForm int

// The forms. Only ForApply has the content of binary files.
const (
	ForReading PatchForm = iota
	ForApply
	AsStat
)

// WholePatch returns all of a change, byte for byte. The text need not be UTF-8.
func (r *Repo) WholePatch(ctx context.Context, c change.Change, form PatchForm) (string, error) {
	option := map[PatchForm]string{ForReading: "--patch", ForApply: "--binary", AsStat: "--stat=120"}[form]
	var out strings.Builder
	err := r.diffTree(ctx, &out, c, []string{option, "--find-renames"}, nil)
	return out.String(), err
}

// prefixWriter keeps the first limit bytes that are written to it, and counts all bytes.
type prefixWriter struct {
	kept         []byte
	limit, total int
}

func (h *prefixWriter) Write(p []byte) (int, error) {
	room := min(len(p), h.limit-len(h.kept))
	h.kept = append(h.kept, p[:room]...)
	h.total += len(p)
	return len(p), nil
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
