package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
)

// Answer is a person's answer. It applies to the question that it names, and is refused once that question has
// changed or is closed. An answer may name only a task instead. If it names nothing, it answers the run's own
// question that its verb fits or, if there is none, every task that has such a question.
type Answer struct {
	Verb     Verb
	Question QuestionID
	Task     plan.ID
	Note     string
	// Written, if set, is when the person wrote an answer that has no Question. The answer is refused if its
	// question has been asked, changed or answered since.
	Written time.Time
	// Plan, if set, is an edit of the plan that the answer approves. It is applied as by [EditPlan].
	Plan *plan.Plan
}

func (a Answer) decide(d *decider) error {
	if err := validateNote(a.Note); err != nil {
		return err
	}
	switch {
	case a.Verb == Reply && strings.TrimSpace(a.Note) == "":
		return refuse("the reply is empty: write the answer to the agent's question")
	case a.Question != "":
		return d.answerNamed(a)
	case a.Plan != nil:
		return refuse("an answer with an edited plan must name the question about the plan")
	case a.Task != "":
		return d.answerByTask(a)
	case a.Verb == Reply:
		return refuse("a reply must name its question or its task")
	}
	return d.answerUnnamed(a)
}

// validateSteerable refuses a task that is beyond a person's reach.
func (s *State) validateSteerable(t *Task) error {
	switch {
	case t.Dropped:
		return refuse("task %s is no longer in the plan", t.ID)
	case t.Phase == Done:
		return refuse("task %s is done already: to change its work, use `symphony amend %s \"TEXT\"`", t.ID, s.ID)
	case s.isLanding(t):
		return refuse("task %s is landing, which nothing can stop", t.ID)
	case s.Compensating:
		return s.refuseWhileCompensating()
	case t.Merge != nil && t.Merge.Base && s.lastBaseMerge() != t:
		return refuse("task %s is out of date, since %s merges a later commit of %s", t.ID, s.lastBaseMerge().ID, t.Merge.Name)
	}
	return nil
}

func (s *State) validateAnswer(t *Task, verb Verb) error {
	if err := s.validateSteerable(t); err != nil {
		return err
	}
	_, roleKnown := s.Rules.Roles[t.Role]
	switch {
	case verb == Skip || verb == CancelTask:
		return nil
	case !roleKnown:
		return refuse("task %s has the role %q, which the settings no longer define: put the role back, and resume the run first", t.ID, t.Role)
	case t.Question == nil && verb == Retry:
		return nil
	case t.Question == nil:
		return refuse("task %s is %s, and waits for no answer", t.ID, t.Phase)
	case t.Takeover != nil && t.Question.Kind != NeedsApproval && !t.Question.fits(verb):
		return refuse("%q does not answer task %s, which a person has taken: submit the work, to land it or to give it back to its agent", verb, t.ID)
	case verb == Retry && t.Question.Kind == NeedsApproval && !t.Question.fits(verb):
		return refuse("retry would only ask again about the same work of task %s: approve it, reject it with a note, or skip it", t.ID)
	case !t.Question.fits(verb):
		return refuse("%q does not answer task %s (%s): use %s or skip", verb, t.ID, t.Question.Text, english.List(t.Question.Verbs()))
	}
	return nil
}

func (d *decider) tryAnswerTask(t *Task, a Answer) error {
	err := d.validateAnswer(t, a.Verb)
	if err == nil {
		d.answerTask(t, a)
	}
	return err
}

func (d *decider) answerTask(t *Task, a Answer) {
	var q Question
	if t.Question != nil {
		q = *t.Question
	}
	d.recordAnswer(t.ID, q, a)
	// The text may quote an agent, so only the note is sent in the person's name.
	tell := func(text string) {
		d.emit(t.ID, MailSent{From: Symphony, Text: text})
		if a.Note != "" {
			d.emit(t.ID, MailSent{From: Person, Text: a.Note})
		}
	}
	switch {
	case a.Verb == Skip:
		d.withdraw(t)
		d.emit(t.ID, TaskEnded{Phase: Degraded, Reason: withNote("a person skipped it", a.Note)})
	case a.Verb == CancelTask:
		d.withdraw(t)
		d.emit(t.ID, TaskEnded{Phase: Cancelled, Reason: withNote("a person cancelled it", a.Note)})
	case a.Verb == Reply:
		tell("You asked: " + q.Text + "\nA person's answer follows.")
	case q.Kind == AgentAsks && a.Verb == Approve:
		tell("You asked: " + q.Text + "\nA person has answered: yes, go on")
	case q.Kind == AgentAsks:
		tell("You asked: " + q.Text + "\nA person has answered: no")
	case q.Kind == ToolCall && a.Verb == Approve:
		tell("Your call is approved, and has not run yet. Make it again, with the same arguments (" + q.Evidence + ")")
	case q.Kind == ToolCall:
		tell("Your call is refused, and did not run (" + q.Evidence + ")")
	case q.Kind == Clashing && a.Verb == Approve:
		tell(q.Text + ". Go on as you were")
	case q.Kind == Clashing:
		d.giveWay(t)
		tell(q.Text + ". Give way to the other task")
	case q.Kind == Unpublished:
		tell("Go on without the topics that you waited for")
	case q.Kind == Returned && a.Verb == Retry:
		d.submit(t)
	case (q.Kind == RetriesExhausted || q.Kind == Returned) && a.Verb == Approve:
		d.emit(t.ID, TaskRestored{})
		d.emit(t.ID, VerdictPassed{Verdict: q.Verdict})
		d.submit(t)
	case a.Verb == Approve:
		d.emit(t.ID, VerdictPassed{Verdict: q.Verdict})
	case a.Verb == Reject:
		d.emit(t.ID, TaskRestored{})
		d.sendBack(t, Setback{Cause: Rejected, Summary: withNote("a person sent it back", a.Note), Evidence: q.Evidence})
	default:
		d.emit(t.ID, TaskRestored{})
		if a.Note != "" && t.Phase != Queued {
			tell("Try again")
		}
	}
}

func withNote(text, note string) string {
	if note == "" {
		return text
	}
	return text + ": " + note
}

func (d *decider) tryAnswerRun(q Question, a Answer) error {
	if !q.fits(a.Verb) {
		return refuse("%q does not answer question %s: use one of %s", a.Verb, q.ID, english.List(q.Verbs()))
	}
	if a.Plan != nil {
		if err := (EditPlan{Plan: *a.Plan, Question: q.ID}).decide(d); err != nil {
			return err
		}
	}
	d.answerRun(q, a)
	return nil
}

func (d *decider) answerRun(q Question, a Answer) {
	if (q.Kind == Fault || q.Kind == HeldLanding) && d.Live {
		for _, j := range d.jobsWhere(stalled) {
			d.decision.Jobs = append(d.decision.Jobs, j.ID)
		}
	}
	if q.Kind == ConfirmAmendment {
		proposal := *d.OpenAmendment().Proposal
		d.recordAnswer("", q, a)
		d.answerProposal(proposal, a)
		return
	}
	d.recordAnswer("", q, a)
	switch {
	case q.Kind.aboutBase() && a.Verb == Approve:
		d.emit("", FailuresAllowed{Gates: d.GateSet.redOnBase})
	case q.Kind == NeedsApproval && a.Verb == Approve:
		d.emit("", VerdictPassed{Verdict: q.Verdict})
	case q.Kind == NeedsApproval && a.Verb == Retry && q.Verdict != redEndApproved:
		d.emit("", FinalRound{Round: 0})
	case q.Kind == NeedsApproval:
		d.emit("", FinalRound{Round: d.FinalReview.Rounds})
		d.addTask("fix", Person, plan.Task{Role: defaultRole, Goal: cmp.Or(a.Note, "Fix what keeps the run from ending"), Background: q.Text + "\n" + q.Evidence})
	case q.Kind == UndoFailed && q.Undo == "" && a.Verb == Skip:
		d.emit("", Notice{Text: "a person skipped the commit that reverts the compensated tasks, so the branch may still have their changes"})
		d.endCompensation()
	case q.Kind == UndoFailed && a.Verb == Skip:
		d.emit("", Notice{Text: fmt.Sprintf("a person skipped the undo command of task %s, which had failed", q.Undo)})
	case q.Kind.aboutBase() && a.Verb == Reject:
		d.halt(RunCancelled, withNote("a person chose not to build on a red base", a.Note))
	}
}

// PersonAnswered records a person's answer to a question.
type PersonAnswered struct {
	Verb     Verb     `json:"verb"`
	Note     string   `json:"note,omitempty"`
	Question Question `json:"question,omitzero"`
}

func (b PersonAnswered) apply(s *State, e Event) {
	s.Answers++
	q := b.Question
	s.noteAnswered(e.Task, q, b.Verb)
	s.waive(e.Task, b)
	if t := s.byID[e.Task]; t != nil {
		t.Question = nil
		s.forgetUnusable(t.ID)
		if q.Kind == ToolCall && b.Verb == Approve {
			t.approvedCalls = append(t.approvedCalls, q.Call)
		} else if q.Kind == Unpublished {
			t.Topics, t.topicsWaived = nil, true
		}
		return
	}
	s.Questions = slices.DeleteFunc(s.Questions, q.same)
	switch {
	case q.Kind.IsObstacle():
		s.applyObstacleAnswer(q.Kind, b.Verb)
	case q.Kind.aboutBase() && b.Verb != Approve:
		s.GateSet.redOnBase, s.GateSet.baseVerified = nil, false
	case q.Kind == Fault, q.Kind == HeldLanding:
		s.unstall()
	case q.Kind == "" && b.Verb == Retry:
		s.probeAtOnce()
	case q.Kind == UndoFailed && q.Undo != "":
		s.byID[q.Undo].undone = b.Verb == Skip
	case q.Kind == ConfirmAmendment:
		if b.Verb == Reject { // The planner has all of its tries again.
			s.Unusable[planSubject] = UnusableAnswers{Answer: s.DescribeRevision(*s.OpenAmendment().Proposal), Problem: withNote("a person rejected this change", b.Note)}
		}
		s.forgetProposal()
	case q.Kind == ConfirmPlan && b.Verb == Reject:
		// No task has started, so the planner can begin again.
		s.Unusable[planSubject] = UnusableAnswers{Answer: string(s.Plan().YAML()), Problem: withNote("a person rejected this plan", b.Note)}
		s.Tasks, s.byID = nil, map[plan.ID]*Task{}
		s.forgetProposal()
		s.rebuildIndex()
	}
}

// MapText returns the input with change applied to the text that a person wrote in it.
func MapText(in Input, change func(string) string) Input {
	switch in := in.(type) {
	case Answer:
		if in.Note = change(in.Note); in.Plan != nil {
			in.Plan = new(in.Plan.MapText(change))
		}
		return in
	case EditPlan:
		in.Plan = in.Plan.MapText(change)
		return in
	case SendMail:
		in.Text = change(in.Text)
		return in
	case Amend:
		in.Text, in.Goal = change(in.Text), change(in.Goal)
		return in
	case Submission:
		in.Note = change(in.Note)
		return in
	case Relayed:
		in.Input = MapText(in.Input, change)
		return in
	}
	return in
}
