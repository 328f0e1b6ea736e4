package run

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/plan"
)

// makePlan asks the planner, if the run has no plan.
func (d *decider) makePlan() {
	if len(d.Tasks) > 0 {
		return
	}
	subject := Subject{Verdict: planVerdict}
	if unusable := d.Unusable[subject]; unusable.exhausted() {
		d.halt(RunFailed, fmt.Sprintf("the planner gave no usable plan in %d tries: %s", unusable.Tries, unusable.Problem))
		return
	}
	d.askRole(subject, PlannerRole, Work{Change: change.Change{Before: d.Head, After: d.Head}})
}

func (d *decider) readPlan(answer string, hubs []string) error {
	vocabulary := d.Rules.Vocabulary()
	vocabulary.Goal = d.Goal
	p, err := plan.FromAnswer(answer, vocabulary)
	// A hub is a file that many other files use. Only the planner's first plan is refused for letting several
	// tasks write a hub. Such a plan is slower, but leases make it safe.
	if err == nil && d.Unusable[Subject{Verdict: planVerdict}].Answer == "" {
		err = p.ValidateOwners(slices.DeleteFunc(slices.Clone(hubs), d.Rules.Shared.Match))
	}
	if err == nil {
		d.revise(p)
	}
	return err
}

// RevisePlan is a person's edit of a plan that waits for approval. The edited plan still needs approval.
type RevisePlan struct{ Plan plan.Plan }

func (in RevisePlan) decide(d *decider) error {
	if !slices.ContainsFunc(d.Questions, func(q Question) bool { return q.Kind == ConfirmPlan }) {
		return refuse("the plan of run %s waits for no approval: to change its unfinished tasks, stop the run and resume it with the new plan", d.ID)
	}
	err := d.validateRevision(in.Plan)
	if err == nil {
		d.revise(in.Plan)
	}
	return err
}

// validateRevision refuses a plan that could never finish, given the tasks that it cannot change.
func (s *State) validateRevision(p plan.Plan) error {
	planned := map[plan.ID]plan.Task{}
	for _, spec := range p.Tasks {
		planned[spec.ID] = s.keepGroup(spec)
	}
	var graph []plan.Task
	add := func(spec plan.Task, needs []plan.ID) {
		graph = append(graph, plan.Task{ID: spec.ID, Goal: "any", Group: spec.Group, DependsOn: slices.Concat(spec.DependsOn, needs)})
	}
	for _, t := range s.Tasks {
		switch spec, named := planned[t.ID]; {
		case !s.changeable(t), !named && t.AddedBy != "":
			add(t.Task, t.AddedDependencies)
		case named:
			add(spec, t.AddedDependencies)
		default:
			add(plan.Task{ID: t.ID}, nil)
		}
	}
	for _, spec := range p.Tasks {
		if s.byID[spec.ID] == nil {
			add(spec, nil)
		}
	}
	if err := plan.Validate(graph, plan.Vocabulary{Roles: map[string]plan.Role{defaultRole: {}}}); err != nil {
		return refuse("the plan does not fit the tasks that run %s has finished or added: %v", s.ID, err)
	}
	return nil
}

// revise makes p the run's plan. Finished tasks stay as they are.
func (d *decider) revise(p plan.Plan) {
	first := len(d.Tasks) == 0
	accepted := PlanAccepted{Goal: p.Goal, Assessment: p.Assessment, Revised: len(d.Tasks) > 0}
	planned := map[plan.ID]bool{}
	for _, spec := range p.Tasks {
		planned[spec.ID], spec = true, d.keepGroup(spec)
		if t := d.byID[spec.ID]; t != nil && t.Phase == Done && !sameSpec(t.Task, spec) {
			d.emit("", Notice{Text: fmt.Sprintf("task %s is done, so the change to it is not applied: give it a new id to run it", t.ID)})
		}
		if t := d.byID[spec.ID]; t == nil || t.Dropped || d.changeable(t) && !sameSpec(t.Task, spec) {
			accepted.Tasks = append(accepted.Tasks, spec)
		}
	}
	for _, t := range d.Tasks {
		if !planned[t.ID] && t.AddedBy == "" && !t.Dropped && d.changeable(t) {
			accepted.Dropped = append(accepted.Dropped, t.ID)
			d.withdraw(t)
		}
	}
	if len(accepted.Tasks)+len(accepted.Dropped) == 0 {
		return
	}
	for _, spec := range accepted.Tasks {
		if t := d.byID[spec.ID]; t != nil && t.AttemptCount() > 0 && !t.Ended() {
			d.sendBack(t, Setback{Cause: Replanned, Summary: "the task's description has changed"})
			d.emit(t.ID, TaskRestored{})
		}
	}
	d.stopJobs(DiscardResult, func(j *Job) bool { return j.Task == "" && runsAgent(j) })
	d.emit("", accepted)
	if first && d.Confirm {
		d.ask(Question{Kind: ConfirmPlan, Text: "the plan waits for approval"})
	}
}

func (s *State) changeable(t *Task) bool { return t.Phase != Done && !s.isLanding(t) }

// sameSpec compares two tasks as the log would store them, so a nil list equals an empty one.
func sameSpec(a, b plan.Task) bool {
	x, _ := json.Marshal(a)
	y, _ := json.Marshal(b)
	return bytes.Equal(x, y)
}

// PlanAccepted records the tasks of a validated plan that are new or changed.
type PlanAccepted struct {
	Goal       string      `json:"goal,omitempty"`
	Assessment string      `json:"assessment,omitempty"`
	Tasks      []plan.Task `json:"tasks"`
	Dropped    []plan.ID   `json:"dropped,omitempty"`
	// Revised is true if the run had a plan before.
	Revised bool `json:"revised,omitempty"`
}

func (b PlanAccepted) apply(s *State, _ Event) {
	s.Goal, s.Assessment = cmp.Or(s.Goal, b.Goal), cmp.Or(b.Assessment, s.Assessment)
	for _, spec := range b.Tasks {
		t := s.byID[spec.ID]
		if t == nil {
			s.insertTask(newTask(spec))
			continue
		}
		t.Task, t.Dropped, t.Question, t.HoldsLease, t.leaseWaitSince = spec, false, nil, false, 0
		clear(t.LastEnded().passed)
		if t.Phase == Degraded {
			s.setPhase(t, Cancelled) // Opening the run restores a cancelled task.
		}
	}
	for _, id := range b.Dropped {
		t := s.byID[id]
		t.Dropped, t.DependsOn, t.AddedDependencies, t.Group = true, nil, nil, ""
		s.endTask(t, Cancelled, "the plan no longer has it")
	}
	for _, t := range s.Tasks {
		t.BlockedBy = nil // Under the new plan this wait might be a deadlock. The leases still keep the tasks apart.
	}
	s.reopenFinalReview()
	s.rebuildIndex()
}

func (s *State) insertTask(t *Task) {
	s.Tasks = append(s.Tasks, t)
	s.byID[t.ID] = t
}

// TaskAdded records a task that was not in the plan.
type TaskAdded struct {
	Spec plan.Task `json:"spec"`
	// By names who asked for the task, such as another task or a review.
	By string `json:"by"`
	// Blocks is the task that now depends on the new task, if any.
	Blocks plan.ID `json:"blocks,omitempty"`
}

func (b TaskAdded) apply(s *State, _ Event) {
	t := newTask(b.Spec)
	t.AddedBy = b.By
	s.insertTask(t)
	if blocked := s.byID[b.Blocks]; blocked != nil {
		blocked.AddedDependencies = append(blocked.AddedDependencies, t.ID)
	}
	s.rebuildIndex()
}

// addTask adds a task that the rules wrote, under an unused id that starts with stem.
func (d *decider) addTask(stem, by string, spec plan.Task) plan.ID {
	for n := 1; spec.ID == "" || d.byID[spec.ID] != nil; n++ {
		spec.ID = plan.ID(fmt.Sprintf("%s-%d", stem, n))
	}
	spec.Retries, spec.OnFailure = plan.DefaultRetries, plan.Escalate
	d.emit(spec.ID, TaskAdded{Spec: spec, By: by})
	return spec.ID
}

// These limit the tasks that agents add, since added tasks could otherwise add more without end.
const (
	maxAddedByTask = 5
	maxAddedInRun  = 50
)

func (s *State) mayAdd(by *Task) error {
	count := func(match func(*Task) bool) int {
		return len(slices.DeleteFunc(slices.Clone(s.Tasks), func(t *Task) bool { return !match(t) }))
	}
	if count(func(t *Task) bool { return t.AddedBy == string(by.ID) }) >= maxAddedByTask {
		return refuse("a task may add at most %d others: do the work yourself, or ask a person", maxAddedByTask)
	}
	if count(func(t *Task) bool { return t.AddedBy != "" }) >= maxAddedInRun {
		return refuse("a run may gain at most %d tasks beyond its plan: do the work yourself, or ask a person", maxAddedInRun)
	}
	return nil
}
