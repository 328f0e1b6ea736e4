package run

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/plan"
)

// Subject is what a consultation is about: a check of one task, or of the run.
type Subject struct {
	Task  plan.ID
	Check Check
}

// ConsultStarted orders an agent to answer with data: a plan, a verdict or
// findings. Whatever it writes to its workspace is thrown away.
type ConsultStarted struct {
	Hire
	Check Check `json:"check"`
	// Change is what it is to look at. Its workspace is Change.After.
	Change Change `json:"change"`
	Digest string `json:"digest,omitempty"`
	// Since is the change that this reviewer saw last time, if it has seen one.
	Since Change `json:"since,omitzero"`
	// Checkpoint says that the change is only a part of the task's work.
	Checkpoint bool `json:"checkpoint,omitempty"`
	// Round counts the times that the subject has been asked about, from 1.
	Round int `json:"round"`
}

func (b ConsultStarted) apply(s *State, e Event) {
	s.rounds[Subject{Task: e.Task, Check: b.Check}] = b.Round
	s.begin(e, b.Hire)
}

// consult asks a role about a subject, unless it is being asked already.
func (d *decider) consult(subject Subject, role string, work Work) {
	asking := func(j *Job) bool {
		order, ok := j.Order.(ConsultStarted)
		return ok && subject == Subject{Task: j.Task, Check: order.Check}
	}
	if d.countJobs(asking) > 0 || !d.slotFree() {
		return
	}
	if hire, ok := d.hire(role, d.Rules.Roles[role].Agent, d.Ledger.DearestConsult); ok {
		t := d.byID[subject.Task]
		d.emit(subject.Task, ConsultStarted{
			Hire: hire, Check: subject.Check, Checkpoint: t != nil && t.Phase == Working, Round: d.rounds[subject] + 1,
			Change: work.Change, Digest: work.Digest, Since: d.reviewsOf(subject.Task)[role].Change,
		})
	}
}

// ConsultEnded is the outcome of a consultation.
type ConsultEnded struct {
	Job  JobID `json:"job"`
	Turn Turn  `json:"turn"`
	// Bill is filled in by the rules.
	Bill Bill `json:"bill"`
	// Hubs are the files that most others use, if the planner was asked.
	Hubs []string `json:"-"`
}

func (b ConsultEnded) decide(d *decider) error {
	j, err := d.job(b.Job)
	if err != nil {
		return err
	}
	hubs := b.Hubs
	b.Bill, b.Hubs = bill(j, b.Turn), nil
	d.emit(j.Task, b)
	d.heedProvider(j, b.Turn)
	if j.Stop == Recall {
		return nil
	}
	order := j.Order.(ConsultStarted)
	var problem error
	switch b.Turn.Ending {
	case Finished:
		problem = d.readAnswer(d.byID[j.Task], order, b.Turn.Output, hubs)
	case Errored, TimedOut, Crashed:
		problem = errors.New(cmp.Or(b.Turn.Detail, "the agent "+string(b.Turn.Ending)))
	default: // It is asked again, as if for the first time.
	}
	if problem != nil {
		d.emit(j.Task, Unusable{Check: order.Check, Answer: b.Turn.Output, Problem: problem.Error(), Crash: b.Turn.Ending == Crashed})
	}
	return nil
}

func (b ConsultEnded) apply(s *State, _ Event) { s.settle(s.Jobs[b.Job], b.Turn, b.Bill) }

func (d *decider) readAnswer(t *Task, order ConsultStarted, answer string, hubs []string) error {
	switch order.Check.Kind {
	case Planning:
		return d.readPlan(answer, hubs)
	case Judging:
		return d.readVerdict(t, order.Check, answer)
	default:
		return d.readFindings(t, order, answer)
	}
}

func (d *decider) readVerdict(t *Task, check Check, answer string) error {
	verdict, err := document.Answer[struct {
		Pass   bool   `json:"pass" required:"true"`
		Reason string `json:"reason"`
	}](answer)
	switch {
	case err != nil:
		return err
	case verdict.Pass:
		d.emit(t.ID, Cleared{Check: check})
	default:
		d.sendBack(t, Setback{Cause: Unaccepted, Summary: "the judge found that this does not hold: " + check.About, Evidence: verdict.Reason})
	}
	return nil
}

// Repair is the record of a subject's unusable answers.
type Repair struct {
	Tries           int
	Answer, Problem string

	crashes int
}

// maxTries allows a first answer and two repairs.
const maxTries = 3

func (r Repair) spent() bool { return r.Tries >= maxTries || r.crashes > allowance[Crash] }

func (r Repair) question(check Check) Question {
	return Question{Kind: NeedsApproval, Check: check, Text: fmt.Sprintf("the %s gave no usable answer", check.role()), Evidence: r.Problem}
}

// Unusable records an answer that could not be read. It is never taken as approval.
type Unusable struct {
	Check   Check  `json:"check"`
	Answer  string `json:"answer"`
	Problem string `json:"problem"`
	Crash   bool   `json:"crash,omitempty"`
}

func (b Unusable) apply(s *State, e Event) {
	subject := Subject{Task: e.Task, Check: b.Check}
	repair := s.Repairs[subject]
	if b.Crash {
		repair.crashes++
		repair.Problem = cmp.Or(repair.Problem, b.Problem)
	} else {
		repair.Tries, repair.Answer, repair.Problem = repair.Tries+1, b.Answer, b.Problem
	}
	s.Repairs[subject] = repair
}

// forgetRepairs gives a task's subjects, or the run's, their tries back.
func (s *State) forgetRepairs(task plan.ID) {
	maps.DeleteFunc(s.Repairs, func(subject Subject, _ Repair) bool { return subject.Task == task })
}
