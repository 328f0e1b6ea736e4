package run

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/plan"
)

// Subject is what a planner, judge or reviewer is asked for: one verdict on a task or, with no task, on the run.
type Subject struct {
	Task    plan.ID
	Verdict VerdictKey
}

// RoleAsked starts a job that asks the planner for a plan, a judge for a judgement, or a reviewer for
// findings. Whatever the agent writes to its workspace is thrown away.
type RoleAsked struct {
	Reservation
	Verdict VerdictKey `json:"check"`
	// Change is what the agent is to look at. Its workspace is a checkout of Change.After.
	Change change.Change `json:"change"`
	Digest string        `json:"digest,omitempty"`
	// Since is the change that this reviewer saw last time, if it has seen one.
	Since change.Change `json:"since,omitzero"`
	// Checkpoint is true if the change is only the first part of the task's work.
	Checkpoint bool `json:"checkpoint,omitempty"`
	// Covers lists the roles of the final review for which this review of a task stands too.
	Covers []string `json:"covers,omitempty"`
	// Ahead is set if the final review starts before the last landing. It lists the tasks whose unlanded work Change has.
	Ahead []plan.ID `json:"ahead,omitempty"`
	// Round counts the times that the subject has been asked about, from 1.
	Round int `json:"round"`
	Purpose
}

func (b RoleAsked) apply(s *State, e Event) {
	s.rounds[Subject{Task: e.Task, Verdict: b.Verdict}] = b.Round
	s.startJob(e, b.Reservation)
	if len(b.Ahead) > 0 {
		s.beginReviewAhead(b.Ahead)
	}
}

// askRole asks a judge or a reviewer about a subject, if a slot is free.
func (d *decider) askRole(subject Subject, role string, work Work) {
	if d.slotFree() {
		d.startRole(subject, role, work, Purpose{})
	}
}

// startRole starts a role's turn, unless a job is already asking about that subject.
func (d *decider) startRole(subject Subject, role string, work Work, purpose Purpose) {
	asking := func(j *Job) bool {
		order, ok := j.Order.(RoleAsked)
		return ok && subject == Subject{Task: j.Task, Verdict: order.Verdict}
	}
	if d.countJobs(asking) > 0 {
		return
	}
	reservation, ok := d.reserve(subject.Task, role, d.Rules.Roles[role].Agent, d.Ledger.HighestAnswerCost)
	if !ok {
		return
	}
	order := RoleAsked{
		Reservation: reservation, Verdict: subject.Verdict, Round: d.rounds[subject] + 1,
		Change: work.Change, Digest: work.Digest, Since: d.reviewsOf(subject.Task)[role].Change, Purpose: purpose,
	}
	switch t := d.byID[subject.Task]; {
	case subject.Verdict.Kind != FromReviewer:
	case t == nil:
		order.Ahead = ids(d.open)
	case t.Phase == Working:
		order.Checkpoint = true
	default:
		order.Covers = d.coveredRoles()
	}
	d.emit(subject.Task, order)
}

// RoleAnswered is the outcome of a [RoleAsked] job.
type RoleAnswered struct {
	Job  JobID `json:"job"`
	Turn Turn  `json:"turn"`
	// Bill is filled in by the rules.
	Bill Bill `json:"bill"`
	// Hubs are the files that most other files use. They are set only if the planner was asked.
	Hubs []string `json:"-"`
}

func (b RoleAnswered) decide(d *decider) error {
	j, err := d.job(b.Job)
	if err != nil {
		return err
	}
	hubs := b.Hubs
	b.Bill, b.Hubs = bill(j, b.Turn), nil
	d.endTurn(j, b.Turn, b.Bill, b)
	if j.Stop == DiscardResult || d.reviewsOutdatedRun(j) {
		return nil
	}
	order := j.Order.(RoleAsked)
	var problem error
	switch b.Turn.Ending {
	case Finished:
		problem = d.readAnswer(d.byID[j.Task], order, b.Turn.Output, hubs)
	case Errored, TimedOut, Crashed:
		problem = errors.New(cmp.Or(b.Turn.Detail, "the agent "+string(b.Turn.Ending)))
	default: // The agent was stopped, or its provider failed. It will be asked again, and this try does not count.
	}
	switch {
	case problem == nil:
	case order.Reshape != "" && (b.Turn.Ending != Crashed || d.Unusable[planSubject].exhausted()):
		d.giveUpReshaping(d.byID[order.Reshape], problem)
	default:
		d.emit(j.Task, AnswerUnusable{Verdict: order.Verdict, Answer: b.Turn.Output, Problem: problem.Error(), Crash: b.Turn.Ending == Crashed})
	}
	return nil
}

func (b RoleAnswered) apply(s *State, _ Event) { s.endAgentJob(s.Jobs[b.Job], b.Turn, b.Bill) }

func (d *decider) readAnswer(t *Task, order RoleAsked, answer string, hubs []string) error {
	switch order.Verdict.Kind {
	case FromPlanner:
		return d.readPlannerAnswer(order.Purpose, answer, hubs)
	case FromJudge:
		return d.readJudgement(t, order.Verdict, answer)
	default:
		return d.readFindings(t, order, answer)
	}
}

func (d *decider) readJudgement(t *Task, verdict VerdictKey, answer string) error {
	judgement, err := document.Answer[struct {
		Pass   bool   `json:"pass" required:"true"`
		Reason string `json:"reason"`
	}](answer)
	switch {
	case err != nil:
		return err
	case judgement.Pass:
		d.emit(t.ID, VerdictPassed{Verdict: verdict})
	default:
		setback := Setback{Cause: Unaccepted, Summary: "the judge found that this does not hold: " + verdict.About, Evidence: judgement.Reason}
		if t.Takeover != nil { // A person has the last word on their own work.
			setback.Waiver = verdict
		}
		d.sendBack(t, setback)
	}
	return nil
}

// UnusableAnswers counts the answers about one subject that could not be read, and keeps the last one.
type UnusableAnswers struct {
	Tries           int
	Answer, Problem string

	crashes int
}

// maxTries allows a first answer and two corrections.
const maxTries = 3

func (u UnusableAnswers) exhausted() bool {
	return u.Tries >= maxTries || u.crashes > maxSetbacks[Crash]
}

func (u UnusableAnswers) question(verdict VerdictKey) Question {
	return Question{Kind: NeedsApproval, Verdict: verdict, Text: fmt.Sprintf("the %s gave no usable answer", verdict.role()), Evidence: u.Problem}
}

// AnswerUnusable records an answer that could not be read. It is never taken as approval.
type AnswerUnusable struct {
	Verdict VerdictKey `json:"check"`
	Answer  string     `json:"answer"`
	Problem string     `json:"problem"`
	Crash   bool       `json:"crash,omitempty"`
}

func (b AnswerUnusable) apply(s *State, e Event) {
	subject := Subject{Task: e.Task, Verdict: b.Verdict}
	unusable := s.Unusable[subject]
	if b.Crash {
		unusable.crashes++
		unusable.Problem = cmp.Or(unusable.Problem, b.Problem)
	} else {
		unusable.Tries, unusable.Answer, unusable.Problem = unusable.Tries+1, b.Answer, b.Problem
	}
	s.Unusable[subject] = unusable
}

// forgetUnusable resets the counts of unusable answers about a task or, with no task, about the run.
func (s *State) forgetUnusable(task plan.ID) {
	maps.DeleteFunc(s.Unusable, func(subject Subject, _ UnusableAnswers) bool { return subject.Task == task })
}
