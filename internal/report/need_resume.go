package report

import "github.com/symphony/symphony/internal/run"

// These kinds of need have no answer. A person resumes the run instead.
const (
	BudgetSpent run.QuestionKind = "budget"
	Abandoned   run.QuestionKind = "abandoned"
)

// resumeNeed says why a run that is not over goes on only if a person resumes it.
func resumeNeed(s *run.State) (q run.Question, needed bool) {
	switch {
	case s.End.Status == run.RunPaused:
		return run.Question{Kind: BudgetSpent, Text: s.End.Reason}, true
	case s.End.Status == "" && !s.Live && !s.Rules.Hosted:
		return run.Question{Kind: Abandoned, Text: "the process that worked on it has ended"}, true
	}
	return q, false
}
