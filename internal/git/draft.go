package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
)

// draftsDir is the folder, in a worktree's private git directory, that holds the index of each draft.
const draftsDir = "drafts"

// Draft collects a worktree's files for a commit. It starts as the commit of the last [Worktree.Reset]. Each
// draft has its own copy of the index, so several drafts can be open at once.
type Draft struct {
	dir, folder string
	git         command
}

// Draft starts a draft, which the caller must close. The named submodules stay unchanged, and git does not
// look inside them.
func (w *Worktree) Draft(ctx context.Context, submodules []string) (*Draft, error) {
	if err := writeFiles(w.gitDir, map[string]string{draftsDir + "/": ""}); err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp(filepath.Join(w.gitDir, draftsDir), "")
	if err != nil {
		return nil, err
	}
	index := filepath.Join(folder, "index")
	d := &Draft{dir: w.dir, folder: folder, git: w.git.writingToBackup().env("GIT_INDEX_FILE=" + index)}
	if err = w.copyIndex(index); err == nil {
		err = d.update(ctx, submodules, "--assume-unchanged")
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// Close discards the draft's index.
func (d *Draft) Close() { os.RemoveAll(d.folder) }

// Changed compares the draft with the folder. It returns the files whose content or mode differs, and the
// files that the folder no longer has.
func (d *Draft) Changed(ctx context.Context) (edited, gone []string, err error) {
	// Unlike diff-files, diff reads a file before it reports the file as changed.
	args := slices.Concat([]string{"diff", "-z", "--raw", "--no-renames", "-O/dev/null"}, plainDiff)
	out, err := d.strictOutput(ctx, d.git.set("diff.autoRefreshIndex=true"), args...)
	if err != nil {
		return nil, nil, err
	}
	changes, err := parseRaw(bufio.NewReader(strings.NewReader(out)))
	for _, c := range changes {
		if c.newMode == absentMode || c.newMode == submoduleMode {
			gone = append(gone, c.path)
		} else {
			edited = append(edited, c.path)
		}
	}
	if err == nil && len(edited) > 0 {
		edited, err = d.differingFromCheckout(ctx, edited)
	}
	return edited, gone, err
}

// differingFromCheckout returns the paths whose files differ from a fresh checkout. Git reports an untouched
// file as changed if the file was committed before the attributes that apply to it.
func (d *Draft) differingFromCheckout(ctx context.Context, paths []string) ([]string, error) {
	fresh := filepath.Join(d.folder, "fresh")
	defer os.RemoveAll(fresh)
	if err := d.git.input(joinNUL(paths)).run(ctx, "checkout-index", "--force", "--prefix="+fresh+"/", "-z", "--stdin"); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		was, wasErr := ContentSum(filepath.Join(fresh, path))
		is, isErr := ContentSum(filepath.Join(d.dir, path))
		return wasErr == nil && isErr == nil && is == was
	}), nil
}

// Untracked returns the files that are in the folder, not in the draft, and not ignored. If under has paths,
// it looks only beneath them. Files in a nested repository are returned like any others, and nested lists
// those repositories.
func (d *Draft) Untracked(ctx context.Context, under ...string) (files, nested []string, err error) {
	var placeholders []string
	for {
		out, err := d.strictOutput(ctx, d.git.literal(), append([]string{"ls-files", "-z", "--others", "--exclude-standard", "--"}, under...)...)
		if err != nil {
			return nil, nil, err
		}
		files = splitNUL(out)
		// Git stops at a nested repository, unless it tracks something in that folder.
		var entries []string
		for _, name := range files {
			if folder, ok := strings.CutSuffix(name, "/"); ok {
				if slices.Contains(nested, folder) {
					return nil, nil, fmt.Errorf("git will not read the folder %q; rename it", folder)
				}
				nested = append(nested, folder)
				entries = append(entries, name+".symphony-placeholder")
			}
		}
		if len(entries) == 0 {
			return files, nested, d.Remove(ctx, placeholders)
		}
		if err := d.addEmpty(ctx, entries); err != nil {
			return nil, nil, err
		}
		placeholders = append(placeholders, entries...)
	}
}

func (d *Draft) addEmpty(ctx context.Context, paths []string) error {
	empty, err := d.git.line(ctx, "hash-object", "--stdin")
	if err != nil {
		return err
	}
	var entries []string
	for _, path := range paths {
		entries = append(entries, "100644 "+empty+"\t"+path)
	}
	return d.git.input(joinNUL(entries)).run(ctx, "update-index", "-z", "--index-info")
}

// Add puts files into the draft as they now are in the folder.
func (d *Draft) Add(ctx context.Context, paths []string) error {
	return d.update(ctx, paths, "--add", "--remove", "--replace")
}

// Remove takes files or submodules out of the draft.
func (d *Draft) Remove(ctx context.Context, paths []string) error {
	return d.update(ctx, paths, "--force-remove")
}

// Commit makes a scratch commit of the draft.
func (d *Draft) Commit(ctx context.Context, parent change.Commit, message string) (change.Commit, error) {
	return d.git.commitIndex(ctx, parent, message)
}

func (d *Draft) update(ctx context.Context, paths []string, options ...string) error {
	if len(paths) == 0 {
		return nil
	}
	_, err := d.strictOutput(ctx, d.git.input(joinNUL(paths)), slices.Concat([]string{"update-index", "-z"}, options, []string{"--stdin"})...)
	return err
}

// strictOutput runs git and returns its output. It fails if git only warns that it skipped a file. If the
// cause is a file's permissions, the error is [fs.ErrPermission].
func (d *Draft) strictOutput(ctx context.Context, git command, args ...string) (string, error) {
	var out strings.Builder
	warnings, err := git.stream(ctx, &out, args...)
	for warning := range strings.Lines(warnings) {
		warning = strings.TrimSpace(warning)
		// An unreadable excludes file outside the folder is harmless, because no file is skipped.
		if what, ok := strings.CutSuffix(warning, ": Permission denied"); ok && !strings.HasPrefix(what, "warning: unable to access '/") {
			return "", fmt.Errorf("git %s: %s: %w", args[0], what, fs.ErrPermission)
		}
		if warning == unreadInputMessage {
			return "", errors.New(warning)
		}
		if name, ok := strings.CutPrefix(warning, "Ignoring path "); ok {
			return "", fmt.Errorf("git cannot store a file called %q; rename it in %q", name, d.dir)
		}
	}
	return out.String(), err
}

// CommitFiles makes a scratch commit that has no parent and only these files of the worktree.
func (w *Worktree) CommitFiles(ctx context.Context, paths []string, message string) (change.Commit, error) {
	d, err := w.Draft(ctx, nil)
	if err != nil {
		return "", err
	}
	defer d.Close()
	if err := os.Remove(filepath.Join(d.folder, "index")); err != nil {
		return "", err
	}
	if err := d.Add(ctx, paths); err != nil {
		return "", err
	}
	return d.Commit(ctx, "", message)
}
