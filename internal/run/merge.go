package run

import (
	"fmt"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/plan"
)

// MergeOrdered merges another line of history into the run's branch. The merge is a task that goes straight to
// the queue. An agent works on it only if the merge conflicts or fails the gates. The agent's work is then only
// what it changes in the merged tree.
//
// As an input, it reopens a run that is done, for commits that were pushed to its pull request. [Sync] is the
// input for the base branch.
type MergeOrdered struct {
	Head change.Commit `json:"head"`
	// Theirs is the change from the merge base to the commit that is merged.
	Theirs change.Change `json:"theirs"`
	// Name is how people know that commit, such as "origin/main".
	Name string `json:"name"`
	// Base is true if that commit is the new tip of the run's base branch.
	Base bool `json:"base,omitempty"`
	// Impact is that of Theirs. It sends back the tasks whose read sets the merge changes.
	Impact change.Impact `json:"impact,omitzero"`
	// AfterReview is true if the final review had passed. It still holds if no agent has to work on the merge.
	AfterReview bool `json:"afterReview,omitempty"`
}

func (b MergeOrdered) decide(d *decider) error {
	if err := d.requireDoneAt(b.Head); err != nil || d.Merged(b.Theirs.After) {
		return err
	}
	d.orderMerge("the pull request", b)
	return nil
}

func (d *decider) orderMerge(by string, b MergeOrdered) {
	d.emit(d.addTask("merge", by, plan.Task{
		Role: defaultRole,
		Goal: fmt.Sprintf("Merge %s into the branch", b.Name),
		Background: fmt.Sprintf("Your files are the merge already. Resolve its conflicts and make the gates pass, and change nothing else. "+
			"In conflict markers, \"landed\" is this run's side and \"yours\" is that of %s.", b.Name),
	}), b)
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

// OwnFiles returns the files of a landing that are the run's own work. Of a merge of the base branch, those
// are only the files that were repaired.
func (s *State) OwnFiles(l Landing) []string {
	if l.isBase {
		return nil
	}
	if len(l.Tasks) == 1 {
		if t := s.byID[l.Tasks[0]]; t.Merge != nil && t.Merge.Base {
			return t.Files()
		}
	}
	return l.Files
}

// change returns what landing the task does to the branch.
func (t *Task) change() change.Change { return t.changeOf(t.LastEnded()) }

func (t *Task) changeOf(a *Attempt) change.Change {
	switch {
	case t.Merge == nil:
		return a.Work.Change
	case a.Number == 0:
		return t.Merge.Theirs
	}
	return change.Change{Before: a.Base, After: a.Work.After}
}

// keepsFinalReview reports whether t is a merge after which the final review need not be repeated.
func (t *Task) keepsFinalReview() bool {
	return t.Merge != nil && t.Merge.AfterReview && t.AttemptCount() == 0
}
