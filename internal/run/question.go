package run

import (
	"slices"

	"github.com/symphony/symphony/internal/plan"
)

// Question is something that only a person can decide.
type Question struct {
	// ID is set once the question is open. The event that asks the question does not store it.
	ID       QuestionID   `json:"id,omitempty"`
	Kind     QuestionKind `json:"kind"`
	Text     string       `json:"text"`
	Evidence string       `json:"evidence,omitempty"`
	// These fields say what an answer applies to. Each kind of question sets only those that it needs.
	Verdict VerdictKey `json:"check,omitzero"`
	Agent   string     `json:"agent,omitempty"`
	Call    string     `json:"call,omitempty"`
	Undo    plan.ID    `json:"undo,omitempty"` // the task whose undo command failed; empty if the revert commit failed
}

// QuestionKind says what a question is about, and so which answers fit it.
type QuestionKind string

// The kinds of question.
const (
	ConfirmPlan      QuestionKind = "plan"
	ConfirmAmendment QuestionKind = "amendment"
	PlannerAsks      QuestionKind = "planner" // The note of the approval holds the answers.
	RedBase          QuestionKind = "red-base"
	WorkspaceDiffers QuestionKind = "workspace" // Gates fail on the base, but apparently only in a workspace.
	Fault            QuestionKind = "fault"
	AgentDenied      QuestionKind = "agent"
	HeldLanding      QuestionKind = "landing"
	UndoFailed       QuestionKind = "undo"
	NeedsApproval    QuestionKind = "approval"
	RetriesExhausted QuestionKind = "retries"
	AgentAsks        QuestionKind = "question"
	Clashing         QuestionKind = "clash"
	ToolCall         QuestionKind = "tool"
	Unpublished      QuestionKind = "topic"
	Taken            QuestionKind = "taken"    // A person works on the task. A [Submission] ends the wait.
	Returned         QuestionKind = "returned" // The work that a person submitted has had a setback.
)

// aboutBase reports whether the question is about gates that failed before any task.
func (k QuestionKind) aboutBase() bool { return k == RedBase || k == WorkspaceDiffers }

// Verb is a person's answer.
type Verb string

// The verbs.
const (
	Approve    Verb = "approve"
	Reject     Verb = "reject"
	Retry      Verb = "retry"
	Reply      Verb = "reply" // The note answers an agent's question in words.
	Skip       Verb = "skip"
	CancelTask Verb = "cancel"
)

// Verbs lists the answers that fit the question, the most likely first. A task can also always be skipped.
func (q Question) Verbs() []Verb {
	switch q.Kind {
	case RetriesExhausted:
		if q.Verdict != (VerdictKey{}) {
			return []Verb{Retry, Reject, Approve}
		}
		return []Verb{Retry, Reject} // Nobody can approve a red gate.
	case WorkspaceDiffers:
		return []Verb{Retry, Approve, Reject}
	case Fault, AgentDenied, HeldLanding:
		return []Verb{Retry, Approve}
	case Taken:
		return nil
	case Returned:
		if q.Verdict != (VerdictKey{}) {
			return []Verb{Retry, Approve}
		}
		return []Verb{Retry}
	case Unpublished, PlannerAsks:
		return []Verb{Approve}
	case UndoFailed, FeedbackLimit, DeliveryFailed, AfterMergeFailed:
		return []Verb{Retry, Skip}
	case CannotResume:
		return []Verb{Retry}
	case AgentAsks:
		return []Verb{Approve, Reject, Reply}
	case NeedsApproval:
		if q.returnsOnRetry() {
			return []Verb{Approve, Reject}
		}
		return []Verb{Approve, Reject, Retry}
	case RedBase:
		return []Verb{Approve, Reject, Retry}
	default:
		return []Verb{Approve, Reject}
	}
}

func (q Question) fits(verb Verb) bool { return slices.Contains(q.Verbs(), verb) }

// returnsOnRetry reports whether a retry would only ask for the same approval again, because no agent, reviewer
// or judge would get another turn.
func (q Question) returnsOnRetry() bool {
	if q.AboutFindings() {
		return q.Text == findingsInOwnWork
	}
	return q.Verdict.Kind == FromPerson && q.Verdict != redEndApproved
}

// VerbsFor lists the answers to a question about a task or, with no task, about the run.
func (q Question) VerbsFor(task plan.ID) []Verb {
	if task == "" {
		return q.Verbs()
	}
	return append(q.Verbs(), Skip)
}

// PersonAsked records a question about a task, or about the run.
type PersonAsked struct{ Question }

func (b PersonAsked) apply(s *State, e Event) {
	b.Question = s.recordQuestion(e.Task, b.Question)
	if t := s.byID[e.Task]; t != nil {
		t.Question, t.Stuck, t.HoldsLease = &b.Question, nil, false
		if t.Phase == Ready && b.Kind == NeedsApproval { // The gates have shown that the task needs one more approval.
			s.setPhase(t, InReview)
		}
	} else {
		s.Questions = append(s.Questions, b.Question)
		s.plannerAsked = s.plannerAsked || b.Kind == PlannerAsks
		if b.Kind == AgentDenied { // The agent now waits for the answer, and not for a time.
			s.forgetFailures(b.Agent)
		}
		s.updateObstacle(b.Kind, func(h *ObstacleHistory) { h.Raised++ })
	}
}

// ask asks a person a question about the run, unless the same question is already open.
func (d *decider) ask(q Question) {
	if !slices.ContainsFunc(d.Questions, q.same) {
		d.emit("", PersonAsked{q})
	}
}

func (q Question) same(other Question) bool {
	return q.Kind == other.Kind && q.Agent == other.Agent && q.Verdict == other.Verdict
}

// WaitsForPerson reports whether nothing new may start until a person has answered.
func (s *State) WaitsForPerson() bool {
	return slices.ContainsFunc(s.Questions, func(q Question) bool {
		return q.Kind != AgentDenied && q.Kind != HeldLanding && !q.Kind.IsObstacle()
	})
}

// QuestionWithdrawn records that a task's question or, with no task, the run's question of this kind needs no
// answer any more, because its cause is gone.
type QuestionWithdrawn struct {
	Kind QuestionKind `json:"kind"`
}

func (b QuestionWithdrawn) decide(d *decider) error { //nolint:unparam // It is an Input.
	d.withdrawQuestion(b.Kind)
	return nil
}

func (b QuestionWithdrawn) apply(s *State, e Event) {
	if t := s.byID[e.Task]; t != nil {
		t.Question = nil
		return
	}
	s.Questions = slices.DeleteFunc(s.Questions, func(q Question) bool { return q.Kind == b.Kind })
	s.updateObstacle(b.Kind, func(h *ObstacleHistory) { h.Skipped = false })
}

func (d *decider) withdrawQuestion(kind QuestionKind) {
	if d.Asks(kind) || d.External.Obstacles[kind].Skipped {
		d.emit("", QuestionWithdrawn{Kind: kind})
	}
}

// Asks reports whether a question of this kind about the whole run is open.
func (s *State) Asks(kind QuestionKind) bool {
	return slices.ContainsFunc(s.Questions, func(q Question) bool { return q.Kind == kind })
}

// IsOpen reports whether the question that a [PersonAsked] event has asked still awaits its answer.
func (s *State) IsOpen(task plan.ID, asked Question) bool {
	return slices.ContainsFunc(s.questionsOf(task), func(q Question) bool {
		q.ID = asked.ID
		return q == asked
	})
}
