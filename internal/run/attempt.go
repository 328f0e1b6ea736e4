package run

import (
	"cmp"
	"maps"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/plan"
)

// Attempt is one try at a task. It owns the work that it produced, and every verdict on that work.
type Attempt struct {
	// Number counts a task's attempts from 1. It is 0 for a merge that Symphony tries before any agent.
	Number int
	// Job runs the attempt. Its id is also the Seq at which the attempt started.
	Job    JobID
	Author Author

	// Directions is how many directions the run had when the attempt started.
	Directions int

	// Base is the commit of the branch that the attempt started from.
	Base change.Commit
	// BuildsOn holds the attempts of other tasks whose work was applied to Base first.
	BuildsOn map[plan.ID]*Attempt
	// Ahead has the same meaning as in [AttemptStarted].
	Ahead []plan.ID
	// queried are the symbols that the agent has asked about, in this attempt or an earlier one. The read set
	// is these symbols, the task's Reads and the symbols that the work uses.
	queried []change.Symbol

	// LiveSnapshot and Checkpoint are the latest snapshots taken while the agent worked.
	LiveSnapshot, Checkpoint *Work
	checkpoints              int
	// Work is set when the attempt ends, whether or not the agent finished.
	Work *Work
	// Seen is the base of the last work that the agent finished or, until it has finished any, of its first
	// work. The next attempt is shown what has changed since that commit.
	Seen change.Commit

	Approach string
	Report   Report
	Output   string // the agent's final answer
	// Reply is set if the author answered a review in words, and changed no file. Report and Output are then
	// those of the attempt that was reviewed.
	Reply        string
	Conversation Conversation

	// Cost includes the reviews of the attempt. WorkTime counts only its own agent.
	Cost     Account
	WorkTime time.Duration

	Verdicts

	// filesFrom is set on a person's attempt. It is the Seq at which Base became the head of the branch.
	filesFrom  int64
	finished   bool // Its author said that the work is done.
	dropped    bool // It ended before its agent started, so it does not count.
	turnedAway bool // See [TurnedAway].
	reverted   bool // Its work landed and was undone, so the next attempt starts without it.
}

// Author says who made an attempt: an agent or a person. It is empty for a merge that Symphony made.
type Author struct {
	Role, Agent string
	// Person is "Name <email>".
	Person string
	// Worker is the machine that ran the agent, if several machines share the store.
	Worker string
}

// Conversation is an agent's session, which a later attempt may continue.
type Conversation struct{ Agent, Session string }

// Verdicts are what reviewers, judges, people and gates decided about one attempt. The results of the
// built-in checks are in the attempt's [Work].
type Verdicts struct {
	// Reviews holds each role's latest review. It starts with those of the attempt before, so that a
	// reviewer is shown only what has changed.
	Reviews map[string]Review
	// Gates is the latest result of the gates and the acceptance commands.
	Gates *VerifyEnded
	// passed holds the verdicts that judges and people have given in favour of the work.
	passed      map[VerdictKey]bool
	submittedAt int64 // the Seq at which the work went to review
}

// addAttempt appends an attempt that goes on from the task's previous attempt.
func (t *Task) addAttempt(a *Attempt) {
	a.queried = t.queried()
	a.Verdicts = Verdicts{Reviews: map[string]Review{}, passed: map[VerdictKey]bool{}}
	maps.Copy(a.Reviews, t.Latest().Reviews)
	t.Attempts = append(t.Attempts, a)
}

// lastAttempt returns the last attempt that matches. If there is none, it returns an empty attempt, so
// that callers need not check for nil.
func (t *Task) lastAttempt(match func(*Attempt) bool) *Attempt {
	for i := len(t.Attempts) - 1; i >= 0; i-- {
		if match(t.Attempts[i]) {
			return t.Attempts[i]
		}
	}
	return &Attempt{}
}

// Latest returns the attempt that started last, which may still be running. It is empty if none has started.
func (t *Task) Latest() *Attempt {
	if len(t.Attempts) == 0 {
		return &Attempt{}
	}
	return t.Attempts[len(t.Attempts)-1]
}

// LastEnded returns the attempt whose work is the task's current work. It is empty if no attempt has
// ended, or if that work was reverted.
func (t *Task) LastEnded() *Attempt {
	if a := t.lastAttempt(func(a *Attempt) bool { return a.Work != nil }); !a.reverted {
		return a
	}
	return &Attempt{}
}

// AttemptCount returns how many attempts agents and people have started.
func (t *Task) AttemptCount() int {
	return t.lastAttempt(func(a *Attempt) bool { return !a.dropped }).Number
}

// AttemptsMade is [Task.AttemptCount] without the attempts that a provider turned away at once.
func (t *Task) AttemptsMade() int {
	n := t.AttemptCount()
	for _, a := range t.Attempts {
		if a.turnedAway {
			n--
		}
	}
	return n
}

// Work returns the task's current work, or nil.
func (t *Task) Work() *Work { return t.LastEnded().Work }

// Files lists the paths that the task's current work changes.
func (t *Task) Files() []string {
	if work := t.Work(); work != nil {
		return work.Files
	}
	return nil
}

// Output returns the final answer of the last attempt that ended, even if its work was reverted.
func (t *Task) Output() string {
	return t.lastAttempt(func(a *Attempt) bool { return a.Work != nil }).Output
}

// Reply returns what the author last answered to a review, if it answered in words alone.
func (t *Task) Reply() string { return t.LastEnded().Reply }

// Report returns the report of the latest attempt.
func (t *Task) Report() Report { return t.Latest().Report }

// EarlierReport returns the last report from before the latest attempt.
func (t *Task) EarlierReport() Report {
	latest := t.Latest()
	return t.lastAttempt(func(a *Attempt) bool { return a != latest && a.Report.Summary != "" }).Report
}

// Approach returns the approach that the task's agent stated last.
func (t *Task) Approach() string {
	return t.lastAttempt(func(a *Attempt) bool { return a.Approach != "" }).Approach
}

// Worker returns the machine that last ran an attempt, if several machines share the store.
func (t *Task) Worker() string {
	return t.lastAttempt(func(a *Attempt) bool { return a.Author.Worker != "" }).Author.Worker
}

// Spent returns the cost and the working time of all attempts at a task, including a running one. The cost
// includes their reviews.
func (s *State) Spent(t *Task, now time.Time) (cost Account, worked time.Duration) {
	for _, a := range t.Attempts {
		cost = cost.Plus(a.Cost)
		if !a.turnedAway {
			worked += a.WorkTime
		}
	}
	for _, j := range s.jobsWhere(func(j *Job) bool { return j.Task == t.ID }) {
		cost.Cost = cost.Cost.Plus(j.Used)
	}
	if j := s.attemptJob(t); j != nil {
		worked += s.WorkedAt(now) - j.began
	}
	return cost, worked
}

// startedAt returns the Seq up to which the latest attempt has seen the branch.
func (t *Task) startedAt() int64 { return cmp.Or(t.Latest().filesFrom, int64(t.Latest().Job)) }

// attemptJob returns the job of the task's latest attempt, or nil if that job has ended.
func (s *State) attemptJob(t *Task) *Job { return s.Jobs[t.Latest().Job] }
