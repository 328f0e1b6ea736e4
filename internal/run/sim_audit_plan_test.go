package run_test

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// planRecord is what the audit knows of how the plan came to be.
type planRecord struct {
	goal       string
	amendments []*amendmentRecord
	// asItWas describes a run that was over when it was amended, for as long as nothing else has touched it.
	asItWas string
	// stoppedAs is how such a run had stopped, until a person asks for something that needs it to go on.
	stoppedAs run.Ended

	lastAnswer  plannerAnswer // the planner's
	lastWritten string        // the person's plan, as the rules last took it
	byPlanner   bool
	stuckTasks  int
	planAsked   bool
}

type amendmentRecord struct {
	run.Amend
	approved bool
	outcome  run.AmendmentOutcome
}

func (w *world) openAmendment() *amendmentRecord {
	if i := slices.IndexFunc(w.amendments, func(a *amendmentRecord) bool { return a.outcome == "" }); i >= 0 {
		return w.amendments[i]
	}
	return nil
}

func describeRun(s *run.State) string {
	text := fmt.Sprintln(s.End, s.Goal, s.Head, len(s.Directions))
	for _, t := range s.Tasks {
		text += fmt.Sprintln(toJSON(t.Task), t.Phase, len(t.Attempts))
	}
	return text
}

// noteAmend is called before the amendment's events are replayed.
func (w *world) noteAmend(amend run.Amend) {
	before := w.replayed
	w.reach("a live run is amended", before.Live)
	w.reach("a run that is "+string(before.End.Status)+" is amended", before.End.Status.Over())
	w.reach("an amendment waits for another", w.openAmendment() != nil)
	if before.End.Status.Over() && len(w.jobs) == 0 && len(w.tasks) > 0 && w.openAmendment() == nil {
		w.asItWas = describeRun(before)
	}
	if w.openAmendment() == nil {
		w.stoppedAs = before.End
	}
	w.amendments = append(w.amendments, &amendmentRecord{Amend: amend})
}

// touchesRun reports whether an input may change a run that is only open for an amendment.
func (w *world) touchesRun(in run.Input, events []run.Event) bool {
	switch in := in.(type) {
	case run.Opened:
		return in.PlanOnly || !reflect.DeepEqual(in.Rules, w.replayed.Rules) ||
			slices.ContainsFunc(events, func(e run.Event) bool { return is[run.PlanAccepted](e.Body) })
	case run.Answer:
		answered, ok := events[0].Body.(run.PersonAnswered)
		return ok && answered.Question.Kind != run.ConfirmAmendment
	case run.SendMail, run.Take, run.Submission, run.RevisePlan, run.EditPlan, run.Probe, run.Sync, run.Cancel, run.Relayed, run.BranchMoved:
		return true
	}
	return false
}

// auditHold holds that only the planner starts while an amendment is open, and that nothing starts to land.
func (w *world) auditHold(e run.Event) {
	asked, _ := e.Body.(run.RoleAsked)
	if a := w.openAmendment(); a != nil && !w.state.Compensating {
		w.require(asked.Amendment == 1+slices.Index(w.amendments, a), "last word: %s comes while an amendment is open", e.Type())
	}
}

func (w *world) auditAmendmentEnd(ended run.AmendmentEnded) {
	a := w.openAmendment()
	w.reach("amendment "+string(ended.Outcome), true)
	w.require(a != nil && a == w.amendments[ended.Number-1], "amendment: number %d ends out of turn", ended.Number)
	if a.outcome = ended.Outcome; a.outcome != run.AmendmentApplied {
		w.require(ended.Reason != "", "amendment: number %d is %s, and nobody is told why", ended.Number, a.outcome)
		return
	}
	w.require(!a.Confirm || a.approved || len(w.tasks) == 0, "amendment: number %d is applied without approval", ended.Number)
	w.reach("amended while a task works ahead", w.worksAhead())
	w.reach("an amendment leaves an agent working", count[run.AttemptStarted](w) > 0)
	if w.asItWas = ""; a.Goal != "" {
		w.goal = a.Goal
	}
	w.stoppedAs = run.Ended{}
	clear(w.finalVerdicts)
}

// auditRevisions looks at the changes to the plan in one decision, before the records follow them.
func (w *world) auditRevisions(in run.Input, events []run.Event) {
	_, amends := in.(run.Amend)
	var stopped []plan.ID
	applied := false
	for _, e := range events {
		switch body := e.Body.(type) {
		case run.JobStopping:
			if body.Why == run.DiscardResult && e.Task != "" {
				stopped = append(stopped, e.Task)
			}
		case run.AmendmentEnded:
			amends, applied = false, applied || body.Outcome == run.AmendmentApplied
			w.require(len(stopped) == 0, "amendment: the jobs of %v are stopped before it has ended", stopped)
		case run.PlanAccepted:
			w.require(!body.ByPlanner || !body.Revised || applied || body.Reshapes != "", "amendment: the plan changes, and no amendment is applied")
			w.auditRevision(in, body, stopped)
			return
		}
	}
	w.require(!amends || len(stopped) == 0, "amendment: the request stops the jobs of %v", stopped)
}

func (w *world) auditRevision(in run.Input, r run.PlanAccepted, stopped []plan.ID) {
	changed := slices.Clone(r.Dropped)
	for _, spec := range r.Tasks {
		if t := w.knownTask(spec.ID); t != nil {
			changed = append(changed, t.ID)
			w.reach("a dropped task comes back", t.dropped)
			w.reach("a taken task changes", t.taken)
			if spec.Estimate = t.Estimate; r.ByPlanner {
				w.require(t.dropped || toJSON(spec) != toJSON(t.Task), "amendment: %s starts over, although it has not changed", t.ID)
			}
		}
	}
	for _, id := range stopped {
		inGroup := func(other plan.ID) bool {
			return other == id || w.task(id).Group != "" && w.task(other).Group == w.task(id).Group
		}
		w.require(slices.ContainsFunc(changed, inGroup), "amendment: the job of %s is stopped, although its task has not changed", id)
	}
	for _, id := range changed {
		t := w.task(id)
		w.require(t.ended != run.Done, "amendment: %s changes, although it is done", id)
		w.require(r.ByPlanner || !t.revisedByPlanner || toJSON(writtenPlan(in)) != w.lastWritten, "amendment: an old plan file undoes the change to %s", id)
	}
	if !r.ByPlanner {
		w.reach("a written plan changes a live run", !w.unattended && r.Revised)
		return
	}
	for _, id := range r.Dropped {
		t, omitted := w.task(id), slices.Contains(w.lastAnswer.Omit, id)
		w.reach("the planner omits an added task", omitted && t.added)
		w.require(!slices.Contains(w.lastAnswer.named, id) && t.merges == nil && (omitted || !t.added), "amendment: %s is dropped, and the planner did not say so", id)
	}
	if r.Reshapes != "" {
		w.auditReshape(r, changed)
	}
}

func writtenPlan(in run.Input) *plan.Plan {
	if revise, ok := in.(run.RevisePlan); ok {
		return &revise.Plan
	}
	opened, _ := in.(run.Opened)
	return opened.Plan
}

// auditReshape holds that each demand on a replaced task passes to a task that is as sure to meet it.
func (w *world) auditReshape(r run.PlanAccepted, replaced []plan.ID) {
	w.require(w.byPlanner, "reshape: the planner changes a person's plan")
	w.reach("a stuck task is split", len(r.Dropped) > 0)
	w.reach("a reshaped task keeps its acceptance", len(w.task(r.Reshapes).Acceptance) > 0)
	for _, id := range replaced {
		old := w.task(id)
		w.require(!old.taken && old.ended == "", "reshape: the planner overrules a person about %s", id)
		var demands []string
		for _, spec := range r.Tasks {
			w.require(!spec.ChangesTests, "reshape: %s may now delete tests", spec.ID)
			if (spec.When == nil || toJSON(spec.When) == toJSON(old.When)) && (spec.OnFailure != plan.Degrade || old.OnFailure == plan.Degrade) {
				demands = append(demands, demandsOf(spec)...)
			}
		}
		for _, demand := range demandsOf(old.Task) {
			w.require(slices.Contains(demands, demand), "reshape: nothing demands %s any more, as %s did", demand, id)
		}
	}
}

func demandsOf(t plan.Task) []string {
	demands := slices.Clone(t.Constraints)
	for _, a := range t.Acceptance {
		demands = append(demands, toJSON(a))
	}
	return demands
}

func (w *world) auditStuck(t *taskRecord) {
	w.stuckTasks++
	w.require(w.byPlanner && !t.added, "reshape: the planner is asked about %s, which it did not plan", t.ID)
	w.require(!t.reshaped && w.stuckTasks <= 3, "reshape: the planner is asked about %s, after too many others", t.ID)
	t.reshaped = true
}

func (w *world) followRevision(r run.PlanAccepted) {
	w.byPlanner = r.ByPlanner && (w.byPlanner || !r.Revised)
	for _, spec := range r.Tasks {
		isNew := w.knownTask(spec.ID) == nil
		t := w.task(spec.ID)
		t.Task, t.dropped, t.awaitsLease, t.revisedByPlanner = spec, false, 0, r.ByPlanner && r.Revised
		t.reshaped, t.isNews = t.reshaped || isNew && r.Reshapes != "", t.attempts > 0
		if clear(t.approved); t.ended == run.Degraded {
			t.ended = run.Cancelled
		}
	}
	for _, id := range r.Dropped {
		t := w.task(id)
		t.dropped, t.ended, t.needs, t.submission, t.revisedByPlanner = true, run.Cancelled, nil, nil, r.ByPlanner
		w.reach("a changed plan drops a task", true)
	}
}

// auditAmendedRun holds that only an applied amendment changes the goal, or a run that was over.
func (w *world) auditAmendedRun() {
	w.require(w.state.Goal == w.goal, "amendment: the goal is %q, and should be %q", w.state.Goal, w.goal)
	if w.asItWas == "" || w.openAmendment() != nil || !w.state.End.Status.Over() {
		return
	}
	w.require(describeRun(w.state) == w.asItWas, "amendment: it was not applied, and has changed the run from\n%sto\n%s", w.asItWas, describeRun(w.state))
	w.reach("a run that was "+string(w.state.End.Status)+" stays so", true)
	w.asItWas = ""
}
