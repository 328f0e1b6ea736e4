package run

import (
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/plan"
)

// TaskAdded records a task that was not in the plan.
type TaskAdded struct {
	Spec plan.Task `json:"spec"`
	// By names who asked for the task, such as another task or a review.
	By string `json:"by"`
	// Blocks is the task that now depends on the new task, if any.
	Blocks plan.ID `json:"blocks,omitempty"`
	// Findings are those that the task is to fix, if a review asked for it.
	Findings []Finding `json:"findings,omitempty"`
}

func (b TaskAdded) apply(s *State, e Event) {
	t := newTask(b.Spec)
	t.AddedBy, t.addedAt, t.toFix = b.By, e.Seq, b.Findings
	s.insertTask(t)
	if blocked := s.byID[b.Blocks]; blocked != nil {
		blocked.AddedDependencies = append(blocked.AddedDependencies, t.ID)
	}
	s.renewPlanQuestion()
	s.rebuildIndex()
}

// addTask adds a task that the rules wrote, under an unused id that starts with stem.
func (d *decider) addTask(stem, by string, spec plan.Task, toFix ...Finding) plan.ID {
	for n := 1; spec.ID == "" || d.byID[spec.ID] != nil; n++ {
		spec.ID = plan.ID(fmt.Sprintf("%s-%d", stem, n))
	}
	spec.Retries, spec.OnFailure = plan.DefaultRetries, plan.Escalate
	d.emit(spec.ID, TaskAdded{Spec: spec, By: by, Findings: toFix})
	return spec.ID
}

// These limit the tasks that agents add, since added tasks could otherwise add more without end.
const (
	maxAddedByTask = 5
	maxAddedInRun  = 50
)

func (s *State) mayAdd(by *Task) error {
	count := func(match func(*Task) bool) int {
		return len(slices.DeleteFunc(slices.Clone(s.Tasks), func(t *Task) bool { return !match(t) }))
	}
	if count(func(t *Task) bool { return t.AddedBy == string(by.ID) }) >= maxAddedByTask {
		return refuse("a task may add at most %d others: do the work yourself, or ask a person", maxAddedByTask)
	}
	if count(func(t *Task) bool { return t.AddedBy != "" }) >= maxAddedInRun {
		return refuse("a run may gain at most %d tasks beyond its plan: do the work yourself, or ask a person", maxAddedInRun)
	}
	return nil
}
