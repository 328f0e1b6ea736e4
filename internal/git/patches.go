package git

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/symphony/symphony/internal/change"
)

// LeftoverPatches returns what [Worktree.ImportLeftovers] finds as patches, under names such as
// "heads/topic" or "stash/0". It leaves out what the agent discarded.
func (w *Worktree) LeftoverPatches(ctx context.Context, head change.Commit) (map[string]string, error) {
	found, err := w.ImportLeftovers(ctx, head)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(found.Tips, func(name string, _ change.Commit) bool { return strings.HasPrefix(name, "discarded/") })
	changes := map[string]change.Change{}
	for name, tip := range found.Tips {
		fork, err := w.repo.ForkPoint(ctx, tip, head)
		if err != nil {
			return nil, err
		}
		changes[name] = change.Change{Before: fork, After: tip}
	}
	for i, stash := range found.Stashes {
		base, untracked, err := w.repo.StashParts(ctx, stash)
		if err != nil {
			return nil, err
		}
		if changes[fmt.Sprint("stash/", i)] = (change.Change{Before: base, After: stash}); untracked != "" {
			changes[fmt.Sprint("stash/", i, "/untracked")] = change.Change{After: untracked}
		}
	}
	patches := map[string]string{}
	for name, c := range changes {
		patch, err := w.repo.binaryPatch(ctx, c)
		if err != nil {
			return nil, err
		}
		if patch != "" {
			patches[name] = patch
		}
	}
	return patches, nil
}

// binaryPatch returns a change as `git apply` takes it. With no Before, the change adds all the files of After.
func (r *Repo) binaryPatch(ctx context.Context, c change.Change) (_ string, err error) {
	before := string(c.Before)
	if before == "" {
		if before, err = r.git.line(ctx, "hash-object", "-t", "tree", "--stdin"); err != nil {
			return "", err
		}
	}
	return r.git.output(ctx, "diff-tree", "-p", "--binary", "--end-of-options", before, string(c.After))
}

// CommitTexts makes a scratch commit that has no parent and only these files. files maps each path to its
// content.
func (r *Repo) CommitTexts(ctx context.Context, files map[string]string, message string) (change.Commit, error) {
	git, folder, err := r.withoutCheckout()
	if err != nil {
		return "", err
	}
	defer folder.Remove()
	var entries []string
	for name, text := range files {
		id, err := git.writingToBackup().input(text).line(ctx, "hash-object", "-w", "--stdin")
		if err != nil {
			return "", err
		}
		entries = append(entries, "100644 "+id+"\t"+name)
	}
	if err := git.input(joinNUL(entries)).run(ctx, "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	return git.commitIndex(ctx, "", message)
}

// ApplyPatch applies a patch to the files of c, and returns them as a scratch commit with the same parent as
// c.
func (r *Repo) ApplyPatch(ctx context.Context, c change.Commit, patch string) (change.Commit, error) {
	return r.rewrite(ctx, c, "Apply a patch", func(git command) error {
		return git.writingToBackup().input(patch).run(ctx, "apply", "--cached", "--whitespace=nowarn")
	})
}
