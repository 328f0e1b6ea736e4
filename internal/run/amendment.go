package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/plan"
)

// Amendment is a person's change to the goal of a run. The planner turns it into a revised plan.
//
// While an amendment is open, no turn starts but the planner's, and nothing starts to land. Agents that are
// working go on. So the plan that the planner revises stays true, no task starts only to be dropped, and an
// amendment that is refused has reached no brief. Amendments are handled one at a time, in order.
type Amendment struct {
	Amend
	// Number counts the run's amendments from 1.
	Number int
	// Position is the index that its direction gets in [State.Directions]. What a person says while the amendment
	// is open, such as a note that corrects it, comes after it.
	Position int
	// Seq is that of the event that recorded the amendment.
	Seq int64
	// Proposal is the revision that waits for a person's approval, if any.
	Proposal *PlanAccepted
	// Revision is how the amendment changed the plan, once it is applied.
	Revision PlanAccepted
	// Outcome is empty while the amendment is open. Reason says why it was not applied, or why it changed no task.
	Outcome AmendmentOutcome
	Reason  string
}

// AmendmentOutcome is how an amendment ended.
type AmendmentOutcome string

// The outcomes of an amendment. Only an applied amendment changes the run.
const (
	AmendmentApplied   AmendmentOutcome = "applied"
	AmendmentRefused   AmendmentOutcome = "refused"   // The planner could not turn it into a plan.
	AmendmentWithdrawn AmendmentOutcome = "withdrawn" // A person rejected it.
)

// MaxAmendment is the size in bytes of the longest Text of an [Amend].
const MaxAmendment = maxText

// Amend is a person's request to change the goal. It has either Text or Goal.
type Amend struct {
	// Text adds to the goal, or overrules a part of it.
	Text string `json:"text,omitempty"`
	// Goal replaces the whole goal, as the edit of a ticket does.
	Goal string `json:"goal,omitempty"`
	// Confirm makes the revised plan wait for a person's approval.
	Confirm bool `json:"confirm,omitempty"`
	// From has the same meaning as in [Direction].
	From string `json:"from,omitempty"`
	// About quotes the line of a change that Text comments on. See [Direction.About].
	About string `json:"about,omitempty"`
}

func (b Amend) decide(d *decider) error {
	switch {
	case b.Goal != "" && b.Goal == d.RequestedGoal():
		return nil
	case d.Compensating:
		return d.refuseWhileCompensating()
	case d.Halt != nil:
		return d.refuseWhileStopping()
	}
	if err := b.validate(); err != nil {
		return err
	}
	b.From = cmp.Or(b.From, d.from)
	d.emit("", b)
	d.wake()
	return nil
}

func (b Amend) validate() error {
	switch {
	case b.Goal == "":
		return validateText(b.Text)
	case b.Text != "":
		return refuse("an amendment has either a text or a whole new goal, not both")
	case strings.TrimSpace(b.Goal) == "":
		return refuse("the goal is empty")
	case len(b.Goal) > plan.MaxGoal:
		return Refusal(plan.ErrLargeGoal.Error())
	}
	return nil
}

func (b Amend) apply(s *State, e Event) {
	if s.OpenAmendment() == nil {
		s.stoppedBeforeAmendment = s.End
		delete(s.Unusable, planSubject)
	}
	s.Amendments = append(s.Amendments, &Amendment{Amend: b, Number: len(s.Amendments) + 1, Seq: e.Seq, Position: len(s.Directions)})
}

// OpenAmendment returns the amendment that is handled next, or nil.
func (s *State) OpenAmendment() *Amendment {
	if i := slices.IndexFunc(s.Amendments, func(a *Amendment) bool { return a.Outcome == "" }); i >= 0 {
		return s.Amendments[i]
	}
	return nil
}

// RequestedGoal returns the goal that the run was started or last amended with, whether or not that amendment has
// been applied. An edit of the plan does not change it, or else an unchanged ticket would undo that edit.
func (s *State) RequestedGoal() string {
	for _, a := range slices.Backward(s.Amendments) {
		if a.Goal != "" {
			return a.Goal
		}
	}
	if len(s.formerGoals) > 0 {
		return s.formerGoals[0]
	}
	return s.Goal
}

// amending reports whether an amendment waits for the planner. The run's other questions do not hold it up,
// since it may be a person's response to them. A fault does, because the planner's job would fail too.
func (s *State) amending() bool {
	a := s.OpenAmendment()
	return a != nil && a.Proposal == nil && !s.Asks(Fault) && !s.Compensating
}

// keptStopped reports whether the run had failed or was cancelled, and is open only for an amendment. It then
// stops again unless the amendment is applied.
func (s *State) keptStopped() bool {
	status := s.stoppedBeforeAmendment.Status
	return status == RunFailed || status == RunCancelled
}

// stayOpen ends [State.keptStopped], because a person has asked for something else that resumes a stopped run.
func (s *State) stayOpen() {
	if s.keptStopped() {
		s.stoppedBeforeAmendment = Ended{}
	}
}

// planAmendment asks the planner about the open amendment, once any landing has ended.
func (d *decider) planAmendment() {
	a, unusable := d.OpenAmendment(), d.Unusable[planSubject]
	switch {
	case a.Goal != "" && a.Goal == d.Goal: // A person has taken back an edit that was not applied.
		d.endAmendment(AmendmentWithdrawn, "the goal is as it was")
	case len(d.Tasks) == 0: // The first plan is still to be made, with the amendment in its brief.
		d.applyAmendment(PlanAccepted{})
	case unusable.exhausted():
		d.endAmendment(AmendmentRefused, fmt.Sprintf("the planner gave no usable plan in %d tries: %s", unusable.Tries, unusable.Problem))
	case d.countJobs(is[LandStarted]) == 0:
		d.askPlanner(Purpose{Amendment: a.Number})
	}
}

// StaysUnlessOmitted reports whether an amended plan drops the task only if it says so. That is true of a task
// that was added during the run, or that a person has taken.
func (t *Task) StaysUnlessOmitted() bool { return t.AddedBy != "" || t.Takeover != nil }

// readAmendedPlan acts on the planner's answer about the open amendment.
func (d *decider) readAmendedPlan(answer string) error {
	revision, err := d.readRevision(answer, (*Task).StaysUnlessOmitted)
	switch a := d.OpenAmendment(); {
	case err != nil:
		return err
	case revision.empty() && a.Goal == "" && d.stoppedBeforeAmendment.Status == RunDone: // An edit may be only a rewording.
		d.endAmendment(AmendmentRefused, withNote("the planner added no task for it", revision.Assessment))
	case a.Confirm:
		d.emit("", AmendmentProposed{Revision: revision})
		d.ask(Question{Kind: ConfirmAmendment, Text: "the amended plan waits for approval", Evidence: d.DescribeRevision(revision)})
	default:
		d.applyAmendment(revision)
	}
	return nil
}

// answerProposal acts on a person's answer to the amended plan. A rejection with a note goes back to the planner.
func (d *decider) answerProposal(revision PlanAccepted, a Answer) {
	switch {
	case a.Verb == Approve && cmp.Or(d.validateRoles(revision), d.validateRevision(revision)) == nil:
		d.applyAmendment(revision)
	case a.Verb == Approve: // The tasks or the roles have changed meanwhile, so the planner is asked again.
	case strings.TrimSpace(a.Note) == "":
		d.endAmendment(AmendmentWithdrawn, "a person rejected the amended plan")
	}
}

func (d *decider) applyAmendment(revision PlanAccepted) {
	a := d.OpenAmendment()
	d.direct(a.Direction(d.Goal))
	if a.Goal != "" {
		d.emit("", GoalEdited{Goal: a.Goal})
	}
	ended := AmendmentEnded{Number: a.Number, Outcome: AmendmentApplied}
	if revision.Revised && revision.empty() {
		ended.Reason = d.DescribeRevision(revision)
	}
	d.emit("", ended)
	d.withdrawQuestion(PlannerAsks) // The planner starts again, and the amendment may be the answer.
	d.stopJobs(DiscardResult, worksForRun)
	revision.Amendment = a.Number
	d.revise(revision)
}

// endAmendment ends the open amendment without applying it, and leaves the run as it was.
func (d *decider) endAmendment(outcome AmendmentOutcome, reason string) {
	before, stopAgain := d.stoppedBeforeAmendment, d.keptStopped()
	d.emit("", AmendmentEnded{Number: d.OpenAmendment().Number, Outcome: outcome, Reason: reason})
	// A run that was done and has an owner ends by the usual rules.
	doneAgain := before.Status == RunDone && !d.Live && len(d.Jobs) == 0 && !d.hasNewWork()
	if d.OpenAmendment() == nil && !d.Compensating && (stopAgain || doneAgain) {
		d.halt(before.Status, before.Reason)
	}
}

// Direction returns what the amendment adds to the record of directions, given the goal that it changes.
func (a *Amendment) Direction(goal string) Direction {
	if a.Goal == "" {
		return Direction{Kind: ByAmendment, From: a.From, Text: a.Text, About: a.About}
	}
	removed, added := editedLines(goal, a.Goal)
	return Direction{Kind: ByGoalEdit, From: a.From, Text: added, About: removed}
}

// AmendmentProposed records the revision for an amendment that waits for a person's approval.
type AmendmentProposed struct {
	Revision PlanAccepted `json:"revision"`
}

func (b AmendmentProposed) apply(s *State, _ Event) { s.OpenAmendment().Proposal = &b.Revision }

// forgetProposal makes the open amendment wait for the planner again.
func (s *State) forgetProposal() {
	if a := s.OpenAmendment(); a != nil {
		a.Proposal = nil
	}
	s.Questions = slices.DeleteFunc(s.Questions, func(q Question) bool { return q.Kind == ConfirmAmendment })
}

// AmendmentEnded records the outcome of the open amendment.
type AmendmentEnded struct {
	Number  int              `json:"number"`
	Outcome AmendmentOutcome `json:"outcome"`
	Reason  string           `json:"reason,omitempty"`
}

func (b AmendmentEnded) apply(s *State, _ Event) {
	s.forgetProposal()
	delete(s.Unusable, planSubject)
	a := s.Amendments[b.Number-1]
	a.Outcome, a.Reason = b.Outcome, b.Reason
	if b.Outcome == AmendmentApplied || s.OpenAmendment() == nil {
		s.stoppedBeforeAmendment = Ended{}
	}
	if b.Outcome == AmendmentApplied {
		s.Confirm = s.Confirm || a.Confirm && len(s.Tasks) == 0
		s.reviewAgainstNewGoal()
	} else {
		s.forgetNotesOn(a)
	}
}
