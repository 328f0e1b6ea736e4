package run

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/plan"
)

// A plan can be wrong. So before a person is asked about a task that cannot be done, the planner gets one turn
// to split or reshape it. The rest of the run goes on meanwhile.

// maxReshapes is how many tasks of one run the planner may be asked about.
const maxReshapes = 3

// CannotBeDone begins the line of a final answer in which an agent reports that its task cannot be done as planned.
const CannotBeDone = "CANNOT BE DONE:"

// reportedInfeasible returns a setback if t's agent has reported that the task cannot be done as planned.
func reportedInfeasible(t *Task) *Setback {
	answer := cmp.Or(t.Reply(), t.Output())
	for line := range strings.Lines(answer) {
		if strings.HasPrefix(strings.TrimLeft(line, " *"), CannotBeDone) && t.Takeover == nil {
			return &Setback{Cause: Infeasible, Summary: "its agent reports that it cannot be done as planned", Evidence: answer}
		}
	}
	return nil
}

// escalate asks a person about a task that has failed for good, or first the planner if it made the plan.
func (d *decider) escalate(t *Task, last Setback, q Question) {
	if d.plannerMadePlan && t.AddedBy == "" && last.Cause.usesRetry() && !t.reshaped && d.reshapes < maxReshapes {
		d.emit(t.ID, TaskStuck{q})
	} else {
		d.emit(t.ID, PersonAsked{q})
	}
}

// TaskStuck records that a task waits for the planner. A person is asked the question if the planner cannot help.
type TaskStuck struct{ Question }

func (b TaskStuck) apply(s *State, e Event) {
	t := s.byID[e.Task]
	t.Stuck, t.reshaped, t.HoldsLease = &b.Question, true, false
	s.reshapes++
}

// reshapeStuck asks the planner about a stuck task, or a person if they have edited the plan meanwhile.
func (d *decider) reshapeStuck() {
	i := slices.IndexFunc(d.active, func(t *Task) bool { return t.Stuck != nil })
	if i < 0 {
		return
	}
	if t := d.active[i]; d.plannerMadePlan {
		d.askPlanner(Purpose{Reshape: t.ID})
	} else {
		d.emit(t.ID, PersonAsked{*t.Stuck})
	}
}

// readReshapedPlan applies the planner's answer about a stuck task. The answer can drop no other task.
func (d *decider) readReshapedPlan(stuck *Task, answer string) error {
	revision, err := d.readRevision(answer, func(t *Task) bool { return t != stuck })
	if err != nil {
		return err
	}
	if !revision.describes(stuck.ID) && !slices.Contains(revision.Dropped, stuck.ID) {
		return errors.New(withNote("it left the task as it is", revision.Assessment))
	}
	if err := d.validateReshape(stuck, revision); err != nil {
		return err
	}
	revision.Reshapes = stuck.ID
	d.revise(revision)
	return nil
}

// giveUpReshaping asks a person about a stuck task, since the planner could not help.
func (d *decider) giveUpReshaping(t *Task, problem error) {
	q := *t.Stuck
	q.Evidence = strings.TrimSpace(fmt.Sprintf("%s\nThe planner could not reshape the task: %v", q.Evidence, problem))
	d.emit(t.ID, PersonAsked{q})
}

// validateReshape refuses a revision that asks less of the work than the tasks that it replaces, or that
// touches what the planner did not plan, or what a person has taken, cancelled or dropped.
func (s *State) validateReshape(stuck *Task, r PlanAccepted) error {
	mayChangeTests := false
	for _, t := range s.Tasks {
		switch dropped := slices.Contains(r.Dropped, t.ID); {
		case !r.describes(t.ID) && !dropped:
			continue
		case dropped && t != stuck, t.AddedBy != "", t.Takeover != nil, t.Ended():
			return fmt.Errorf("it may not change or drop task %s", t.ID)
		}
		if err := keepsDemands(t.Task, r.Tasks); err != nil {
			return fmt.Errorf("its plan asks less than task %s did: %w", t.ID, err)
		}
		mayChangeTests = mayChangeTests || t.ChangesTests
	}
	for _, spec := range r.Tasks {
		if spec.ChangesTests && !mayChangeTests {
			return fmt.Errorf("its plan lets task %s delete or skip tests", spec.ID)
		}
		if t := s.byID[spec.ID]; spec.Retries > max(stuck.Retries, plan.DefaultRetries) && (t == nil || spec.Retries > t.Retries) {
			return fmt.Errorf("its plan gives task %s more retries", spec.ID)
		}
	}
	return nil
}

// keepsDemands returns an error unless all that was demanded of a task is demanded of some successor. A
// successor counts only if it is as sure to run, and to succeed, as the task was.
func keepsDemands(old plan.Task, successors []plan.Task) error {
	successors = slices.DeleteFunc(slices.Clone(successors), func(t plan.Task) bool {
		return t.When != nil && !reflect.DeepEqual(t.When, old.When) || t.OnFailure == plan.Degrade && old.OnFailure != plan.Degrade
	})
	if !slices.ContainsFunc(successors, func(t plan.Task) bool { return len(t.Writes) > 0 || len(old.Writes) == 0 }) {
		return errors.New("no task is sure to do its work")
	}
	for _, a := range old.Acceptance {
		same := func(b plan.Acceptance) bool { return reflect.DeepEqual(a, b) }
		if !slices.ContainsFunc(successors, func(t plan.Task) bool { return slices.ContainsFunc(t.Acceptance, same) }) {
			text, _ := json.Marshal(a)
			return fmt.Errorf("it loosens the acceptance %s", text)
		}
	}
	for _, constraint := range old.Constraints {
		if !slices.ContainsFunc(successors, func(t plan.Task) bool { return slices.Contains(t.Constraints, constraint) }) {
			return fmt.Errorf("it leaves out the constraint %q", constraint)
		}
	}
	return nil
}
