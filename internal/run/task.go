package run

import (
	"slices"
	"time"

	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
)

// Phase is where a task is on its way to the branch.
type Phase string

// A task goes pending, working, checking, ready, queued, done. Any setback
// makes it pending again.
const (
	Pending  Phase = "pending"
	Working  Phase = "working"
	Checking Phase = "checking" // with judges, reviewers or a person
	Ready    Phase = "ready"    // waiting for its group, or for a lease that it crossed
	Queued   Phase = "queued"

	Done        Phase = "done"
	Degraded    Phase = "degraded"
	Skipped     Phase = "skipped" // its condition did not hold
	Failed      Phase = "failed"
	Compensated Phase = "compensated"
	Cancelled   Phase = "cancelled"

	// Escalated and Waiting are shown, not stored. See [State.Status].
	Escalated Phase = "escalated"
	Waiting   Phase = "waiting"
)

// Task is a task of the plan, with all that has become of it.
type Task struct {
	plan.Task
	// AddedBy is set on a task that was not in the plan.
	AddedBy string
	// Dropped marks a task that a changed plan no longer has.
	Dropped bool
	rank    int // its place in the order of urgency
	// Merge is set on a task that merges another line of history.
	Merge     *MergeOrdered
	startedOn Commit

	Phase    Phase
	Attempts int
	Question *Question
	// Reason says why the task ended other than done.
	Reason string

	// What it waits for, beyond its plan.
	Needs        []plan.ID // tasks that it added
	Behind       []plan.ID // holders of paths that it claimed
	Topics       []string
	NotBefore    time.Time
	topicsWaived bool
	leaseWaits   int64 // the Seq at which a lease first kept it from starting

	// Holding says that it holds its lease: its Writes and Extra.
	Holding bool
	Extra   glob.Set
	Claims  []Claimed

	// Work is what its last attempt left, finished or not.
	Work *Work
	// Seen is the commit beneath the work that the agent last called finished.
	Seen      Commit
	startedAt int64 // the Seq of its last attempt's start
	// beneath is the work of its group that its last attempt was given.
	beneath map[plan.ID]Work
	// Worker is the machine of its last attempt, where several share the store.
	Worker string
	// Glimpse and Checkpoint are snapshots of the attempt that is working.
	Glimpse, Checkpoint *Work
	checkpoints         int
	submittedAt         int64

	queried   []Symbol
	clash     Clash // the latest in which it is the one to give way
	announced Offers
	amending  bool    // its group holds follow-ups to its amendment
	follows   plan.ID // the consumer whose follow-up it is

	Output       string
	Report       Report
	Approach     string
	Conversation Conversation
	Mail         []*Mail
	// EarlierReport is the latest from before this attempt, which makes its own.
	EarlierReport Report

	// Setbacks are what its next attempt must be told.
	Setbacks    []Setback
	tally       map[Cause]int
	failures    int
	lastFailure string
	favouredAt  int64 // the Seq at which it had lost often enough to go first

	cleared map[Check]bool
	Reviews map[string]Review // by role
	allowed []string          // calls that a person has approved

	Commit  Commit
	Account Account
	// Busy is the time that agents have worked on it.
	Busy    time.Duration
	endedAt int64
	undone  bool
}

// Conversation is an agent's session that a further attempt may continue.
type Conversation struct{ Agent, Session string }

func newTask(spec plan.Task) *Task {
	return &Task{
		Task: spec, Phase: Pending, tally: map[Cause]int{}, cleared: map[Check]bool{}, Reviews: map[string]Review{},
		announced: Offers{},
	}
}

// Ended says that nothing more will happen to the task unless it is restored.
func (t *Task) Ended() bool {
	return slices.Contains([]Phase{Done, Degraded, Skipped, Failed, Compensated, Cancelled}, t.Phase)
}

// submitted says that its agent has finished, and its work is on its way.
func (t *Task) submitted() bool { return t.Phase == Checking || t.Phase == Ready || t.Phase == Queued }

// settled says that the task's dependants need not wait for it.
func (t *Task) settled() bool {
	return t.Phase == Done || t.Phase == Degraded || t.Phase == Skipped || t.Dropped
}

// Upstream lists the tasks that it depends on, planned or added.
func (t *Task) Upstream() []plan.ID {
	if len(t.Needs) == 0 {
		return t.DependsOn
	}
	return slices.Concat(t.DependsOn, t.Needs)
}

func (t *Task) spec() plan.Task {
	spec := t.Task
	spec.DependsOn = t.Upstream()
	return spec
}

// Files lists the paths that its work changes.
func (t *Task) Files() []string {
	if t.Work == nil {
		return nil
	}
	return t.Work.Files
}

// TaskEnded records a task's end, other than by landing.
type TaskEnded struct {
	Phase  Phase  `json:"state"`
	Reason string `json:"reason,omitempty"`
}

func (b TaskEnded) apply(s *State, e Event) { s.end(s.byID[e.Task], b.Phase, b.Reason) }

func (s *State) end(t *Task, phase Phase, reason string) {
	t.Phase, t.Reason, t.endedAt = phase, reason, s.Seq
	t.Holding, t.Question, t.Behind, t.leaseWaits = false, nil, nil, 0
	s.refile(t)
	for _, dependant := range s.dependants[t.ID] {
		s.refile(dependant)
	}
}

// TaskRestored gives a task its retries back, and lets one that ended try again.
type TaskRestored struct{}

func (TaskRestored) apply(s *State, e Event) {
	t := s.byID[e.Task]
	t.failures, t.lastFailure, t.tally, t.NotBefore, t.favouredAt = 0, "", map[Cause]int{}, time.Time{}, 0
	if t.undone {
		t.Work, t.Seen, t.Commit, t.Conversation, t.undone = nil, "", "", Conversation{}, false
	}
	if t.Ended() {
		t.Phase, t.Reason = Pending, ""
		s.reopenFinal()
		for _, dependant := range s.dependants[t.ID] {
			s.refile(dependant)
		}
	}
}

// withdraw takes a task out of whatever it is doing. The caller has checked
// that it is not landing, and says what comes next.
func (d *decider) withdraw(t *Task) {
	if t.Phase == Queued {
		d.dequeue(d.candidateOf(t), Left{})
	}
	d.stopJobs(Recall, func(j *Job) bool { return j.Task == t.ID })
}
