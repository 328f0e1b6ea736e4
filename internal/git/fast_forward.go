package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/symphony/symphony/internal/change"
)

// BusyError means that an operation of the user's, such as a rebase, is under way in a checkout.
type BusyError struct{ Checkout, Operation string }

func (e BusyError) Error() string {
	return fmt.Sprintf("%s is under way in %s", e.Operation, e.Checkout)
}

// EditsError means that a checkout has uncommitted edits in the files that a change would write.
type EditsError struct {
	Checkout string
	Paths    []string
}

func (e EditsError) Error() string {
	return fmt.Sprintf("%s has uncommitted edits in %q", e.Checkout, e.Paths)
}

// FastForward moves a local branch from move.Before to move.After. If the branch is checked out, the files and the
// index of that checkout follow. FastForward changes nothing if it returns [ErrMoved], a [BusyError] or an [EditsError].
//
// The files change before the branch does. After a kill in between they look like staged edits, and the next call
// finishes the move.
func (r *Repo) FastForward(ctx context.Context, b Branch, move change.Change) error {
	ctx = context.WithoutCancel(ctx)
	checkout, err := r.readyCheckout(ctx, b, move)
	if err != nil {
		return err
	}
	if checkout == nil {
		return r.MoveRef(ctx, string(b), move.Before, move.After)
	}
	if tip, err := r.Ref(ctx, string(b)); err != nil {
		return err
	} else if tip != move.Before {
		return fmt.Errorf("move %q: %w", b, ErrMoved)
	}
	if err := checkout.switchFiles(ctx, move); err != nil {
		return err
	}
	if err = r.MoveRef(ctx, string(b), move.Before, move.After); err == nil {
		// People undo a merge by resetting to ORIG_HEAD, so it must not stay at an older commit. The move itself is done either way.
		_ = checkout.git.run(ctx, "update-ref", "--no-deref", "ORIG_HEAD", string(move.Before))
		return nil
	}
	// The files go back to wherever the branch is now.
	tip, undoErr := r.Ref(ctx, string(b))
	if undoErr == nil {
		undoErr = checkout.switchFiles(ctx, change.Change{Before: move.After, After: tip})
	}
	return errors.Join(err, undoErr)
}

// CheckFastForward returns a [BusyError] or an [EditsError] if the checkout of a branch could not take a change.
// It changes nothing.
func (r *Repo) CheckFastForward(ctx context.Context, b Branch, edit change.Change) error {
	_, err := r.readyCheckout(ctx, b, edit)
	return err
}

// userCheckout is one of the user's own worktrees.
type userCheckout struct {
	dir, gitDir string
	git         command
}

// readyCheckout returns the checkout of a branch, or nil if it has none. It returns an error if the checkout
// cannot take the change.
func (r *Repo) readyCheckout(ctx context.Context, b Branch, edit change.Change) (*userCheckout, error) {
	dir, err := r.CheckedOut(ctx, string(b))
	if err != nil || dir == "" {
		return nil, err
	}
	c := &userCheckout{dir: dir, gitDir: gitDirOf(dir)}
	if dir == r.Root {
		c.gitDir = r.ownDir
	}
	c.git = r.git.env("GIT_DIR="+c.gitDir, "GIT_WORK_TREE="+dir)
	c.git.place.Dir = dir
	if operation := c.operation(); operation != "" {
		return nil, BusyError{dir, operation}
	}
	written, err := r.Changed(ctx, edit)
	if err != nil {
		return nil, err
	}
	edited, err := c.editsAt(ctx, written, edit.After)
	if err != nil {
		return nil, err
	}
	untracked, err := c.untrackedAt(ctx, written)
	if paths := slices.Concat(edited, untracked); err == nil && len(paths) > 0 {
		err = EditsError{dir, slices.Compact(slices.Sorted(slices.Values(paths)))}
	}
	return c, err
}

// operation names what the user has begun in the checkout and not finished. It returns "" if there is nothing.
func (c *userCheckout) operation() string {
	for _, state := range []struct{ file, operation string }{
		{"rebase-apply/applying", "`git am`"},
		{"rebase-apply", "a rebase"},
		{"rebase-merge", "a rebase"},
		{"MERGE_HEAD", "a merge"},
		{"CHERRY_PICK_HEAD", "a cherry-pick"},
		{"REVERT_HEAD", "a revert"},
		{"sequencer", "a cherry-pick or a revert"},
	} {
		if _, err := os.Lstat(filepath.Join(c.gitDir, state.file)); err == nil {
			return state.operation
		}
	}
	return ""
}

// editsAt returns the staged and unstaged edits that writing some paths would touch. It leaves out a staged
// file that is the same as in target.
func (c *userCheckout) editsAt(ctx context.Context, written []string, target change.Commit) (paths []string, err error) {
	statuses, err := c.git.list(ctx, "status", "--porcelain", "-z", "--untracked-files=no", "--no-renames", "--ignore-submodules=dirty")
	if err != nil || len(statuses) == 0 {
		return nil, err
	}
	unlikeTarget, err := c.git.list(ctx, "diff-index", "--cached", "--name-only", "-z", "--no-renames", "--end-of-options", string(target), "--")
	differs, files, filesAndFolders := setOf(unlikeTarget), setOf(written), setOf(withFolders(written...))
	for _, status := range statuses {
		staged, unstaged, file := status[0], status[1], status[len("XY "):]
		if staged == 'U' || unstaged == 'U' || staged == unstaged && staged != 'M' && staged != 'T' {
			return nil, BusyError{c.dir, "a merge"} // `git stash pop` leaves conflicts with no other sign.
		}
		// A file and a folder cannot have the same name, so an edit also collides with the paths above and below it.
		collides := filesAndFolders[file] || slices.ContainsFunc(withFolders(file), func(name string) bool { return files[name] })
		if collides && (unstaged != ' ' || differs[file]) {
			paths = append(paths, file)
		}
	}
	return paths, err
}

// untrackedAt returns the untracked files that writing some paths would replace. That includes ignored files,
// which git would overwrite without a word.
func (c *userCheckout) untrackedAt(ctx context.Context, written []string) (paths []string, err error) {
	files := setOf(written)
	existing := slices.DeleteFunc(withFolders(written...), func(name string) bool {
		info, err := os.Lstat(filepath.Join(c.dir, name))
		return err != nil || info.IsDir() && !files[name]
	})
	for names := range slices.Chunk(existing, 500) { // The length of a command line is limited.
		found, err := c.git.literal().list(ctx, append([]string{"ls-files", "-z", "--others", "--"}, names...)...)
		if err != nil {
			return nil, err
		}
		paths = append(paths, found...)
	}
	return paths, nil
}

// switchFiles takes the files and the index from one commit to another, and keeps unrelated edits. Git
// looks for edits that it would lose before it writes anything.
func (c *userCheckout) switchFiles(ctx context.Context, move change.Change) error {
	// Git would take a file whose time has changed for an edited file.
	if err := c.git.run(ctx, "update-index", "--ignore-submodules", "--refresh"); err != nil && !answeredNo(err) {
		return fmt.Errorf("update the files in %s: %w", c.dir, err)
	}
	if err := c.git.run(ctx, "read-tree", "-m", "-u", "--no-recurse-submodules", "--end-of-options", string(move.Before), string(move.After)); err != nil {
		return fmt.Errorf("update the files in %s: %w", c.dir, err)
	}
	return nil
}

// withFolders returns the paths and all the folders above them, each once.
func withFolders(paths ...string) (all []string) {
	for _, name := range paths {
		for ; name != "." && name != "/"; name = path.Dir(name) {
			all = append(all, name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
