package git

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
)

// Leftovers are the commits that an agent made in a worktree and did not merge into its HEAD.
type Leftovers struct {
	// Stashes has the newest entry first.
	Stashes []change.Commit
	// Tips has the last commit of each line of work, under a name such as "heads/topic", "tags/v1" or
	// "detached/1a2b3c4d". Work that the agent deleted or reset has a name such as "discarded/1a2b3c4d".
	Tips map[string]change.Commit
	// Head is the agent's HEAD. It is set only if there are Tips.
	Head change.Commit
}

// ImportLeftovers copies the agent's unmerged commits and stash entries into the user's repository. head is
// the commit that was given to [Worktree.CreateDotGit]. A commit that the agent has corrupted is skipped.
func (w *Worktree) ImportLeftovers(ctx context.Context, head change.Commit) (Leftovers, error) {
	refs := w.writtenRefs()
	now := w.agentHead(refs)
	var tips []namedRef
	merged := []string{now}
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		if strings.HasPrefix(name, branches) || strings.HasPrefix(name, "refs/tags/") {
			tips = append(tips, namedRef{name: strings.TrimPrefix(name, "refs/"), id: refs[name]})
		} else if strings.HasPrefix(name, "refs/remotes/") { // Fetched commits are not the agent's work.
			merged = append(merged, refs[name])
		}
	}
	for _, id := range w.detachedHeads() {
		tips = append(tips, namedRef{name: "detached/" + change.Commit(id).Short(), id: id})
	}
	isHead := func(tip namedRef) bool { return tip.id == now || tip.id == string(head) }
	tips = slices.DeleteFunc(tips, isHead)
	live := len(tips)
	for _, id := range w.formerHeads() {
		if tip := (namedRef{name: "discarded/" + change.Commit(id).Short(), id: id}); !isHead(tip) {
			tips = append(tips, tip)
		}
	}
	stashes := w.stashes(refs)
	if len(tips)+len(stashes) == 0 {
		return Leftovers{}, nil
	}

	known := slices.AppendSeq([]string{string(head)}, maps.Values(parsePackedRefs(w.initialRefs())))
	found := Leftovers{Tips: map[string]change.Commit{}}
	for _, id := range stashes {
		if ok, err := w.importCommit(ctx, id, known); err != nil {
			return found, err
		} else if ok {
			found.Stashes = append(found.Stashes, change.Commit(id))
		}
	}
	for i, tip := range tips {
		competing := tips
		if i < live { // A branch still counts as the agent's work if only a discarded branch continues it.
			competing = tips[:live]
		}
		id, err := w.withAgentObjects().line(ctx, "rev-parse", "--verify", "--quiet", tip.id+"^{commit}")
		if err != nil || !w.isIndependent(ctx, id, competing, slices.Concat(known, merged)) || slices.Contains(slices.Collect(maps.Values(found.Tips)), change.Commit(id)) {
			continue
		}
		if ok, err := w.importCommit(ctx, id, known); err != nil {
			return found, err
		} else if ok {
			found.Tips[tip.name] = change.Commit(id)
		}
	}
	if len(found.Tips) > 0 && now != "" {
		if ok, err := w.importCommit(ctx, now, known); err != nil {
			return found, err
		} else if ok {
			found.Head = change.Commit(now)
		}
	}
	return found, ctx.Err()
}

// stashes returns the agent's stash entries, newest first.
func (w *Worktree) stashes(refs map[string]string) []string {
	if refs["refs/stash"] == "" {
		return nil
	}
	ids := []string{refs["refs/stash"]}
	for _, m := range w.reflog("logs/refs/stash") {
		if !slices.Contains(ids, m.to) {
			ids = append(ids, m.to)
		}
	}
	return ids
}

// isIndependent reports whether a commit is neither an ancestor of one of the tips, nor in the history of
// one of the others.
func (w *Worktree) isIndependent(ctx context.Context, id string, tips []namedRef, others []string) bool {
	for _, tip := range tips {
		others = append(others, tip.id+"^@") // The suffix selects the tip's parents.
	}
	out, _ := w.withAgentObjects().input(excluding(id, others)).line(ctx, "rev-list", "--max-count=1", "--ignore-missing", "--stdin")
	return out != ""
}

// excluding returns the input that makes `git rev-list --stdin` list the history of id without that of the others.
func excluding(id string, others []string) string {
	others = slices.DeleteFunc(others, func(other string) bool { return other == "" })
	return id + "\n^" + strings.Join(others, "\n^") + "\n"
}

// importCommit copies a commit from the agent's .git, with its history back to the known commits. known[0]
// must be the commit at which the agent started. It returns false if the agent's .git lacks any of the
// objects.
func (w *Worktree) importCommit(ctx context.Context, id string, known []string) (bool, error) {
	from := w.withAgentObjects()
	if from.run(ctx, "cat-file", "-e", id) != nil {
		return false, ctx.Err()
	}
	ids, err := from.input(excluding(id, known)).output(ctx, "rev-list", "--objects", "--no-object-names", "--ignore-missing", "--stdin")
	if err != nil || ids == "" {
		return err == nil, ctx.Err()
	}
	pack, err := from.input(ids).output(ctx, "pack-objects", "--quiet", "--window=0", "--stdout")
	if err != nil {
		return false, ctx.Err()
	}
	// Without alternates, git also unpacks the objects that the user already has.
	if err := w.git.writingToBackup().withAlternates().input(pack).run(ctx, "unpack-objects", "-q"); err != nil {
		return false, fmt.Errorf("copy the commit %s from the workspace: %w", change.Commit(id).Short(), err)
	}
	return true, w.git.backup.record(change.Commit(id), known[:1], strings.Fields(ids))
}

// StashParts returns the commit that a stash entry was made on, and the commit of its untracked files, if it has any.
func (r *Repo) StashParts(ctx context.Context, stash change.Commit) (base, untracked change.Commit, err error) {
	out, err := r.git.line(ctx, "rev-parse", string(stash)+"^@")
	parents := append(strings.Fields(out), "", "", "")
	return change.Commit(parents[0]), change.Commit(parents[2]), err
}
