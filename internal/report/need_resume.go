package report

import "github.com/symphony/symphony/internal/run"

// These kinds of need have no answer. A person resumes the run instead.
const (
	BudgetSpent run.QuestionKind = "budget"
	Abandoned   run.QuestionKind = "abandoned"
	Unattended  run.QuestionKind = "stopped" // A person has given the run work, and no process has taken it up.
)

// resumeNeed says why a run that is not over goes on only if a person resumes it. A run needs no such
// reminder if a server will resume it, if it only plans, or if a question already says what holds it up.
func resumeNeed(s *run.State) (q run.Question, needed bool) {
	due := s.NeedsResume(s.Now)
	switch {
	case s.End.Status == run.RunPaused:
		return run.Question{Kind: BudgetSpent, Text: s.End.Reason}, true
	case s.Live, s.Asks(run.CannotResume), due && s.Rules.Hosted:
		return q, false
	case s.End.Status == "":
		return run.Question{Kind: Abandoned, Text: "the process that worked on it has ended"}, true
	case due && (!s.WaitsForPerson() || s.OpenAmendment() != nil):
		return run.Question{Kind: Unattended, Text: "it has work to do, but no process works on it"}, true
	case s.End.Status == run.RunEscalated && !s.AwaitsAnswer():
		return run.Question{Kind: Unattended, Text: "it waits for no answer any more, but no process works on it"}, true
	}
	return q, false
}

// stopReason says why a run has stopped, or why it does not go on although it has been answered.
func stopReason(s *run.State) string {
	if q, _ := resumeNeed(s); q.Kind == Unattended {
		return q.Text
	}
	return s.End.Reason
}
