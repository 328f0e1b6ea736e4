package run

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/plan"
)

// AttemptStarted starts a job in which an agent works on a task, or which checks a person's submission.
type AttemptStarted struct {
	Reservation
	Attempt int `json:"attempt"`
	// TurnedAway counts the earlier attempts that a provider turned away at once.
	TurnedAway int `json:"turnedAway,omitempty"`
	// The workspace starts as the commit Onto. The changes of other tasks in BuildsOn are applied to it, and
	// then Carry, which is the work of the task's previous attempt.
	Onto     change.Commit   `json:"onto"`
	BuildsOn []change.Change `json:"beneath,omitempty"`
	Carry    *Work           `json:"carry,omitempty"`
	// Ahead is set if the attempt works ahead. It lists the tasks beneath it that it would otherwise have waited for.
	// Holders are those of them whose paths it needs.
	Ahead   []plan.ID `json:"ahead,omitempty"`
	Holders []plan.ID `json:"holders,omitempty"`
	// Merge, if set, is merged into Onto first.
	Merge *MergeOrdered `json:"merge,omitempty"`
	// Submission is set if Person has done the work already. The job then runs no agent.
	Person     string      `json:"person,omitempty"`
	Submission *Submission `json:"submission,omitempty"`
}

// Counted returns the attempt's number as people see it, which leaves out the attempts that were turned away.
func (b AttemptStarted) Counted() int { return b.Attempt - b.TurnedAway }

func (b AttemptStarted) apply(s *State, e Event) {
	t := s.byID[e.Task]
	t.addAttempt(&Attempt{
		Number: b.Attempt, Job: JobID(e.Seq), Author: Author{Role: b.Role, Agent: b.Agent, Person: b.Person},
		Directions: len(s.Directions), Base: b.Onto, BuildsOn: currentAttempts(s.tasksToBuildOn(t, s.tasks(b.Ahead))), Ahead: b.Ahead,
	})
	s.setPhase(t, Working)
	t.HoldsLease, t.leaseWaitSince, t.BlockedBy, t.NotBefore = true, 0, b.Holders, time.Time{}
	if b.Submission != nil { // The work is done, so it needs no lease until it is queued.
		t.HoldsLease, t.Latest().BuildsOn, t.Latest().filesFrom = false, t.Takeover.buildsOn, s.landedAt(b.Onto)
	} else { // Mail is for the agent, which may get the task back.
		t.deliverMail()
	}
	s.startJob(e, b.Reservation)
}

// AttemptEnded is the outcome of an attempt.
type AttemptEnded struct {
	Job  JobID `json:"job"`
	Turn Turn  `json:"turn"`
	Work Work  `json:"work"`
	// Bill is filled in by the rules.
	Bill Bill `json:"bill"`
}

func (b AttemptEnded) decide(d *decider) error {
	j, err := d.job(b.Job)
	if err != nil {
		return err
	}
	t, submission := d.byID[j.Task], j.Order.(AttemptStarted).Submission
	if submission != nil {
		b.Turn = Turn{Ending: Finished, Output: submission.Note, Report: b.Turn.Report, Cost: &Cost{}}
		if submission.ToAgent {
			b.Turn.Ending, b.Turn.Output = Stopped, t.Output()
		}
	}
	b.Bill = bill(j, b.Turn)
	d.endTurn(j, b.Turn, b.Bill, b)
	switch ending := b.Turn.Ending; {
	case j.Stop == DiscardResult: // The rule that stopped the job has already decided what happens to the task.
	case submission != nil && submission.ToAgent:
		d.sendBack(t, Setback{Cause: HandedBack, Summary: "a person has worked on it, and wants you to go on from their files and keep their changes"})
		d.emit(t.ID, TaskRestored{})
	case ending == Finished:
		d.submit(t)
	case ending == Errored:
		d.sendBack(t, Setback{Cause: AgentError, Summary: "the agent failed", Evidence: b.Turn.Detail})
	case ending == TimedOut:
		d.sendBack(t, Setback{Cause: Timeout, Summary: "the agent ran out of time", Evidence: b.Turn.Detail})
	case ending == Crashed:
		d.sendBack(t, Setback{Cause: Crash, Summary: "the attempt was cut short by a crash", Evidence: b.Turn.Detail})
	case ending == Stopped:
		d.sendBack(t, Setback{Cause: Interrupted, Summary: "the attempt was interrupted"})
	default:
		d.sendBack(t, Setback{Cause: ProviderFailed, Summary: providerFailures[ending]})
	}
	return nil
}

var providerFailures = map[Ending]string{
	Away:        "its provider was away",
	RateLimited: "its provider limited the agent",
	Denied:      "its provider refused the agent",
}

func (b AttemptEnded) apply(s *State, e Event) {
	j, t := s.Jobs[b.Job], s.byID[e.Task]
	finished := b.Turn.Ending == Finished && j.Stop != DiscardResult
	s.endAgentJob(j, b.Turn, b.Bill)
	s.stopWorking(t, finished)
	if submission := j.Order.(AttemptStarted).Submission; submission != nil && j.Stop != DiscardResult {
		if t.Takeover.Submission = nil; submission.ToAgent {
			t.Takeover = nil
		}
	}

	a, previous := t.Latest(), t.LastEnded()
	a.Work, a.Output, a.WorkTime = &b.Work, b.Turn.Output, s.Worked-j.began
	a.Conversation = Conversation{Agent: a.Author.Agent, Session: b.Turn.Session}
	if b.Turn.Report.Summary != "" {
		a.Report = b.Turn.Report
	}
	a.turnedAway = TurnedAway(b.Turn.Ending, b.Bill)
	a.Seen = cmp.Or(previous.Seen, b.Work.Before)
	if finished {
		t.keepAccountOfWork()
		a.finished, a.Seen, t.Setbacks = true, b.Work.Before, nil
	}
	if a.sameResultAs(previous) {
		maps.Copy(a.passed, previous.passed)
	} else {
		s.forgetUnusable(t.ID)
	}
}

// keepAccountOfWork runs when an attempt has finished. If the attempt left the patch as it was submitted, the
// earlier report still describes that patch. So an answer to a review replaces neither the report nor the final
// answer, and no other attempt loses the report by giving none.
func (t *Task) keepAccountOfWork() {
	a, submitted := t.Latest(), t.lastAttempt(func(a *Attempt) bool { return a.submittedAt > 0 })
	if len(a.Work.Files) == 0 || submitted.Work == nil || submitted.Work.Digest != a.Work.Digest {
		return
	}
	needsNewAnswer := slices.ContainsFunc(t.Setbacks, func(b Setback) bool { return b.Cause == Unaccepted || b.Cause == Replanned })
	if t.HasOpenFindings() && !needsNewAnswer {
		a.Reply, a.Output = a.Output, submitted.Output
		if submitted.Report.Summary != "" {
			a.Report = submitted.Report
		}
	} else if a.Report.Summary == "" {
		a.Report = submitted.Report
	}
}

// sameResultAs reports whether the verdicts on an earlier attempt also hold for this one. A verdict is
// about the patch, or about the final answer if there is no patch.
func (a *Attempt) sameResultAs(earlier *Attempt) bool {
	if earlier.Work == nil || earlier.Work.Digest != a.Work.Digest {
		return false
	}
	return len(a.Work.Files) > 0 || a.Output == earlier.Output
}

// stopWorking updates a task when the job of its attempt has ended.
func (s *State) stopWorking(t *Task, finished bool) {
	if t.Phase == Working {
		s.setPhase(t, Pending)
	}
	t.acknowledgeMail(finished)
}
