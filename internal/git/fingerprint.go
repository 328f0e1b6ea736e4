package git

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/glob"
)

// Fingerprint returns a digest of the files in c that match paths. Two commits have the same fingerprint
// exactly when those files are the same. With no paths, all files count.
func (r *Repo) Fingerprint(ctx context.Context, c change.Commit, paths glob.Set) (string, error) {
	if len(paths) == 0 {
		return r.treeID(ctx, c)
	}
	items, err := r.git.list(ctx, "ls-tree", "-r", "-z", "--full-tree", "--end-of-options", string(c))
	hash := sha256.New()
	for _, item := range items {
		if _, path, _ := strings.Cut(item, "\t"); paths.Match(path) {
			fmt.Fprintf(hash, "%s\x00", item)
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

// SameFiles reports whether two commits have the same files. It starts no process for commits that Symphony has just made.
func (r *Repo) SameFiles(ctx context.Context, a, b change.Commit) (bool, error) {
	if a == b {
		return true, nil
	}
	first, err := r.treeID(ctx, a)
	if err != nil {
		return false, err
	}
	second, err := r.treeID(ctx, b)
	return first == second, err
}

// Join replaces each series of changes that continue each other with one change. A change continues another if it
// starts from the files with which the other ends.
func (r *Repo) Join(ctx context.Context, changes []change.Change) (joined []change.Change, err error) {
	for i, c := range changes {
		var continues bool
		if i > 0 {
			if continues, err = r.SameFiles(ctx, changes[i-1].After, c.Before); err != nil {
				return nil, err
			}
		}
		if continues {
			joined[len(joined)-1].After = c.After
		} else {
			joined = append(joined, c)
		}
	}
	return joined, nil
}

func (r *Repo) treeID(ctx context.Context, c change.Commit) (string, error) {
	if id, known := r.git.trees.get(string(c)); known {
		return id, nil
	}
	id, err := r.git.line(ctx, "rev-parse", "--verify", "--end-of-options", treeOf(c))
	if err == nil && fullID.MatchString(string(c)) {
		r.git.trees.put(string(c), id)
	}
	return id, err
}

// filesID returns an id that always stands for the files that c has now, without starting a process. That is the id of
// the tree if it is known, or else of the commit. It is "" if c is a name such as HEAD.
func (r *Repo) filesID(c change.Commit) string {
	if id, known := r.git.trees.get(string(c)); known {
		return id
	}
	return fullID.FindString(string(c))
}
