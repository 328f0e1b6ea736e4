package run

import (
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/plan"
)

// compensate stops all work, and then undoes the finished tasks. It runs each task's undo command, latest
// task first, and then lands one commit that reverts them all.
func (d *decider) compensate() {
	for _, t := range slices.Concat(d.active, d.queued) {
		if (t.Phase == Working || t.submitted()) && !d.isLanding(t) {
			d.sendBack(t, Setback{Cause: Interrupted, Summary: "another task failed, and all that had landed was undone"})
		}
	}
	if len(d.Jobs)+len(d.Queue) > 0 {
		return
	}
	finished := d.finishedLatestFirst()
	if i := slices.IndexFunc(finished, func(t *Task) bool { return t.Undo != "" && !t.undone }); i >= 0 {
		d.emit(finished[i].ID, UndoStarted{Command: finished[i].Undo, Commit: d.Head})
		return
	}
	if len(d.reverts()) > 0 {
		d.emit("", Enqueued{})
	} else {
		d.endCompensation()
	}
}

func (s *State) refuseWhileCompensating() error {
	return refuse("run %s is undoing its finished tasks: let it finish, and resume it if it has stopped", s.ID)
}

func (d *decider) endCompensation() {
	d.emit("", CompensationEnded{})
	d.halt(RunFailed, "a task failed, and every finished task was undone")
}

func (s *State) markCompensated() {
	for _, t := range s.finishedLatestFirst() {
		s.setPhase(t, Compensated)
		t.undone = true
	}
	s.rebuildIndex()
}

// finishedLatestFirst returns the tasks to undo. A merge stays, since reverting it would undo other people's commits.
func (s *State) finishedLatestFirst() []*Task {
	finished := slices.DeleteFunc(slices.Clone(s.Tasks), func(t *Task) bool { return t.Phase != Done || t.Merge != nil })
	slices.Reverse(finished) // The members of a group end at the same Seq, so the stable sort keeps this order.
	slices.SortStableFunc(finished, func(a, b *Task) int { return int(b.endedAt - a.endedAt) })
	return finished
}

// reverts returns the changes that undo the finished tasks' landings, latest first.
func (s *State) reverts() []Part {
	var parts []Part
	for _, l := range slices.Backward(s.Landings) {
		current := func(id plan.ID) bool {
			t := s.byID[id]
			return t.Phase == Done && t.Commit == l.After && t.Merge == nil
		}
		if i := slices.IndexFunc(l.Tasks, current); i >= 0 {
			parts = append(parts, Part{Task: l.Tasks[i], Change: change.Change{Before: l.After, After: l.Before}})
		}
	}
	return parts
}

// revertedSymbols returns the symbols that the revert changes back or removes. A person's folder may use them.
func (s *State) revertedSymbols() (symbols []change.Symbol) {
	for _, t := range s.finishedLatestFirst() {
		symbols = slices.Concat(symbols, t.Work().ChangedSymbols, keys(t.Work().Exports))
	}
	return union(symbols)
}

// CompensationStarted records that a task's failure undoes the whole run.
type CompensationStarted struct{}

func (CompensationStarted) apply(s *State, _ Event) {
	s.Compensating = true
	s.forgetProposal() // It builds on work that is to be undone.
	if s.Halt != nil && s.Halt.Status == RunFailed {
		s.Halt = nil // The run fails only after everything is undone.
	}
}

// CompensationEnded records that every finished task is compensated.
type CompensationEnded struct{}

func (CompensationEnded) apply(s *State, _ Event) {
	s.Compensating = false
	s.markCompensated()
}

// UndoStarted starts a job that runs a task's undo command in a checkout of Commit.
type UndoStarted struct {
	Command string        `json:"command"`
	Commit  change.Commit `json:"commit"`
}

func (UndoStarted) apply(s *State, e Event) { s.startJob(e, Reservation{}) }

// UndoEnded is the outcome of an undo command.
type UndoEnded struct {
	Job JobID `json:"job"`
	// Failure is empty if the command succeeded.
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
