package run

import (
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/plan"
)

func (d *decider) startCompensation(failed *Task) {
	if d.Compensating {
		return
	}
	d.emit(failed.ID, CompensationStarted{})
	for _, c := range d.Queue {
		if !c.landing {
			d.dequeue(c)
		}
	}
	d.stopJobs(Recall, runsAgent)
}

// compensate undoes the finished tasks once all else is still: each one's undo
// command, latest first, then one commit that reverts them all.
func (d *decider) compensate() {
	if len(d.Jobs)+len(d.Queue) > 0 {
		return
	}
	finished := d.finishedLatestFirst()
	if i := slices.IndexFunc(finished, func(t *Task) bool { return t.Undo != "" && !t.undone }); i >= 0 {
		d.emit(finished[i].ID, UndoStarted{Command: finished[i].Undo, Commit: d.Head})
		return
	}
	switch {
	case len(d.reverts()) == 0:
		d.emit("", CompensationEnded{})
		d.halt(RunFailed, "a task failed, and every finished task was undone")
	case !d.Bar.checked:
		d.checkBase()
	default:
		d.emit("", Joined{})
	}
}

func (s *State) finishedLatestFirst() []*Task {
	finished := slices.DeleteFunc(slices.Clone(s.Tasks), func(t *Task) bool { return t.Phase != Done })
	slices.Reverse(finished) // The members of a group end together.
	slices.SortStableFunc(finished, func(a, b *Task) int { return int(b.endedAt - a.endedAt) })
	return finished
}

// reverts returns the landings of finished tasks, reversed and latest first.
func (s *State) reverts() []Part {
	var parts []Part
	for _, l := range slices.Backward(s.Landings) {
		current := func(id plan.ID) bool { return s.byID[id].Phase == Done && s.byID[id].Commit == l.After }
		if i := slices.IndexFunc(l.Tasks, current); i >= 0 {
			parts = append(parts, Part{Task: l.Tasks[i], Change: Change{Before: l.After, After: l.Before}})
		}
	}
	return parts
}

// CompensationStarted records that a task's failure undoes the whole run.
type CompensationStarted struct{}

func (CompensationStarted) apply(s *State, _ Event) { s.Compensating = true }

// CompensationEnded records that every finished task is compensated.
type CompensationEnded struct{}

func (CompensationEnded) apply(s *State, _ Event) {
	s.Compensating = false
	for _, t := range s.finishedLatestFirst() {
		t.Phase = Compensated
	}
	// What has not landed was built on what is now gone.
	for _, t := range s.open {
		t.Phase, t.Holding = Pending, false
	}
}

// UndoStarted orders a task's undo command run in a checkout of a commit.
type UndoStarted struct {
	Command string `json:"command"`
	Commit  Commit `json:"commit"`
}

func (UndoStarted) apply(s *State, e Event) { s.begin(e, Hire{}) }

// UndoEnded is the outcome of an undo command.
type UndoEnded struct {
	Job JobID `json:"job"`
	// Failure is empty if it succeeded.
	Failure string `json:"failure,omitempty"`
}

func (b UndoEnded) decide(d *decider) error {
	j, err := d.job(b.Job)
	if err != nil {
		return err
	}
	d.emit(j.Task, b)
	if b.Failure != "" {
		d.ask(Question{Kind: UndoFailed, Undo: j.Task, Text: fmt.Sprintf("the undo command of task %s failed", j.Task), Evidence: b.Failure})
	}
	return nil
}

func (b UndoEnded) apply(s *State, e Event) {
	delete(s.Jobs, b.Job)
	s.byID[e.Task].undone = b.Failure == ""
}
