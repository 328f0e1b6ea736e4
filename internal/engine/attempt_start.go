package engine

import (
	"context"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/engine/checkout"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/run"
)

// startingPoint is what an agent was given to work on. It is kept in the job's journal and read
// back after a crash, so its JSON keys must not change.
type startingPoint struct {
	// Tree.Before is what the task builds on. Tree.After adds the task's own earlier work.
	Tree change.Change `json:"Tree"`
	// Conflicts are for this agent to resolve.
	Conflicts []git.Conflict `json:"Conflicts"`
	// KeptBoth are the files in which the task's own work and other work inserted lines at the same place.
	KeptBoth []string `json:"KeptBoth,omitempty"`
	// BaseConflicts are the files in which other tasks of its group conflict with each other, in Tree.Before.
	BaseConflicts []string `json:"Muddled"`
	// MarkedInBase are the files in which a merge of other history left conflict markers, in Tree.Before.
	MarkedInBase []string `json:"Marked"`
	// SubmoduleChanges describes what earlier attempts changed inside submodules.
	SubmoduleChanges []string `json:"Stranded"`
	// SideWork is the work that earlier attempts left outside their change.
	SideWork []change.Leftover `json:"Leftovers"`
	// RemovedSecrets describes the secrets that were removed from the previous attempt's work.
	RemovedSecrets []string `json:"Withheld"`
}

// leftovers returns what remains unresolved if the agent does nothing about it.
func (s startingPoint) leftovers() run.Leftovers {
	leftovers := run.Leftovers{SubmoduleChanges: s.SubmoduleChanges, SideWork: s.SideWork, RemovedSecrets: s.RemovedSecrets}
	for _, c := range s.Conflicts {
		if !c.Marked { // The built-in checks find conflicts that have markers.
			leftovers.UnresolvedConflicts = append(leftovers.UnresolvedConflicts, run.UnresolvedConflict{Path: c.Path, Message: c.Message})
		}
	}
	return leftovers
}

// findStartingPoint builds the tree for an attempt. It starts from the branch, applies the work of
// the other tasks that the attempt builds on, and then applies the task's own earlier work.
func (j *job) findStartingPoint(ctx context.Context, order run.AttemptStarted) (startingPoint, error) {
	if order.Merge != nil {
		return j.findMergeStartingPoint(ctx, order)
	}
	base, conflicted, err := j.mergeUnlanded(ctx, order.Onto, order.BuildsOn)
	s := startingPoint{BaseConflicts: conflicted}
	if err != nil {
		return s, err
	}
	earlier := order.Carry
	if earlier == nil {
		s.Tree = checkout.At(base)
		return s, nil
	}

	merged, err := j.merge(ctx, base, earlier.Change)
	if err != nil {
		return s, err
	}
	s.Tree, s.Conflicts, s.KeptBoth = change.Change{Before: base, After: merged.Commit}, merged.Conflicts, merged.KeptBoth
	s.SubmoduleChanges, s.SideWork, s.RemovedSecrets = earlier.SubmoduleChanges, earlier.SideWork, earlier.RemovedSecrets
	for _, old := range earlier.UnresolvedConflicts {
		if !slices.ContainsFunc(s.Conflicts, func(c git.Conflict) bool { return c.Path == old.Path }) {
			s.Conflicts = append(s.Conflicts, git.Conflict{Path: old.Path, Message: old.Message})
		}
	}
	j.view(func(state *run.State) {
		// A person who rejected the work has seen that its submodule changes cannot land,
		// and has said what to do instead.
		if slices.ContainsFunc(state.Task(j.Task).Setbacks, func(b run.Setback) bool { return b.Cause == run.Rejected }) {
			s.SubmoduleChanges = nil
		}
	})
	return s, nil
}

// mergeUnlanded applies the work of other tasks to a commit, and returns the files that conflict. Changes that continue
// each other are applied as one, so that a hand-off takes no longer at the end of a chain than at its start.
func (j *job) mergeUnlanded(ctx context.Context, onto change.Commit, edits []change.Change) (change.Commit, []string, error) {
	joined, err := j.Repo.Join(ctx, edits)
	if err != nil {
		return "", nil, err
	}
	base, conflicted, err := j.mergeInTurn(ctx, onto, joined)
	if err == nil && len(conflicted) > 0 && len(joined) < len(edits) { // Git follows a renamed file better in small steps.
		return j.mergeInTurn(ctx, onto, edits)
	}
	return base, conflicted, err
}

func (j *job) mergeInTurn(ctx context.Context, base change.Commit, edits []change.Change) (_ change.Commit, conflicted []string, err error) {
	for _, edit := range edits {
		merged, err := j.merge(ctx, base, edit)
		if err != nil {
			return "", nil, err
		}
		paths, _ := describeConflicts(merged.Conflicts)
		base, conflicted = merged.Commit, append(conflicted, paths...)
	}
	return base, conflicted, nil
}

// findMergeStartingPoint is findStartingPoint for a task that merges another line of history. That
// history goes into the base, with its conflicts.
func (j *job) findMergeStartingPoint(ctx context.Context, order run.AttemptStarted) (startingPoint, error) {
	merged, err := j.merge(ctx, order.Onto, order.Merge.Theirs)
	if err != nil {
		return startingPoint{}, err
	}
	order.Onto, order.Merge = merged.Commit, nil
	s, err := j.findStartingPoint(ctx, order)
	s.KeptBoth = append(s.KeptBoth, merged.KeptBoth...)
	for _, c := range merged.Conflicts {
		if c.Marked {
			s.MarkedInBase = append(s.MarkedInBase, c.Path)
		}
		if touchedBefore := order.Carry != nil && slices.Contains(order.Carry.Files, c.Path); !touchedBefore {
			s.Conflicts = append(s.Conflicts, c)
		}
	}
	return s, err
}
