package run

import (
	"slices"

	"github.com/symphony/symphony/internal/plan"
)

// Question is something that only a person can settle.
type Question struct {
	Kind     QuestionKind `json:"kind"`
	Text     string       `json:"text"`
	Evidence string       `json:"evidence,omitempty"`
	// What an approval would clear, for the kinds that need to say so.
	Verdict VerdictKey `json:"check,omitzero"`
	Agent   string     `json:"agent,omitempty"`
	Call    string     `json:"call,omitempty"`
	Undo    plan.ID    `json:"undo,omitempty"` // empty if it is the revert that failed
}

// QuestionKind says what a question is about, and so which answers fit it.
type QuestionKind string

// The kinds of question.
const (
	ConfirmPlan      QuestionKind = "plan"
	RedBase          QuestionKind = "red-base"
	WorkspaceDiffers QuestionKind = "workspace" // gates fail on the base, but seemingly only in a workspace
	Fault            QuestionKind = "fault"
	AgentDenied      QuestionKind = "agent"
	UndoFailed       QuestionKind = "undo"
	NeedsApproval    QuestionKind = "approval"
	RetriesExhausted QuestionKind = "retries"
	AgentAsks        QuestionKind = "question"
	Clashing         QuestionKind = "clash"
	ToolCall         QuestionKind = "tool"
	Unpublished      QuestionKind = "topic"
)

// aboutBase says that the question is about gates that failed before any task.
func (k QuestionKind) aboutBase() bool { return k == RedBase || k == WorkspaceDiffers }

// Verb is a person's answer.
type Verb string

// The verbs.
const (
	Approve    Verb = "approve"
	Reject     Verb = "reject"
	Retry      Verb = "retry"
	Skip       Verb = "skip"
	CancelTask Verb = "cancel"
)

// Verbs lists the answers that fit the question, the likeliest first. A task
// can be skipped besides.
func (q Question) Verbs() []Verb {
	switch q.Kind {
	case RetriesExhausted:
		if q.Verdict != (VerdictKey{}) {
			return []Verb{Retry, Reject, Approve}
		}
		return []Verb{Retry, Reject} // Nobody can approve a red gate.
	case WorkspaceDiffers:
		return []Verb{Retry, Approve, Reject}
	case Fault, AgentDenied:
		return []Verb{Retry, Approve}
	case Unpublished:
		return []Verb{Approve}
	case UndoFailed:
		return []Verb{Retry, Skip}
	case RedBase, NeedsApproval:
		return []Verb{Approve, Reject, Retry}
	default:
		return []Verb{Approve, Reject}
	}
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
	if t := s.byID[e.Task]; t != nil {
		t.Question, t.HoldsLease = &b.Question, false
		if t.Phase == Ready && b.Kind == NeedsApproval { // Its gates have shown that it lacks one more verdict.
			s.setPhase(t, InReview)
		}
	} else {
		s.Questions = append(s.Questions, b.Question)
	}
}

// ask puts a question about the run, once.
func (d *decider) ask(q Question) {
	if !slices.ContainsFunc(d.Questions, q.same) {
		d.emit("", PersonAsked{q})
	}
}

func (q Question) same(other Question) bool {
	return q.Kind == other.Kind && q.Agent == other.Agent && q.Verdict == other.Verdict
}

// waitsForPerson says that nothing new may start until a person has answered.
func (s *State) waitsForPerson() bool {
	return slices.ContainsFunc(s.Questions, func(q Question) bool { return q.Kind != AgentDenied })
}
