package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/plan"
)

// Purpose says why the planner is asked. It is zero for the first plan.
type Purpose struct {
	// Amendment is the number of the [Amendment] to plan.
	Amendment int `json:"amendment,omitempty"`
	// Reshape is the task that cannot be done as planned.
	Reshape plan.ID `json:"reshape,omitempty"`
}

// planSubject is the subject of each of the planner's turns, so only one planner works at a time.
var planSubject = Subject{Verdict: planVerdict}

// needsPlan reports whether the run can use the planner's answer for a purpose. An amendment comes first.
func (s *State) needsPlan(p Purpose) bool {
	switch a := s.OpenAmendment(); {
	case s.Compensating:
		return false
	case a != nil:
		return p.Amendment == a.Number && len(s.Tasks) > 0
	case p.Reshape != "":
		return s.byID[p.Reshape].Stuck != nil && s.plannerMadePlan
	}
	return p.Amendment == 0 && len(s.Tasks) == 0
}

// stopNeedlessPlanner stops a planner whose answer the run cannot use any more. It also applies while the run has
// no owner, since the planner may work on another machine.
func (d *decider) stopNeedlessPlanner() {
	d.stopJobs(DiscardResult, func(j *Job) bool {
		order, ok := j.Order.(RoleAsked)
		return ok && order.Verdict == planVerdict && !d.needsPlan(order.Purpose)
	})
}

// worksForRun matches the planner and the final reviewers.
func worksForRun(j *Job) bool { return j.Task == "" && runsAgent(j) }

// askPlanner starts the planner, unless it is working. A person waits for an amendment, so that turn does not
// wait for one of the run's agents to finish.
func (d *decider) askPlanner(purpose Purpose) {
	if purpose.Amendment > 0 || d.slotFree() {
		d.startRole(planSubject, PlannerRole, Work{Change: change.Change{Before: d.Head, After: d.Head}}, purpose)
	}
}

// makePlan asks the planner, if the run has no plan.
func (d *decider) makePlan() {
	if len(d.Tasks) > 0 {
		return
	}
	if unusable := d.Unusable[planSubject]; unusable.exhausted() {
		d.halt(RunFailed, fmt.Sprintf("the planner gave no usable plan in %d tries: %s", unusable.Tries, unusable.Problem))
		return
	}
	d.askPlanner(Purpose{})
}

func (d *decider) readPlannerAnswer(purpose Purpose, answer string, hubs []string) error {
	switch {
	case purpose.Amendment > 0:
		return d.readAmendedPlan(answer)
	case purpose.Reshape != "":
		return d.readReshapedPlan(d.byID[purpose.Reshape], answer)
	}
	p, err := plan.FromAnswer(answer, d.vocabulary())
	if err != nil {
		return d.readPlannerQuestions(answer, err)
	}
	// A hub is a file that many other files use. Only the planner's first plan is refused for letting several
	// tasks write a hub. Such a plan is slower, but leases make it safe.
	if d.Unusable[planSubject].Answer == "" {
		if err := p.ValidateOwners(slices.DeleteFunc(slices.Clone(hubs), d.Rules.Shared.Match)); err != nil {
			return err
		}
	}
	d.revise(PlanAccepted{Goal: p.Goal, Assessment: p.Assessment, Tasks: p.Tasks, ByPlanner: true})
	return nil
}

func (s *State) vocabulary() plan.Vocabulary {
	vocabulary := s.Rules.Vocabulary()
	vocabulary.Goal = s.Goal
	return vocabulary
}

// MaxPlannerQuestions is how many questions the planner may ask before it plans.
const MaxPlannerQuestions = 3

// PlannerMayAsk reports whether the planner may answer with questions. It may do so once, before the first
// plan, if a person is at hand.
func (s *State) PlannerMayAsk() bool {
	return s.Rules.PersonAtHand && len(s.Tasks) == 0 && !s.plannerAsked
}

// readPlannerQuestions puts the questions of an answer that has no plan to a person. They become one
// [Question], whose text has a numbered line for each. If the answer has no questions either, it returns noPlan.
func (d *decider) readPlannerQuestions(answer string, noPlan error) error {
	asked, _ := document.Answer[struct {
		Questions []string `json:"questions" required:"true"`
	}](answer)
	var lines []string
	for _, question := range asked.Questions {
		if words := strings.Fields(question); len(words) > 0 {
			lines = append(lines, fmt.Sprintf("%d. %s", len(lines)+1, strings.Join(words, " ")))
		}
	}
	text := strings.Join(lines, "\n")
	switch {
	case len(lines) == 0:
		return noPlan
	case !d.PlannerMayAsk():
		return fmt.Errorf("nobody can answer questions now: take the likeliest reading, and answer with a plan (%w)", noPlan)
	case len(lines) > MaxPlannerQuestions || len(text) > maxText:
		return fmt.Errorf("ask at most %d short questions, or answer with a plan", MaxPlannerQuestions)
	}
	d.ask(Question{Kind: PlannerAsks, Text: "the planner asks:\n" + text})
	return nil
}
