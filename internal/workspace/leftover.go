package workspace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/glob"
)

// StashRef returns the name of the ref, beside ref, that keeps the holder's newest stash entry. The refs of
// older entries add -1, -2 and so on, as in stash@{1}.
func StashRef(ref string) string { return ref + "-stash" }

// ignoredRef returns the name of the ref, beside ref, that keeps the ignored files that look like work.
func ignoredRef(ref string) string { return ref + "-ignored" }

// tipKinds has a description for each KIND in the refs REF-KIND/NAME, which keep unmerged commits. Commits
// that the holder discarded are kept too. They have no description, since nobody is asked to restore them.
var tipKinds = map[string]string{"heads": "the branch", "tags": "the tag", "detached": "the detached commit"}

// keepCommits returns the holder's stash entries, and its unmerged commits whose changes are not in final.
// The keys are the refs that will keep the commits.
func (w *Workspace) keepCommits(ctx context.Context, final change.Commit) (map[string]change.Commit, error) {
	leftovers, err := w.layout.parts[0].tree.ImportLeftovers(ctx, w.claim.Before)
	if err != nil {
		return nil, err
	}
	refs := map[string]change.Commit{}
	for i, stash := range leftovers.Stashes {
		refs[strings.TrimSuffix(fmt.Sprint(StashRef(w.claim.Ref), "-", i), "-0")] = stash
	}
	head := cmp.Or(leftovers.Head, w.claim.Before)
	for name, tip := range leftovers.Tips {
		fork, err := w.pool.repo.ForkPoint(ctx, tip, w.claim.Before, head)
		if err != nil {
			return nil, err
		}
		// HEAD counts too, because the holder may have squashed a branch into it and then edited the same lines.
		merged := false
		for _, into := range []change.Commit{final, head} {
			if fork != "" && !merged {
				if merged, err = w.pool.repo.ContainsChange(ctx, into, change.Change{Before: fork, After: tip}); err != nil {
					return nil, err
				}
			}
		}
		if !merged {
			refs[w.claim.Ref+"-"+name] = tip
		}
	}
	return refs, nil
}

// Leftovers returns the work that was kept beside ref because the saved change lacks it. It also returns the
// newest stash entry. Files that match private may hold secrets, so a leftover with such a file gets no
// Commit.
func (p *Pool) Leftovers(ctx context.Context, ref string, saved change.Change, private glob.Set) (leftovers []change.Leftover, stash change.Commit, err error) {
	refs, err := p.repo.Refs(ctx, ref+"-")
	if err != nil {
		return nil, "", err
	}
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		l := change.Leftover{Ref: name, Commit: refs[name]}
		switch kind, short, _ := strings.Cut(strings.TrimPrefix(name, ref+"-"), "/"); {
		case name == ignoredRef(ref):
			l.What, l.Restore = "files that git ignores", fmt.Sprintf("git checkout %s -- .", l.Commit)
			l.Files, err = p.repo.Files(ctx, l.Commit)
		case name == patchesRef(ref):
			l.What = "branches or the stash of a submodule"
			l.Restore = fmt.Sprintf(`git ls-tree -r --name-only %s | while read -r p; do git cat-file blob %[1]s:"$p" | git -C "${p%%/*}" apply; done`, l.Commit)
			l.Files, err = p.repo.Files(ctx, l.Commit)
		case strings.HasPrefix(name, StashRef(ref)):
			l.What, l.Restore = "git's stash", "git stash apply "+string(l.Commit)
			l.Files, err = p.stashedFiles(ctx, l.Commit, saved.After)
		case tipKinds[kind] != "":
			l.What = tipKinds[kind] + " " + short
			l.Files, l.Restore, err = p.branchFiles(ctx, l.Commit, saved.Before)
		}
		if err != nil {
			return nil, "", fmt.Errorf("read %s: %w", name, err)
		}
		if name == ignoredRef(ref) || name == patchesRef(ref) || slices.ContainsFunc(l.Files, func(file string) bool { return private.Match(file) || mayHoldSecrets(file) }) {
			l.Commit = ""
		}
		if len(l.Files) == 0 {
			continue
		}
		if leftovers = append(leftovers, l); name == StashRef(ref) {
			stash = l.Commit
		}
	}
	return leftovers, stash, nil
}

// branchFiles returns the files that a line of work changes, and a command that makes the same changes.
func (p *Pool) branchFiles(ctx context.Context, tip, before change.Commit) (files []string, restore string, err error) {
	fork, err := p.repo.ForkPoint(ctx, tip, before)
	if err != nil {
		return nil, "", err
	}
	if fork == "" {
		files, err = p.repo.Files(ctx, tip)
		return files, fmt.Sprintf("git checkout %s -- .", tip), err
	}
	files, err = p.repo.Changed(ctx, change.Change{Before: fork, After: tip})
	// Unlike merge and cherry-pick, this works on top of uncommitted changes, and whatever the history is.
	return files, fmt.Sprintf("git add -A && git diff-tree -p --binary %s %s | git apply --3way", fork, tip), err
}

// stashedFiles returns the files of a stash entry, or none if the final files have all of its changes.
func (p *Pool) stashedFiles(ctx context.Context, stash, final change.Commit) ([]string, error) {
	base, untracked, err := p.repo.StashParts(ctx, stash)
	if err != nil || base == "" {
		return nil, err
	}
	stashed := change.Change{Before: base, After: stash}
	files, err := p.repo.Changed(ctx, stashed)
	if err != nil {
		return nil, err
	}
	applied, err := p.repo.ContainsChange(ctx, final, stashed)
	if err == nil && untracked != "" {
		var added, differing []string
		if added, err = p.repo.Files(ctx, untracked); err == nil {
			differing, err = p.repo.Changed(ctx, change.Change{Before: untracked, After: final})
		}
		files = append(files, added...)
		applied = applied && !slices.ContainsFunc(added, func(file string) bool { return slices.Contains(differing, file) })
	}
	if applied {
		return nil, err
	}
	return files, err
}
