// Package revrange resolves a revision range, as a user types it, to a change.
package revrange

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/proc"
)

// Resolve returns the change that a text names:
//
//	""      from HEAD to the checkout's files, untracked ones included
//	REF     from where HEAD parted from REF, to the checkout's files
//	A..B    from where B parted from A, to B; three dots mean the same
//
// It adds objects to the repository, and changes nothing else.
func Resolve(ctx context.Context, repo *git.Repo, environ []string, text string) (change.Change, error) {
	from, to, ranged := strings.Cut(text, "..")
	from, to = cmp.Or(from, "HEAD"), cmp.Or(strings.TrimPrefix(to, "."), "HEAD")
	base, err := repo.Resolve(ctx, from)
	if err != nil {
		return change.Change{}, err
	}
	tip, err := repo.Resolve(ctx, to)
	if err != nil {
		return change.Change{}, err
	}
	env := slices.Concat(proc.Allowed(environ, "GIT_CONFIG_*"), []string{"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0"})
	in := checkout{Dir: repo.Root, Env: env}
	parted, err := in.git(ctx, "merge-base", string(base), string(tip))
	if err != nil {
		return change.Change{}, fmt.Errorf("%q and %q have no history in common; in a shallow clone, run `git fetch --unshallow`", from, to)
	}
	if !ranged {
		if tip, err = in.snapshot(ctx, tip); err != nil {
			return change.Change{}, fmt.Errorf("read the uncommitted changes: %w", err)
		}
	}
	return change.Change{Before: change.Commit(parted), After: tip}, nil
}

type checkout proc.Place

// snapshot commits the working tree, on no branch. It uses a copy of the index, so the user's index does not
// change.
func (c checkout) snapshot(ctx context.Context, head change.Commit) (change.Commit, error) {
	index, err := c.git(ctx, "rev-parse", "--path-format=absolute", "--git-path", "index")
	if err != nil {
		return "", err
	}
	folder, err := os.MkdirTemp("", "symphony-check-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(folder)
	own := filepath.Join(folder, "index")
	if err := copyIndex(index, own); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	c = checkout(proc.Place(c).With("GIT_INDEX_FILE="+own,
		"GIT_AUTHOR_NAME=Symphony", "GIT_AUTHOR_EMAIL=", "GIT_COMMITTER_NAME=Symphony", "GIT_COMMITTER_EMAIL="))
	if _, err := c.git(ctx, "add", "--all"); err != nil {
		return "", err
	}
	tree, err := c.git(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	commit, err := c.git(ctx, "commit-tree", "--no-gpg-sign", "-p", string(head), "-m", "Uncommitted changes", tree)
	return change.Commit(commit), err
}

// copyIndex copies an index with its modification time. git uses that time to decide which entries may be
// stale.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to, content, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

func (c checkout) git(ctx context.Context, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	quiet := []string{"git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false", "-c", "core.safecrlf=false"}
	exit, err := proc.Direct(ctx, proc.Command{Place: proc.Place(c), Args: append(quiet, args...), Stdout: &stdout, Stderr: &stderr})
	if err == nil && !exit.OK() {
		err = fmt.Errorf("git %s: %s", args[0], cmp.Or(strings.TrimSpace(stderr.String()), exit.String()))
	}
	return strings.TrimSuffix(stdout.String(), "\n"), err
}
