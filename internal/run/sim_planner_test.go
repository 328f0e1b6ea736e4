package run_test

import (
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// plannerAnswer is a plan as a planner writes it. A task may be only an id.
type plannerAnswer struct {
	Tasks []any     `json:"tasks"`
	Omit  []plan.ID `json:"omit,omitempty"`

	named []plan.ID
}

func (a *plannerAnswer) write(tasks ...plan.Task) {
	for _, t := range tasks {
		a.Tasks, a.named = append(a.Tasks, t), append(a.named, t.ID)
	}
}

func (a *plannerAnswer) name(id plan.ID) {
	a.Tasks, a.named = append(a.Tasks, map[string]plan.ID{"id": id}), append(a.named, id)
}

func (w *world) answerAsPlanner(j *job, purpose run.Purpose) string {
	switch {
	case w.risk("a plan with a cycle", 0.25):
		return `{"tasks": [{"id": "a", "goal": "goal", "dependsOn": ["a"]}]}`
	case purpose.Amendment > 0:
		j.turn.plan = w.amendedPlan()
	case purpose.Reshape != "":
		j.turn.plan = w.reshapedPlan(w.state.Task(purpose.Reshape).Task)
	case w.risk("the planner asks", 0.3):
		return toJSON(map[string][]string{"questions": slices.Repeat([]string{"Which one?"}, 1+w.IntN(4))})
	default:
		return toJSON(w.plan)
	}
	return toJSON(j.turn.plan)
}

func (w *world) newGoal() string { return fmt.Sprint("goal ", len(w.log)) }

// amendedPlan keeps, changes, drops and adds tasks. The result need not be valid.
func (w *world) amendedPlan() plannerAnswer {
	answer, changes := plannerAnswer{Tasks: []any{}}, pick(w, []float64{0, 0.15, 0.15, 0.4})
	var kept []plan.Task
	for _, t := range w.state.Tasks {
		spec := t.Task
		switch changed := w.chance(changes); {
		case t.Dropped:
			continue
		case !changed && (!w.state.Revisable(t) || t.AddedBy != "" || t.Takeover != nil) && w.chance(0.5):
		case !changed && w.chance(0.5):
			answer.name(t.ID)
		case !changed:
			spec.Estimate = 0 // This is no change to the work.
			answer.write(spec)
		case w.chance(0.2):
			continue
		case w.chance(0.25):
			answer.Omit = append(answer.Omit, t.ID)
			continue
		default:
			if w.chance(0.4) {
				spec = w.randomTask(t.ID, kept)
				spec.Group = pick(w, []string{"", t.Group})
			}
			spec.Goal = w.newGoal()
			answer.write(spec)
		}
		kept = append(kept, spec)
	}
	for i := range pick(w, []int{0, 1, 1, 2}) {
		spec := w.randomTask(plan.ID(fmt.Sprint("n", len(w.state.Tasks)+i)), kept)
		if j := slices.IndexFunc(w.state.Tasks, func(t *run.Task) bool { return t.Dropped }); j >= 0 && i == 0 && w.chance(0.5) {
			spec.ID = w.state.Tasks[j].ID
		}
		if len(kept) > 0 && w.chance(0.2) {
			spec.Group = pick(w, kept).Group
		}
		answer.write(spec)
	}
	return answer
}

// reshapedPlan rewords or splits a stuck task. It may also try to ask less, or to change other tasks.
func (w *world) reshapedPlan(stuck plan.Task) plannerAnswer {
	answer, first, last := plannerAnswer{Tasks: []any{}}, stuck, stuck
	first.ID, first.Goal, first.Acceptance, first.Constraints, last.Goal = stuck.ID+"-a", w.newGoal(), nil, nil, w.newGoal()
	if w.chance(0.4) {
		switch w.IntN(5) {
		case 0:
			last.Acceptance, last.Constraints = nil, nil
		case 1:
			last.OnFailure = plan.Degrade
		case 2:
			last.ChangesTests = true
		case 3:
			last.DependsOn, last.When = append(slices.Clone(last.DependsOn), first.ID), &plan.Condition{Task: first.ID, Is: "degraded"}
			answer.write(first, last)
			return answer
		default:
			if other := pick(w, w.state.Tasks).Task; other.ID != stuck.ID {
				other.Goal, other.Acceptance = w.newGoal(), some(w, 0.5, other.Acceptance...)
				answer.write(other)
			}
		}
	}
	switch w.IntN(5) {
	case 0:
		answer.name(stuck.ID)
	case 1, 2:
		answer.write(last)
	default:
		last.ID, last.DependsOn = stuck.ID+"-b", append(slices.Clone(last.DependsOn), first.ID)
		answer.write(first, last)
		for _, t := range w.state.Tasks {
			if spec := t.Task; slices.Contains(t.DependsOn, stuck.ID) && t.AddedBy == "" && !slices.Contains(answer.named, t.ID) {
				spec.DependsOn = append(slices.DeleteFunc(slices.Clone(t.DependsOn), func(id plan.ID) bool { return id == stuck.ID }), last.ID)
				answer.write(spec)
			}
		}
	}
	return answer
}
