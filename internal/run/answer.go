package run

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
)

// Answer is a person's answer to a task's question. If it names no task, it answers the questions about the
// whole run. If its verb fits none of those, it answers every task that has a question which the verb fits.
// Retry then also restores the tasks that failed, and makes paused agents try their providers at once.
type Answer struct {
	Verb Verb
	Task plan.ID
	Note string
	// Kind, if set, limits an answer that names no task to the run's questions of that kind.
	Kind QuestionKind
}

func (a Answer) decide(d *decider) error {
	if err := validateNote(a.Note); err != nil {
		return err
	}
	// A failed undo is a question about the whole run, but people will answer it by naming its task.
	if a.Task != "" && !slices.ContainsFunc(d.Questions, func(q Question) bool { return q.Undo == a.Task }) {
		t, err := d.Lookup(a.Task)
		if err == nil {
			err = d.validateAnswer(t, a.Verb)
		}
		if err == nil {
			d.answerTask(t, a)
		}
		return err
	}
	questions := slices.DeleteFunc(slices.Clone(d.Questions), func(q Question) bool {
		return !slices.Contains(q.Verbs(), a.Verb) || a.Kind != "" && q.Kind != a.Kind
	})
	if i := slices.IndexFunc(questions, func(q Question) bool { return q.Kind == ConfirmAmendment }); i >= 0 {
		questions = questions[i : i+1] // The person has not seen the other questions in the light of the amended plan.
	}
	for _, q := range questions {
		d.answerRun(q, a)
	}
	if len(questions) > 0 {
		return nil
	}
	refusal := refuse("nothing in run %s waits for %q: see `symphony status %s`", d.ID, a.Verb, d.ID)
	if a.Kind != "" {
		return refusal
	}
	answered := false
	for _, t := range d.Tasks {
		if t.Question == nil && (a.Verb != Retry || t.Phase != Failed) || t.Question != nil && t.Question.Kind == Taken {
			continue
		}
		if err := d.validateAnswer(t, a.Verb); err != nil {
			refusal = err
			continue
		}
		d.answerTask(t, a)
		answered = true
	}
	switch {
	case a.Verb == Retry && d.Live && len(d.PausedAgents()) > 0:
		d.recordAnswer("", Question{}, a)
	case answered:
	case a.Verb == Reject && d.OpenAmendment() != nil:
		d.endAmendment(AmendmentWithdrawn, withNote("a person withdrew it", a.Note))
	default:
		return refusal
	}
	return nil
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
	case t.Takeover != nil && t.Question.Kind != NeedsApproval && !slices.Contains(t.Question.Verbs(), verb):
		return refuse("%q does not answer task %s, which a person has taken: hand it in with `symphony submit %s %[2]s`, or add --to-agent to give it back", verb, t.ID, s.ID)
	case !slices.Contains(t.Question.Verbs(), verb):
		return refuse("%q does not answer task %s (%s): use %s or skip", verb, t.ID, t.Question.Text, english.List(t.Question.Verbs()))
	}
	return nil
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
		in.Note = change(in.Note)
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
