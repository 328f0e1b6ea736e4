package run

import (
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/plan"
)

// EditPlan is a person's edit of the plan that the run has shown them. It changes the tasks as [RevisePlan] does.
// It also changes the goal, the assessment and the order of the tasks. A plan without a goal keeps the run's goal.
type EditPlan struct {
	Plan plan.Plan
	// Question, if set, is the question that the plan was shown with. The edit is refused unless that is still open.
	Question QuestionID
}

func (in EditPlan) decide(d *decider) error {
	var upToDate bool
	if in.Question != "" {
		_, q, err := d.OpenQuestion(in.Question)
		if err != nil {
			return err
		}
		upToDate = q.Kind == ConfirmPlan
	}
	goal := strings.TrimSpace(in.Plan.Goal)
	newGoal := goal != "" && goal != strings.TrimSpace(d.Goal)
	if a := d.OpenAmendment(); newGoal && a != nil {
		return refuse("the goal cannot be edited while amendment %d is open: wait for its outcome", a.Number)
	}
	revision := d.revisionTo(in.Plan, upToDate)
	revision.Goal = ""
	if err := d.reviseByPerson(in.Plan, revision); err != nil {
		return err
	}
	if newGoal {
		d.editGoal(goal)
	}
	arranged := PlanArranged{Order: d.orderLike(in.Plan), Assessment: in.Plan.Assessment}
	if arranged.Assessment == "" && !upToDate {
		arranged.Assessment = d.Assessment
	}
	if arranged.Assessment != d.Assessment || !slices.Equal(arranged.Order, ids(d.Tasks)) {
		d.emit("", arranged)
	}
	return nil
}

// editGoal replaces the goal, and leaves the tasks as they are.
func (d *decider) editGoal(goal string) {
	removed, added := editedLines(d.Goal, goal)
	d.direct(Direction{Kind: ByGoalEdit, Text: added, About: removed})
	d.stopJobs(DiscardResult, worksForRun)
	d.emit("", GoalEdited{Goal: goal})
	if !d.WaitsForPerson() {
		d.wake()
	}
}

// orderLike returns the ids of the run's tasks, with those that p has in the order of p. The others keep their places.
func (s *State) orderLike(p plan.Plan) []plan.ID {
	named := map[plan.ID]bool{}
	for _, spec := range p.Tasks {
		named[spec.ID] = true
	}
	order, rest := ids(s.Tasks), p.Tasks
	for i, id := range order {
		if named[id] {
			order[i], rest = rest[0].ID, rest[1:]
		}
	}
	return order
}

// PlanArranged records a person's edit of the plan that changes no task's work.
type PlanArranged struct {
	// Order lists every task of the run.
	Order      []plan.ID `json:"order"`
	Assessment string    `json:"assessment,omitempty"`
}

func (b PlanArranged) apply(s *State, _ Event) {
	s.Tasks, s.Assessment = s.tasks(b.Order), b.Assessment
	s.renewPlanQuestion()
	s.rebuildIndex()
}
