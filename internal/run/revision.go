package run

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
)

// RevisePlan is a plan that a person wrote for a run that has started. It has the same effect as the plan of
// [Opened]. A plan that waits for approval still needs it afterwards.
type RevisePlan struct{ Plan plan.Plan }

func (in RevisePlan) decide(d *decider) error {
	return d.reviseByPerson(in.Plan, d.writtenRevision(in.Plan))
}

// reviseByPerson validates and applies the revision that a person's plan asks for.
func (d *decider) reviseByPerson(p plan.Plan, revision PlanAccepted) error {
	if d.Compensating {
		return d.refuseWhileCompensating()
	}
	if err := cmp.Or(d.validateRoles(revision), d.validateRevision(revision), d.refuseOnlyLateChanges(p, revision)); err != nil {
		return err
	}
	d.noteLateChanges(p)
	if d.revise(revision); !revision.empty() && !d.WaitsForPerson() {
		d.wake()
	}
	return nil
}

// writtenRevision returns how a person's plan differs from the run's tasks. It leaves alone what the planner
// has revised since, so that resuming a run with its old plan file undoes no amendment.
func (s *State) writtenRevision(p plan.Plan) PlanAccepted { return s.revisionTo(p, false) }

// revisionTo returns how a person's plan differs from the run's tasks. If upToDate is true, the person has seen
// what the planner has revised, and so may undo it.
func (s *State) revisionTo(p plan.Plan, upToDate bool) PlanAccepted {
	revision := PlanAccepted{Goal: p.Goal, Assessment: p.Assessment, Revised: len(s.Tasks) > 0}
	named := map[plan.ID]bool{}
	for _, spec := range p.Tasks {
		named[spec.ID], spec = true, s.keepGroup(spec)
		if t := s.byID[spec.ID]; t == nil || s.changeable(t) && t.isChangedBy(spec, upToDate) {
			revision.Tasks = append(revision.Tasks, spec)
		}
	}
	for _, t := range s.Tasks {
		if !named[t.ID] && t.AddedBy == "" && (upToDate || !t.fromRevision) && !t.Dropped && s.changeable(t) {
			revision.Dropped = append(revision.Dropped, t.ID)
		}
	}
	return revision
}

// isChangedBy reports whether a task in a person's plan is news to t.
func (t *Task) isChangedBy(spec plan.Task, upToDate bool) bool {
	same := func(other plan.Task) bool {
		if t.amending { // See [State.keepGroup].
			other.Group = spec.Group
		}
		return sameSpec(other, spec)
	}
	return (t.Dropped || !same(t.Task)) && (upToDate || !slices.ContainsFunc(t.superseded, same))
}

// lateChanges describes the changes in a person's plan that come too late, and that the person has not been told of.
func (s *State) lateChanges(p plan.Plan) (texts []string) {
	for _, spec := range p.Tasks {
		text := fmt.Sprintf("task %s is done, so the change to it is not applied: give it a new id to run it", spec.ID)
		if t := s.byID[spec.ID]; t != nil && !s.changeable(t) && t.isChangedBy(s.keepGroup(spec), false) && !slices.Contains(s.Notices, text) {
			texts = append(texts, text)
		}
	}
	return texts
}

func (d *decider) noteLateChanges(p plan.Plan) {
	for _, text := range d.lateChanges(p) {
		d.emit("", Notice{Text: text})
	}
}

// refuseOnlyLateChanges refuses a changed plan of which nothing can be applied.
func (s *State) refuseOnlyLateChanges(p plan.Plan, revision PlanAccepted) error {
	if late := s.lateChanges(p); len(late) > 0 && revision.empty() {
		return refuse("%s, or use `symphony amend %s \"TEXT\"`", strings.Join(late, "; "), s.ID)
	}
	return nil
}

// Revisable reports whether the planner may change or drop a task. It may not if the task is finished, or if
// the task merges or repairs the branch.
func (s *State) Revisable(t *Task) bool {
	return s.changeable(t) && !t.unblocksDependants() && t.Merge == nil && !t.repairsBranch()
}

// readRevision returns how the plan in the planner's answer differs from the run's tasks. A task that the
// answer leaves out is dropped, unless stays is true for it and the answer does not list it under "omit".
func (s *State) readRevision(answer string, stays func(*Task) bool) (PlanAccepted, error) {
	var current plan.Current
	for _, t := range s.Tasks {
		switch {
		case t.Dropped:
			current.Dropped = append(current.Dropped, t.ID)
		case s.Revisable(t):
			current.Open = append(current.Open, t.Task)
		default:
			current.Fixed = append(current.Fixed, t.Task)
		}
	}
	p, err := plan.FromRevision(answer, current, s.vocabulary())
	if err != nil {
		return PlanAccepted{}, err
	}
	revision := PlanAccepted{Assessment: p.Assessment, Revised: true, ByPlanner: true}
	named := map[plan.ID]bool{}
	for _, spec := range p.Tasks {
		named[spec.ID], spec = true, s.keepGroup(spec)
		if t := s.byID[spec.ID]; t == nil || t.Dropped || !s.sameWork(t, spec) {
			revision.Tasks = append(revision.Tasks, spec)
		}
	}
	for _, t := range s.Tasks {
		if s.Revisable(t) && !named[t.ID] && (!stays(t) || slices.Contains(p.Omit, t.ID)) {
			revision.Dropped = append(revision.Dropped, t.ID)
		}
	}
	if revision.empty() && len(p.Rewritten) > 0 {
		return PlanAccepted{}, fmt.Errorf("the plan changes only %s, which cannot change any more: correct finished work by a task with a new id", english.List(p.Rewritten))
	}
	return revision, cmp.Or(s.validateDropped(revision), s.validateRevision(revision))
}

// sameWork reports whether a task that the planner has repeated asks the same of its agent as before.
func (s *State) sameWork(t *Task, repeated plan.Task) bool {
	essence := func(spec plan.Task) plan.Task {
		spec.Estimate, spec.Stage = 0, ""
		spec.DependsOn = slices.DeleteFunc(union(spec.DependsOn, t.AddedDependencies), func(id plan.ID) bool {
			return s.byID[id] != nil && s.byID[id].unblocksDependants()
		})
		return spec
	}
	return sameSpec(essence(t.Task), essence(repeated))
}

// validateDropped refuses a revision by the planner that drops all tasks, or one that a planned task needs.
func (s *State) validateDropped(r PlanAccepted) error {
	remaining := slices.Clone(r.Tasks)
	for _, t := range s.Tasks {
		if !r.describes(t.ID) && !t.Dropped && !slices.Contains(r.Dropped, t.ID) {
			remaining = append(remaining, t.Task)
		}
	}
	if len(remaining) == 0 {
		return errors.New("the plan has no tasks; give it at least one, with an id and a goal")
	}
	for _, spec := range remaining {
		if t := s.byID[spec.ID]; t != nil && (t.AddedBy != "" || !s.Revisable(t) && !t.Dropped) {
			continue
		}
		if gone := intersection(spec.DependsOn, r.Dropped); len(gone) > 0 {
			return fmt.Errorf("task %s depends on %s, which the plan leaves out: keep that, or change the dependency", spec.ID, english.List(gone))
		}
	}
	return nil
}

// validateRoles refuses a revision with a role that the run's settings lack.
func (s *State) validateRoles(r PlanAccepted) error {
	for _, spec := range r.Tasks {
		if _, known := s.Rules.Roles[spec.Role]; !known {
			return refuse("task %s has the role %q, which run %s was not started with: stop the run, and resume it with the new plan", spec.ID, spec.Role, s.ID)
		}
	}
	return nil
}

// validateRevision refuses a revision after which the run could never finish.
func (s *State) validateRevision(r PlanAccepted) error {
	var graph []plan.Task
	add := func(spec plan.Task, needs []plan.ID) {
		graph = append(graph, plan.Task{ID: spec.ID, Goal: "any", Group: spec.Group, DependsOn: slices.Concat(spec.DependsOn, needs)})
	}
	revised := map[plan.ID]plan.Task{}
	for _, spec := range r.Tasks {
		revised[spec.ID] = spec
	}
	for _, t := range s.Tasks {
		spec, changed := revised[t.ID]
		switch dropped := slices.Contains(r.Dropped, t.ID); {
		case (changed || dropped) && !s.changeable(t):
			return refuse("task %s is done, and cannot change any more", t.ID)
		case changed:
			add(spec, t.AddedDependencies)
		case dropped:
			add(plan.Task{ID: t.ID}, nil)
		default:
			add(t.Task, t.AddedDependencies)
		}
	}
	for _, spec := range r.Tasks {
		if s.byID[spec.ID] == nil {
			add(spec, nil)
		}
	}
	if err := plan.Validate(graph, plan.Vocabulary{Roles: map[string]plan.Role{defaultRole: {}}}); err != nil {
		return refuse("the plan does not fit the tasks that run %s has finished or added: %v", s.ID, err)
	}
	return nil
}

// replanned tells a task's agent to read its description again.
var replanned = Setback{Cause: Replanned, Summary: "the task's description has changed"}

// revise applies a valid revision. It stops only the agents whose tasks change.
func (d *decider) revise(r PlanAccepted) {
	if r.empty() {
		return
	}
	for _, id := range r.Dropped {
		d.withdraw(d.byID[id])
	}
	for _, spec := range r.Tasks {
		if t := d.byID[spec.ID]; t != nil && (len(t.Attempts) > 0 || t.Takeover != nil) && !t.Ended() {
			d.sendBack(t, replanned)
			d.emit(t.ID, TaskRestored{})
		}
	}
	d.stopJobs(DiscardResult, worksForRun)
	for _, spec := range r.Tasks {
		if t := d.byID[spec.ID]; r.Revised && (t == nil || t.Dropped) {
			r.Added = append(r.Added, spec.ID)
		}
	}
	d.emit("", r)
	for _, spec := range r.Tasks {
		if d.byID[spec.ID].Ended() && !d.Compensating {
			d.emit(spec.ID, TaskRestored{})
		}
	}
	if !r.Revised && d.Confirm {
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

// DescribeRevision says what a revision that is not applied yet would add, change and drop.
func (s *State) DescribeRevision(r PlanAccepted) string {
	var lines []string
	for _, spec := range r.Tasks {
		verb := "change"
		if t := s.byID[spec.ID]; t == nil || t.Dropped {
			verb = "add"
		}
		lines = append(lines, fmt.Sprintf("%s %s (%s): %s", verb, spec.ID, spec.Role, spec.Goal))
	}
	for _, id := range r.Dropped {
		lines = append(lines, fmt.Sprintf("drop %s: %s", id, s.byID[id].Goal))
	}
	return cmp.Or(strings.Join(lines, "\n"), withNote("no task changes", r.Assessment))
}

// PlanAccepted records the tasks of a validated plan that are new or changed.
type PlanAccepted struct {
	Goal       string      `json:"goal,omitempty"`
	Assessment string      `json:"assessment,omitempty"`
	Tasks      []plan.Task `json:"tasks"`
	Dropped    []plan.ID   `json:"dropped,omitempty"`
	// Revised is true if the run had a plan before.
	Revised bool `json:"revised,omitempty"`
	// Added are those of Tasks that the earlier plan did not have.
	Added []plan.ID `json:"added,omitempty"`
	// ByPlanner is false if a person wrote the plan, or chose its workflow.
	ByPlanner bool `json:"byPlanner,omitempty"`
	// Amendment is the number of the amendment that the revision carries out, if any.
	Amendment int `json:"amendment,omitempty"`
	// Reshapes is the task that could not be done as planned, if that is the reason for the revision.
	Reshapes plan.ID `json:"reshapes,omitempty"`
}

func (b PlanAccepted) empty() bool { return len(b.Tasks)+len(b.Dropped) == 0 }

// describes reports whether the revision has a new description of a task.
func (b PlanAccepted) describes(id plan.ID) bool {
	return slices.ContainsFunc(b.Tasks, func(t plan.Task) bool { return t.ID == id })
}

func (b PlanAccepted) apply(s *State, _ Event) {
	s.Goal, s.Assessment = cmp.Or(s.Goal, b.Goal), cmp.Or(b.Assessment, s.Assessment)
	if b.Amendment > 0 {
		s.Amendments[b.Amendment-1].Revision = b
	}
	s.plannerMadePlan = b.ByPlanner && (s.plannerMadePlan || !b.Revised)
	for _, spec := range b.Tasks {
		t := s.byID[spec.ID]
		if t == nil {
			t = newTask(spec)
			t.reshaped = b.Reshapes != "" // A task that only had to follow the change keeps its own chance.
			t.fromRevision = b.ByPlanner && b.Revised
			s.insertTask(t)
		} else {
			b.supersede(t)
			t.Task, t.Dropped, t.Question, t.HoldsLease, t.leaseWaitSince = spec, false, nil, false, 0
			clear(t.LastEnded().passed) // These verdicts were about another task, even if the patch stays the same.
			clear(t.Latest().Reviews)
			if t.Ended() && len(t.Attempts) > 0 { // Any other task has been sent back for this.
				t.Setbacks = append(t.Setbacks, replanned)
			}
		}
		if t.Phase == Degraded {
			s.setPhase(t, Cancelled) // A cancelled task is restored, by the next event or when the run is opened.
		}
	}
	for _, id := range b.Dropped {
		t := s.byID[id]
		b.supersede(t)
		t.Dropped, t.DependsOn, t.AddedDependencies, t.Group = true, nil, nil, ""
		s.endTask(t, Cancelled, "the plan no longer has it")
	}
	for _, t := range s.Tasks {
		t.BlockedBy = nil // Under the new plan this wait might be a deadlock. The leases still keep the tasks apart.
	}
	s.Questions = slices.DeleteFunc(s.Questions, func(q Question) bool { return q.Kind == PlannerAsks })
	s.renewPlanQuestion()
	s.stayOpen()
	s.forgetProposal()
	s.reopenFinalReview()
	s.rebuildIndex()
}

// supersede notes who replaces a task's description. See [State.writtenRevision].
func (b PlanAccepted) supersede(t *Task) {
	if b.ByPlanner {
		t.fromRevision = t.fromRevision || t.Dropped // The planner adds the task again.
		t.superseded = append(t.superseded, t.Task)
	} else {
		t.superseded, t.fromRevision = nil, false
	}
}

func (s *State) insertTask(t *Task) {
	s.Tasks = append(s.Tasks, t)
	s.byID[t.ID] = t
}
