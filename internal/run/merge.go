package run

import (
	"fmt"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/plan"
)

// MergeOrdered reopens a run that was done, to merge another line of history into its branch. The merge is a
// task that goes straight to the queue. An agent works on it only if the merge conflicts or fails the gates.
// The agent's work is then only what it changes in the merged tree.
type MergeOrdered struct {
	Head change.Commit `json:"head"`
	// Theirs is the change from the merge base to the commit that is merged.
	Theirs change.Change `json:"theirs"`
	// Name is how people know that commit, such as "origin/main".
	Name string `json:"name"`
	// Base is true if that commit is the new tip of the run's base branch.
	Base bool `json:"base,omitempty"`
}

func (b MergeOrdered) decide(d *decider) error {
	if err := d.requireDoneAt(b.Head); err != nil || d.Merged(b.Theirs.After) {
		return err
	}
	d.emit(d.addTask("merge", "the pull request", plan.Task{
		Role: defaultRole,
		Goal: fmt.Sprintf("Merge %s into the branch", b.Name),
		Background: fmt.Sprintf("Your files are the merge already. Resolve its conflicts and make the gates pass, and change nothing else. "+
			"In conflict markers, \"landed\" is this run's side and \"yours\" is that of %s.", b.Name),
	}), b)
	return nil
}

func (b MergeOrdered) apply(s *State, e Event) {
	t := s.byID[e.Task]
	t.Merge = &b
	t.addAttempt(&Attempt{Base: s.Head, Work: &Work{Change: change.Change{Before: s.Head, After: s.Head}}})
	s.setPhase(t, Ready)
}

// Merged reports whether a merge of that commit has been ordered, whether or not it succeeded.
func (s *State) Merged(theirs change.Commit) bool {
	for _, t := range s.Tasks {
		if t.Merge != nil && t.Merge.Theirs.After == theirs {
			return true
		}
	}
	return false
}

// change returns what landing the task does to the branch.
func (t *Task) change() change.Change {
	switch {
	case t.Merge == nil:
		return t.Work().Change
	case t.AttemptCount() == 0:
		return t.Merge.Theirs
	}
	return change.Change{Before: t.Latest().Base, After: t.Work().After}
}
