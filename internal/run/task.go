package run

import (
	"slices"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/plan"
)

// Task is one task of a run: what it was asked to do, where it stands, and the attempts made at it.
type Task struct {
	plan.Task
	Origin
	Schedule
	// Attempts are in the order in which they started.
	Attempts []*Attempt
	Inbox
}

// Origin says why a task is in the run, if the plan does not.
type Origin struct {
	// AddedBy names who added a task that was not in the plan.
	AddedBy string
	addedAt int64 // the Seq at which it was added
	// toFix holds the findings for which a review added the task.
	toFix []Finding
	// Dropped marks a task that a changed plan no longer has.
	Dropped bool
	// Merge is set on a task that merges another line of history.
	Merge *MergeOrdered
	// followUp is set on a task that updates finished work after a contract was amended.
	followUp FollowUpLinked
	// fromRevision is true if the planner added the task to a plan that was under way. superseded holds the
	// task's earlier descriptions that the planner has replaced.
	fromRevision bool
	superseded   []plan.Task
	// reshaped is true if the task has been stuck, or comes from the reshaping of a task that was.
	reshaped bool
}

// Schedule is what the rules need in order to decide what happens to a task next.
type Schedule struct {
	// Phase is changed only by [State.setPhase].
	Phase Phase
	// Reason says why the task ended without being done.
	Reason string
	// Commit is the commit in which the task landed.
	Commit change.Commit
	// Question is set while the task waits for a person.
	Question *Question
	// Stuck is set while the task waits for the planner. See [TaskStuck].
	Stuck *Question
	// Takeover is set from when a person takes the task until it is done, or handed back to its agent.
	Takeover *Takeover
	Waits
	Lease
	setbackHistory

	// inQueue is true while the task is in the merge queue. It is then Queued, or still InReview.
	inQueue bool
	// staysCancelled is true from when a person cancels the task until the run has done all that it can without
	// the task. Until then the run may be resumed for other reasons, which must not undo the person's decision.
	staysCancelled bool
	// awaitsLanding is true once working ahead has failed for this task, which then no longer tries it.
	awaitsLanding bool

	rank     int   // The most urgent task has rank 0.
	endedAt  int64 // the Seq at which the task ended
	undone   bool  // Its undo command has run or was skipped, or its commit was reverted.
	amending bool  // It amends a contract, and its group holds the follow-up tasks.
	clash    Clash // the latest clash in which this task was to give way
}

// Inbox holds what a task's agent has been told, or has yet to be told.
type Inbox struct {
	Mail []*Mail
	// Setbacks are the reasons why the task was sent back since its agent last finished.
	Setbacks []Setback
	// waivedChecks are the failures of built-in checks that a person has let through, without their line numbers.
	waivedChecks []string
	// approvedCalls are the tool calls that a person has approved, and that the agent has yet to repeat.
	approvedCalls []string
	// announced holds the task's exports as the test writers of its group were last told of them.
	announced change.Exports
}

func newTask(spec plan.Task) *Task {
	return &Task{Task: spec, Schedule: Schedule{Phase: Pending}, Inbox: Inbox{announced: change.Exports{}}}
}

// Copy returns the task with copies of its attempts. A caller may read its spec, its phase and its
// attempts' work after it has released the lock on the state. Maps and mail are still shared.
func (t *Task) Copy() *Task {
	copied := *t
	copied.Attempts = make([]*Attempt, len(t.Attempts))
	for i, a := range t.Attempts {
		copied.Attempts[i] = new(*a)
	}
	if t.Takeover != nil {
		copied.Takeover = new(*t.Takeover)
	}
	return &copied
}

// Dependencies lists the tasks that this task depends on, whether they were planned or added.
func (t *Task) Dependencies() []plan.ID {
	if len(t.AddedDependencies) == 0 {
		return t.DependsOn
	}
	return slices.Concat(t.DependsOn, t.AddedDependencies)
}

// spec returns the task as a plan would describe it now.
func (t *Task) spec() plan.Task {
	spec := t.Task
	spec.DependsOn = t.Dependencies()
	return spec
}

// TaskEnded records that a task ended without going through the merge queue.
type TaskEnded struct {
	Phase  Phase  `json:"state"`
	Reason string `json:"reason,omitempty"`
}

func (b TaskEnded) apply(s *State, e Event) {
	t := s.byID[e.Task]
	t.staysCancelled = b.Phase == Cancelled
	s.endTask(t, b.Phase, b.Reason)
}

func (s *State) endTask(t *Task, phase Phase, reason string) {
	s.setPhase(t, phase)
	t.Reason, t.endedAt, t.inQueue = reason, s.Seq, false
	t.HoldsLease, t.Question, t.Stuck, t.BlockedBy, t.leaseWaitSince = false, nil, nil, nil, 0
	if phase == Done {
		t.Takeover = nil
	} else if t.Takeover != nil { // The person still has the folder, in case the task is restored.
		t.Takeover.Submission, t.Takeover.Setback = nil, nil
	}
	s.reindexTask(t)
	s.reindexDependants(t)
}

// TaskRestored gives a task its retries back. A task that has ended is pending again.
type TaskRestored struct{}

func (TaskRestored) apply(s *State, e Event) {
	t := s.byID[e.Task]
	t.setbackHistory, t.NotBefore, t.Stuck, t.staysCancelled = setbackHistory{}, time.Time{}, nil, false
	if t.undone {
		t.LastEnded().reverted = true
		t.Commit, t.undone = "", false
	}
	if t.Ended() {
		s.setPhase(t, Pending)
		t.Reason = ""
		s.reopenFinalReview()
		s.reindexDependants(t)
	}
}

// withdraw takes a task out of the queue and stops its jobs. The caller has made sure that the task is
// not landing, and decides what happens to it next.
func (d *decider) withdraw(t *Task) {
	d.leaveQueue(t)
	d.stopJobs(DiscardResult, func(j *Job) bool { return j.Task == t.ID })
}
