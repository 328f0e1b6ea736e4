package run

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/plan"
)

// JobID is the Seq of the event that started a job. It fences off late results: an outcome counts only while
// its job is in [State.Jobs].
type JobID int64

// ErrLate refuses an input from a job that has ended or been replaced.
var ErrLate = errors.New("this job has ended or been replaced")

// Job is work outside the rules that was started and has not ended yet.
type Job struct {
	ID   JobID
	Task plan.ID
	// Order is the event that started the job: an [AttemptStarted], [RoleAsked], [BaselineStarted],
	// [VerifyStarted], [LandStarted], [UndoStarted] or [BaseCheckStarted].
	Order Body
	// Reservation is set if the job runs an agent. Used is what that agent has spent so far.
	Reservation Reservation
	Used        Cost
	Stop        Stop
	// Worker is the machine that has taken the job, if several machines share the store.
	Worker string
	// Wait is what holds the job now, since WaitingSince. It is zero while the job just does its main work.
	Wait         Wait
	WaitingSince time.Time

	startedAt time.Time
	began     time.Duration // the value of [State.Worked] at startedAt
	stalled   bool          // The job failed or stopped waiting, and runs again after a person has answered.
}

// Stop says why a job was asked to stop.
type Stop string

const (
	// KeepResult stops a job, but accepts its result if it finishes first.
	KeepResult Stop = "halt"
	// DiscardResult stops a job whose result is no longer wanted. The files that its agent wrote are still
	// saved, and its cost is still charged.
	DiscardResult Stop = "recall"
)

func (s *State) startJob(e Event, reservation Reservation) {
	s.Jobs[JobID(e.Seq)] = &Job{ID: JobID(e.Seq), Task: e.Task, Order: e.Body, Reservation: reservation, startedAt: e.Time, began: s.Worked}
	if reservation.Agent != "" {
		s.slot.use()
	}
}

func (s *State) job(id JobID) (*Job, error) {
	if j := s.Jobs[id]; j != nil {
		return j, nil
	}
	return nil, ErrLate
}

// fromJob records an event that a job sent, unless the job has ended.
func (d *decider) fromJob(id JobID, b Body) error {
	j, err := d.job(id)
	if err == nil {
		d.emit(j.Task, b)
	}
	return err
}

// jobsWhere returns jobs in a fixed order, which keeps decisions repeatable.
func (s *State) jobsWhere(match func(*Job) bool) []*Job {
	var jobs []*Job
	for _, j := range s.Jobs {
		if match(j) {
			jobs = append(jobs, j)
		}
	}
	slices.SortFunc(jobs, func(a, b *Job) int { return cmp.Compare(a.ID, b.ID) })
	return jobs
}

func (s *State) countJobs(match func(*Job) bool) (n int) {
	for _, j := range s.Jobs {
		if match(j) {
			n++
		}
	}
	return n
}

func anyJob(*Job) bool { return true }

func runsAgent(j *Job) bool { return j.Reservation.Agent != "" }

// OpenTurns returns the jobs that run an agent, in the order in which they started.
func (s *State) OpenTurns() []*Job { return s.jobsWhere(runsAgent) }

func is[Order Body](j *Job) bool {
	_, ok := j.Order.(Order)
	return ok
}

// JobStopping asks a job to stop. The job still reports its outcome.
type JobStopping struct {
	Job JobID `json:"job"`
	Why Stop  `json:"why"`
}

func (b JobStopping) apply(s *State, _ Event) { s.Jobs[b.Job].Stop = b.Why }

// stopJobs asks the matching jobs to stop. A landing or an undo is never stopped once it has started.
func (d *decider) stopJobs(why Stop, match func(*Job) bool) {
	for _, j := range d.jobsWhere(match) {
		if j.Stop != why && j.Stop != DiscardResult && !is[LandStarted](j) && !is[UndoStarted](j) {
			d.emit(j.Task, JobStopping{Job: j.ID, Why: why})
		}
	}
}

// JobDropped is the outcome of a job that was stopped with nothing to report.
type JobDropped struct {
	Job JobID `json:"job"`
}

func (b JobDropped) decide(d *decider) error { return d.fromJob(b.Job, b) }

func (b JobDropped) apply(s *State, _ Event) { s.forgetJob(b.Job) }

// JobFailed is the outcome of a job that failed for a reason that is not an agent's fault, such as a full
// disk. The run waits for a person.
type JobFailed struct {
	Job   JobID  `json:"job"`
	Error string `json:"error"`
	// Repeat is true if this same job must run again: a landing, or a job whose agent has done work that must
	// be collected. Any other failed job is forgotten, and the rules decide again.
	Repeat bool `json:"repeat,omitempty"`
}

func (b JobFailed) decide(d *decider) error {
	j, err := d.job(b.Job)
	if err != nil {
		return err
	}
	b.Repeat = b.Repeat || is[LandStarted](j)
	d.emit(j.Task, b)
	d.ask(Question{Kind: Fault, Text: b.Error})
	return nil
}

func (b JobFailed) apply(s *State, _ Event) {
	if b.Repeat {
		s.Jobs[b.Job].stalled = true
	} else {
		s.forgetJob(b.Job)
	}
}

func stalled(j *Job) bool { return j.stalled }

func (s *State) unstall() {
	for _, j := range s.Jobs {
		if j.stalled {
			j.stalled, j.Wait = false, Wait{}
		}
	}
}

// forgetJob ends a job as if it had never started, except that its cost is charged.
func (s *State) forgetJob(id JobID) {
	j := s.Jobs[id]
	delete(s.Jobs, id)
	if j.Used != (Cost{}) {
		s.charge(j, Bill{Cost: j.Used, Unknown: true})
	}
	if is[AttemptStarted](j) {
		t := s.byID[j.Task]
		s.stopWorking(t, false)
		t.Latest().dropped = true
	}
	if c := s.candidateFor(id); c != nil {
		c.reset()
	}
}
