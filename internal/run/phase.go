package run

import (
	"fmt"
	"slices"
)

// Phase is where a task is on its way to the branch.
type Phase string

// A task that succeeds goes through these phases in order. A setback makes it pending again.
const (
	Pending  Phase = "pending"
	Working  Phase = "working"
	InReview Phase = "checking" // It waits for judges, reviewers or a person. Its gates may run meanwhile.
	Ready    Phase = "ready"    // It waits for its group, a task beneath it, or a task that holds one of its files.
	Queued   Phase = "queued"
	Done     Phase = "done"
)

// A task that ends in any other way has one of these phases.
const (
	Degraded    Phase = "degraded" // The run goes on without it.
	Skipped     Phase = "skipped"  // Its condition did not hold.
	Failed      Phase = "failed"
	Compensated Phase = "compensated" // It had landed, and was undone.
	Cancelled   Phase = "cancelled"
)

// transitions lists the phases that may follow each phase.
//
// A person may skip (Degraded) or cancel any task that is not done. A task leaves the queue before it is sent back
// or ends. A task that ended without landing is pending again when it is restored.
var transitions = map[Phase][]Phase{
	// Work is submitted after its attempt has ended, so InReview follows Pending. A merge starts as Ready.
	Pending:  {Working, InReview, Ready, Skipped, Failed, Degraded, Cancelled},
	Working:  {Pending, Degraded, Cancelled},
	InReview: {Ready, Pending, Degraded, Cancelled},
	// A task with nothing to verify is done without the queue. It returns to InReview if its gates show
	// that it needs one more approval.
	Ready:  {Queued, Done, InReview, Pending, Degraded, Cancelled},
	Queued: {Done, Ready},
	Done:   {Compensated},

	Degraded:    {Pending, Cancelled},
	Skipped:     {Pending, Degraded, Cancelled},
	Failed:      {Pending, Degraded, Cancelled},
	Compensated: {Pending, Degraded, Cancelled},
	Cancelled:   {Pending, Degraded},
}

// setPhase is the only function that changes a task's phase.
//
// A transition that the table lacks is a bug in the rules, and [decider.emit] panics before such an
// event can be stored. Replay accepts it, because the log may come from a release with another table.
func (s *State) setPhase(t *Task, to Phase) {
	if to != t.Phase && !slices.Contains(transitions[t.Phase], to) {
		s.badTransition = fmt.Errorf("task %s cannot go from %s to %s", t.ID, t.Phase, to)
	}
	t.Phase = to
}

// Ended reports whether nothing more will happen to the task unless it is restored.
func (t *Task) Ended() bool {
	return slices.Contains([]Phase{Done, Degraded, Skipped, Failed, Compensated, Cancelled}, t.Phase)
}

// submitted reports whether the task's agent has finished, and its work is on the way to the branch.
func (t *Task) submitted() bool { return t.Phase == InReview || t.Phase == Ready || t.Phase == Queued }

// unblocksDependants reports whether the tasks that depend on t may go on: t is done, degraded, skipped or dropped.
func (t *Task) unblocksDependants() bool {
	return t.Phase == Done || t.Phase == Degraded || t.Phase == Skipped || t.Dropped
}
