package run

import (
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
)

// If commits land after gates on only their affected packages, a gate may later turn out to fail on the
// branch itself. The rules then add a repair task, and blame no other task.

const (
	// maxRepairs is how many repair tasks a run may get. After that, a person decides.
	maxRepairs = 2
	// repairAuthor is the AddedBy of a repair task.
	repairAuthor = "the full gates"
)

func (t *Task) repairsBranch() bool { return t.AddedBy == repairAuthor }

// addRepairTask adds a repair task. It empties the queue, because the candidates would fail for the same cause.
func (d *decider) addRepairTask(round RepairRound, evidence string) {
	for _, c := range d.Queue {
		if !c.landing {
			d.dequeue(c, Dequeued{})
		}
	}
	d.emit("", round)
	background := "Each task passed the gates for the packages that it seemed to affect. "
	if round.FirstBadCommit != "" {
		cause := d.describeFirstBadCommit(round)
		d.emit("", Notice{Text: cause})
		background += "However, " + cause + ". "
	}
	d.addTask("repair", repairAuthor, plan.Task{
		Role: defaultRole, Goal: "Repair the gates that fail in full: " + english.List(round.Red),
		Background: background + "On the whole repository they say:\n" + evidence,
	})
}

func (s *State) describeFirstBadCommit(round RepairRound) string {
	text := fmt.Sprintf("the gate %s first failed at commit %s", round.Red[0], round.FirstBadCommit.Short())
	if i := slices.IndexFunc(s.Landings, func(l Landing) bool { return l.After == round.FirstBadCommit }); i >= 0 && len(s.Landings[i].Tasks) > 0 {
		text += ", which landed " + english.List(s.Landings[i].Tasks)
	}
	return text
}

// awaitedRepair returns the repair task that must land before t may enter the queue, or nil. A task that was
// added during the run does not wait, because the repair may depend on it. To avoid a deadlock, t also stops
// waiting when no task can make progress.
func (s *State) awaitedRepair(t *Task) *Task {
	if s.FinalReview.repairs == 0 || t.AddedBy != "" {
		return nil
	}
	i := slices.IndexFunc(s.Tasks, func(r *Task) bool { return r.repairsBranch() && !r.Ended() })
	if i < 0 || !slices.ContainsFunc(s.Tasks, s.canProgress) {
		return nil
	}
	return s.Tasks[i]
}

// canProgress reports whether a task can make progress while others wait for a repair.
// A task that waits for a person counts as one that can.
func (s *State) canProgress(t *Task) bool {
	switch {
	case t.Ended():
		return false
	case t.Phase == Pending:
		return t.Question != nil || t.Stuck != nil || s.attemptJob(t) != nil || s.unblocked(t) && len(s.awaited(t)) == 0 && t.leaseWaitSince == 0
	case t.Phase == Ready:
		return s.isNextInLine(t) && !slices.ContainsFunc(s.GroupOf(t), func(m *Task) bool { return m.AddedBy == "" || s.mustQueueAfter(m) != nil })
	}
	return true
}

// RepairRound records that gates fail on the branch itself, and that a repair task is added for them.
type RepairRound struct {
	Job JobID    `json:"job"`
	Red []string `json:"red"`
	// FirstBadCommit, if it is known, is the commit that made the first red gate fail.
	FirstBadCommit change.Commit `json:"culprit,omitempty"`
}

func (b RepairRound) apply(s *State, _ Event) {
	delete(s.Jobs, b.Job)
	s.FinalReview.repairs++
}
