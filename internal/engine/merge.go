package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/codemap/codeview"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/run"
)

// merge lays a change on a commit. Regenerated files that both sides changed
// are not merged but rebuilt; where that cannot be done, they are conflicts.
func (j *job) merge(ctx context.Context, onto change.Commit, edit change.Change) (git.Merged, error) {
	if edit.Before == onto {
		return git.Merged{Commit: edit.After}, nil
	}
	merged, err := j.Repo.Apply(ctx, onto, edit)
	if err != nil {
		return merged, err
	}
	stale, err := j.staleFiles(ctx, onto, edit)
	if err != nil || len(stale) == 0 {
		return merged, err
	}
	merged.Conflicts = slices.DeleteFunc(merged.Conflicts, func(c git.Conflict) bool { return slices.Contains(stale, c.Path) })
	// The command starts from the branch's version, which it can at least parse.
	if merged.Commit, err = j.Repo.Restore(ctx, merged.Commit, onto, stale); err != nil {
		return merged, err
	}
	mergeable := len(merged.Conflicts) == 0
	for _, pattern := range j.regenerated() {
		command, files := j.bar.Regenerate[pattern], glob.Set{pattern}.Select(stale)
		var failure string
		if len(files) > 0 && mergeable {
			if merged.Commit, failure, err = j.regenerate(ctx, merged.Commit, pattern, command); err != nil {
				return merged, err
			}
		}
		if failure != "" || !mergeable {
			for _, file := range files {
				merged.Conflicts = append(merged.Conflicts, git.Conflict{Path: file, Message: fmt.Sprintf(
					"both sides changed it, and it now has the branch's version: rebuild it with `%s`%s", command, failure)})
			}
		}
	}
	return merged, nil
}

func (j *job) regenerated() glob.Set { return slices.Sorted(maps.Keys(j.bar.Regenerate)) }

// staleFiles returns the regenerated files that both sides changed.
func (j *job) staleFiles(ctx context.Context, onto change.Commit, edit change.Change) ([]string, error) {
	if len(j.bar.Regenerate) == 0 {
		return nil, nil
	}
	ours, err := j.Repo.Changed(ctx, edit)
	ours = j.regenerated().Select(ours)
	if err != nil || len(ours) == 0 {
		return nil, err
	}
	theirs, err := j.Repo.Changed(ctx, change.Change{Before: edit.Before, After: onto})
	return slices.DeleteFunc(ours, func(file string) bool { return !slices.Contains(theirs, file) }), err
}

// regenerate runs a command on a commit, and keeps what it did to the files of one pattern.
func (j *job) regenerate(ctx context.Context, commit change.Commit, pattern, command string) (rebuilt change.Commit, failure string, err error) {
	// Setup may well fail here, on the very lockfile that is about to be rebuilt.
	c, err := j.checkOutForGates(ctx, commit)
	if err != nil {
		return commit, "", err
	}
	defer c.Release()
	runner := j.runner(c, commit, codeview.Scope{})
	runner.Place = c.Place(j.env) // Under CI=1, package managers refuse to write lockfiles.
	result, err := runner.Exec(j.stop, gatespec.Gate{Run: command})
	if err != nil || result.Failure != "" {
		return commit, ", which failed:\n" + j.Checker.Mask(result.Output), err
	}
	c.KeepSetupChanges(glob.Set{pattern}) // Setup may have rebuilt them already.
	after, err := c.Snapshot(ctx, commit)
	if err != nil {
		return commit, "", err
	}
	changed, err := j.Repo.Changed(ctx, change.Change{Before: commit, After: after})
	if changed = (glob.Set{pattern}).Select(changed); err != nil || len(changed) == 0 {
		return commit, "", err
	}
	rebuilt, err = j.Repo.Restore(ctx, commit, after, changed)
	return rebuilt, "", err
}

// settle looks at the conflicts that git could not mark, and that the agent then
// did not touch. Regenerated files are rebuilt. The others need a person, since
// to land them unasked would be to take one side.
func (j *job) settle(ctx context.Context, s start, after change.Commit) (settled change.Commit, open []run.UnresolvedConflict, err error) {
	open = s.loose().UnresolvedConflicts
	if len(open) == 0 {
		return after, nil, nil
	}
	touched, err := j.Repo.Changed(ctx, change.Change{Before: s.Tree.After, After: after})
	if err != nil {
		return after, nil, err
	}
	open = slices.DeleteFunc(open, func(c run.UnresolvedConflict) bool { return slices.Contains(touched, c.Path) })
	for _, pattern := range j.regenerated() {
		matches := func(c run.UnresolvedConflict) bool { return glob.Set{pattern}.Match(c.Path) }
		if !slices.ContainsFunc(open, matches) {
			continue
		}
		// An error leaves the conflict open too: the agent's work is reported whatever happens.
		if rebuilt, failure, err := j.regenerate(ctx, after, pattern, j.bar.Regenerate[pattern]); err == nil && failure == "" {
			after, open = rebuilt, slices.DeleteFunc(open, matches)
		}
	}
	return after, open, nil
}

func describeConflicts(conflicts []git.Conflict) (paths, lines []string) {
	for _, c := range conflicts {
		paths, lines = append(paths, c.Path), append(lines, c.Path+": "+c.Message)
	}
	return paths, lines
}
