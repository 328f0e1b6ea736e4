package run

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/plan"
)

// Status is the state of a run as a whole.
type Status string

// The statuses of a run.
const (
	RunPending   Status = "pending"
	RunPlanning  Status = "planning"
	RunExecuting Status = "executing"
	RunReviewing Status = "reviewing"
	RunDone      Status = "done"
	RunFailed    Status = "failed"
	RunEscalated Status = "escalated"
	RunPaused    Status = "paused"
	RunCancelled Status = "cancelled"
)

// Over reports whether the status is done, failed or cancelled, so that the run waits for nobody.
func (s Status) Over() bool { return s == RunDone || s == RunFailed || s == RunCancelled }

// Created is a run's first event.
type Created struct {
	ID   ID            `json:"id"`
	Goal string        `json:"goal"`
	Base change.Commit `json:"base"`
	// BaseName is how the user knows the base, such as "main".
	BaseName string `json:"baseName"`
	// Confirm makes the plan wait for a person's approval.
	Confirm bool `json:"confirm,omitempty"`
	// Attachments names the files that are stored with the run for its agents.
	Attachments []string `json:"attachments,omitempty"`
}

func (b Created) decide(d *decider) error {
	if d.Seq > 0 {
		return refuse("run %s exists already", b.ID)
	}
	d.emit("", b)
	return nil
}

func (b Created) apply(s *State, e Event) {
	s.Created, s.Head, s.Began, s.End = b, b.Base, e.Time, Ended{Status: RunPending}
}

// Opened records that a process has become the run's owner, to start the run or to resume it.
type Opened struct {
	Rules Rules `json:"rules"`
	// AllowRed allows the gates that fail on the base to go on failing.
	AllowRed bool `json:"allowRed,omitempty"`
	// PlanOnly ends the run, still pending, as soon as it has a plan.
	PlanOnly bool `json:"planOnly,omitempty"`
	// Plan is a plan that a person wrote. It is logged in a [PlanAccepted] event.
	Plan *plan.Plan `json:"-"`
	// OnlyIfNeeded refuses the input with [ErrLate] unless [State.NeedsResume] is true. A process sets it
	// when nobody asked it to resume, since a person may have cancelled the run in the meantime.
	OnlyIfNeeded bool `json:"-"`
}

func (b Opened) decide(d *decider) error {
	if b.OnlyIfNeeded && !d.NeedsResume(d.now) {
		return ErrLate
	}
	var revision PlanAccepted
	written := b.Plan
	if written != nil {
		revision = d.writtenRevision(*written)
		if err := d.validateRevision(revision); err != nil {
			return err
		}
		// Any other run still has work to resume, and a notice tells of the changes.
		if err := d.refuseOnlyLateChanges(*written, revision); err != nil && d.End.Status == RunDone {
			return err
		}
	}
	for _, t := range d.Tasks {
		if _, known := b.Rules.Roles[t.Role]; known || t.unblocksDependants() || slices.Contains(revision.Dropped, t.ID) {
			continue
		}
		if !revision.describes(t.ID) {
			return refuse("task %s has the role %q, which the settings no longer define: put the role back, or change the plan", t.ID, t.Role)
		}
	}
	// The jobs that the last owner left unfinished are enqueued again. Each job first looks for its own
	// earlier result, so nothing is done twice.
	d.decision.Jobs = slices.Sorted(maps.Keys(d.Jobs))
	b.Plan, b.OnlyIfNeeded = nil, false
	d.emit("", b)
	if written != nil {
		d.noteLateChanges(*written)
		d.revise(revision)
	}
	if !d.keptStopped() {
		d.restoreEndedTasks()
	}
	return nil
}

// restoreEndedTasks gives the tasks that failed or were cancelled another chance.
func (d *decider) restoreEndedTasks() {
	for _, t := range d.Tasks {
		if d.restoredOnResume(t) {
			d.emit(t.ID, TaskRestored{})
		}
	}
}

// wake makes a run that has stopped need resuming, because a person has given it work.
func (d *decider) wake() {
	if !d.Live && d.End.Status != RunPending {
		d.emit("", Ended{Status: RunPending})
	}
}

// hasNewWork reports whether a person has given work to a run that was done.
func (s *State) hasNewWork() bool {
	return !s.allTasksFinished() || !s.GateSet.baseVerified || s.baseWatch.requestedAt > 0
}

func (s *State) refuseWhileStopping() error {
	return refuse("run %s is still stopping: say it again in a moment", s.ID)
}

func (b Opened) apply(s *State, _ Event) {
	s.GateSet.reopen(s.Rules, b)
	if s.Rules.Sandbox != b.Rules.Sandbox {
		s.Refusals = nil // Anything that the new settings refuse is recorded again.
	}
	s.Rules, s.PlanOnly, s.Live, s.Halt, s.End = b.Rules, b.PlanOnly, true, nil, Ended{}
	s.Questions = slices.DeleteFunc(s.Questions, Question.endsOnResume)
	for _, j := range s.Jobs {
		j.Wait = Wait{} // Each job starts again.
	}
	s.rebuildIndex()
	s.unstall()
	s.slot, s.baseWatch.merges = slot{}, 0
	s.probeAtOnce()
	if s.Unusable[planSubject].exhausted() {
		s.forgetUnusable("")
	}
}

// Abandoned records that the run's owner died. The time after LastSeen does not count against the budget.
type Abandoned struct {
	LastSeen time.Time `json:"lastSeen"`
}

func (b Abandoned) decide(d *decider) error {
	if d.Live {
		d.now = d.Now
		if b.LastSeen.After(d.now) {
			d.now = b.LastSeen
		}
		d.emit("", b)
	}
	return nil
}

func (Abandoned) apply(s *State, _ Event) {
	s.Live = false
	if s.Halt != nil {
		s.End, s.Halt = Ended(*s.Halt), nil
	}
}

// Cancel stops a run and keeps its work.
type Cancel struct{ Reason string }

func (b Cancel) decide(d *decider) error {
	if d.End.Status == RunDone {
		return refuse("run %s is done: there is nothing to cancel", d.ID)
	}
	d.halt(RunCancelled, b.Reason)
	return nil
}

// Halting records how the run will end, once its jobs have stopped.
type Halting Ended

func (b Halting) apply(s *State, _ Event) { s.Halt = &b }

// halt stops all work. A second call does not change the reason, unless a person cancels the run.
func (d *decider) halt(status Status, reason string) {
	d.stopJobs(KeepResult, anyJob)
	switch {
	case !d.Live:
		d.emit("", Ended{Status: status, Reason: reason})
	case d.Halt == nil || status == RunCancelled && d.Halt.Status != status:
		d.emit("", Halting{Status: status, Reason: reason})
	}
}

// Ended records that nothing more happens until the run is opened again.
type Ended struct {
	Status Status `json:"state"`
	Reason string `json:"reason,omitempty"`
}

func (b Ended) apply(s *State, _ Event) {
	s.End, s.Live, s.Halt, s.answersAtEnd = b, false, nil, s.Answers
	s.dropQuestionsAtEnd()
	if b.Status == RunFailed || b.Status == RunCancelled {
		s.stoppedBeforeAmendment = Ended{} // Whoever resumes the run now wants all of it to go on.
	}
	if b.Reason == onlyCancelledTasksLeft { // Whoever resumes the run now can only mean these tasks.
		for _, t := range s.Tasks {
			t.staysCancelled = false
		}
	}
}

// onlyCancelledTasksLeft is the reason with which a run ends if all its other work is finished.
const onlyCancelledTasksLeft = "a task was cancelled"

// endIfIdle ends a run that has nothing left to do. It is the last step, so no other step can start anything.
func (d *decider) endIfIdle() {
	asking := func(t *Task) bool { return t.Question != nil }
	switch {
	case len(d.Jobs) > d.countJobs(stalled), d.blockers.backoff, d.blockers.slot != nil:
	case d.Halt != nil:
		d.emit("", Ended(*d.Halt))
	case d.blockers.budget != "":
		d.emit("", Ended{Status: RunPaused, Reason: d.blockers.budget})
	case d.WaitsForPerson() || d.Asks(HeldLanding) || d.blockers.denial || slices.ContainsFunc(d.open, asking):
		d.emit("", Ended{Status: RunEscalated})
	case d.PlanOnly:
		d.emit("", Ended{Status: RunPending})
	case d.allTasksFinished():
		d.emit("", Ended{Status: RunDone})
	case !d.askAboutTopics():
		// The remaining tasks depend on tasks that a person cancelled.
		d.emit("", Ended{Status: RunCancelled, Reason: onlyCancelledTasksLeft})
	}
}

// allTasksFinished reports whether every task is done, degraded, skipped or dropped.
func (s *State) allTasksFinished() bool {
	return len(s.Tasks) > 0 && len(s.open) == 0 && !slices.ContainsFunc(s.Tasks, func(t *Task) bool { return !t.unblocksDependants() })
}

// Status returns the state of the run as a whole.
func (s *State) Status() Status {
	working := RunExecuting
	if len(s.Tasks) == 0 || s.amending() {
		working = RunPlanning
	} else if s.allTasksFinished() {
		working = RunReviewing
	}
	return cmp.Or(s.End.Status, working)
}
