package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/engine/checkout"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workspace"
)

// merge applies a change to a commit. A regenerated file, such as a lockfile, that both sides changed
// is rebuilt by its command and not merged. If it cannot be rebuilt, it is a conflict.
func (j *job) merge(ctx context.Context, onto change.Commit, edit change.Change) (git.Merged, error) {
	if edit.Before == onto {
		return git.Merged{Commit: edit.After}, nil
	}
	if same, err := j.Repo.SameFiles(ctx, edit.Before, onto); err != nil {
		return git.Merged{}, err
	} else if same { // The work beneath the change has landed as it was, so there is nothing to merge.
		edit.Before = onto
	}
	end := slow.Step(ctx, "merging the work")
	merged, err := j.apply(ctx, onto, edit)
	end()
	if err != nil {
		return merged, err
	}
	stale, err := j.staleFiles(ctx, onto, edit)
	if err != nil || len(stale) == 0 {
		return merged, err
	}
	merged.Conflicts = slices.DeleteFunc(merged.Conflicts, func(c git.Conflict) bool { return slices.Contains(stale, c.Path) })
	merged.KeptBoth = slices.DeleteFunc(merged.KeptBoth, func(file string) bool { return slices.Contains(stale, file) })
	// The command starts from the branch's version of the file, which has no conflict markers.
	if merged.Commit, err = j.Repo.Restore(ctx, merged.Commit, onto, stale); err != nil {
		return merged, err
	}
	canRebuild := len(merged.Conflicts) == 0 // The command would read any other file that is in conflict.
	for _, pattern := range j.regeneratedPatterns() {
		files := glob.Set{pattern}.Select(stale)
		var failure string
		if len(files) > 0 && canRebuild {
			if merged.Commit, failure, err = j.regenerate(ctx, merged.Commit, pattern); err != nil {
				return merged, err
			}
		}
		if failure != "" || !canRebuild {
			for _, file := range files {
				merged.Conflicts = append(merged.Conflicts, git.Conflict{Path: file, Message: fmt.Sprintf(
					"both sides changed it, and it now has the branch's version: rebuild it with `%s`%s", j.gateSet.Regenerate[pattern], failure)})
			}
		}
	}
	return merged, nil
}

// apply applies a change to a commit, and keeps both sides where they only insert lines at the same place in a
// changelog, an import list or a shared file. A revert must restore the files exactly, so it keeps its conflicts.
func (j *job) apply(ctx context.Context, onto change.Commit, edit change.Change) (git.Merged, error) {
	if order, ok := j.Order.(run.VerifyStarted); ok && order.Revert {
		return j.Repo.Apply(ctx, onto, edit)
	}
	var shared glob.Set
	j.view(func(s *run.State) { shared = s.Rules.Shared })
	return j.Repo.ApplyKeepingBoth(ctx, onto, edit, shared)
}

// noticeKeptBoth tells people about the files in which a merge of a task's work kept both sides. The notice ends if
// the job's work does not land.
func (j *job) noticeKeptBoth(task plan.ID, files []string) {
	if len(files) > 0 {
		j.verification().Notice(describeKeptBoth("task "+string(task), files))
	}
}

func describeKeptBoth(who string, files []string) string {
	return fmt.Sprintf("%s and other work added lines at the same place in %s, so Symphony kept both", who, english.List(files))
}

// regeneratedPatterns returns the patterns of the files that a command rebuilds, sorted.
func (j *job) regeneratedPatterns() glob.Set { return slices.Sorted(maps.Keys(j.gateSet.Regenerate)) }

// staleFiles returns the regenerated files that both sides changed.
func (j *job) staleFiles(ctx context.Context, onto change.Commit, edit change.Change) ([]string, error) {
	if len(j.gateSet.Regenerate) == 0 {
		return nil, nil
	}
	ours, err := j.Repo.Changed(ctx, edit)
	ours = j.regeneratedPatterns().Select(ours)
	if err != nil || len(ours) == 0 {
		return nil, err
	}
	theirs, err := j.Repo.Changed(ctx, change.Change{Before: edit.Before, After: onto})
	return slices.DeleteFunc(ours, func(file string) bool { return !slices.Contains(theirs, file) }), err
}

// regenerate runs a pattern's command on a commit, and returns a commit with its changes to the
// pattern's files. If the command fails, failure is a clause to append to the command in a message.
func (j *job) regenerate(ctx context.Context, commit change.Commit, pattern string) (rebuilt change.Commit, failure string, err error) {
	defer slow.Step(ctx, "regenerating "+pattern)()
	// A setup error is ignored, because the lockfile that is about to be rebuilt is its likely cause.
	c, err := j.checkOut(workspace.ForGates, checkout.At(commit))
	if err != nil {
		return commit, "", err
	}
	defer c.Release()
	result, err := c.CommandRunner().Exec(j.stop, gatespec.Gate{Run: j.gateSet.Regenerate[pattern]})
	if err != nil || result.Failure != "" {
		return commit, ", which failed:\n" + j.Checker.Mask(result.Output), err
	}
	files := glob.Set{pattern}
	c.KeepSetupChanges(files) // Setup may have rebuilt them already.
	after, err := c.Snapshot(ctx, commit)
	if err != nil {
		return commit, "", err
	}
	changed, err := j.Repo.Changed(ctx, change.Change{Before: commit, After: after})
	if changed = files.Select(changed); err != nil || len(changed) == 0 {
		return commit, "", err
	}
	rebuilt, err = j.Repo.Restore(ctx, commit, after, changed)
	return rebuilt, "", err
}

// describeConflicts returns the path of each conflict, and a line about each for people and agents.
func describeConflicts(conflicts []git.Conflict) (paths, lines []string) {
	for _, c := range conflicts {
		paths, lines = append(paths, c.Path), append(lines, c.Path+": "+c.Message)
	}
	return paths, lines
}
