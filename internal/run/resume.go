package run

import (
	"slices"
	"time"

	"github.com/symphony/symphony/internal/plan"
)

// Provided is an input with a precondition, which is checked in the transaction that would record the input.
// With no Input it only checks, and its refusal undoes the earlier inputs of that transaction.
type Provided struct {
	// Check must not change or keep the state.
	Check func(*State) error
	Input Input
}

func (p Provided) decide(d *decider) error {
	if err := p.Check(d.State); err != nil || p.Input == nil {
		return err
	}
	return p.Input.decide(d)
}

// endsOnResume reports whether resuming the run closes the question. By resuming, a person says that the
// problem behind it is fixed.
func (q Question) endsOnResume() bool {
	return slices.Contains([]QuestionKind{Fault, AgentDenied, HeldLanding, RedBase, WorkspaceDiffers, UndoFailed, CannotResume}, q.Kind)
}

// restoredOnResume reports whether the task has failed or was cancelled, and gets another chance when the run resumes.
func (s *State) restoredOnResume(t *Task) bool {
	return t.Ended() && !t.unblocksDependants() && !s.Compensating && !t.staysCancelled
}

// AwaitsAnswer reports whether the run or one of its tasks has a question that holds up work.
func (s *State) AwaitsAnswer() bool {
	return slices.ContainsFunc(s.Questions, func(q Question) bool { return !q.Kind.IsObstacle() }) ||
		slices.ContainsFunc(s.Tasks, func(t *Task) bool { return t.Question != nil })
}

// Resumable reports whether resuming could make the run go on. It could not if the run is live, is done, or only
// waits for answers. A paused run goes on only if its budget has been raised, which its log does not show.
func (s *State) Resumable(now time.Time) bool {
	switch {
	case s.Live || s.End.Status == RunDone:
		return false
	case s.End.Status != RunEscalated || s.NeedsResume(now) || !s.AwaitsAnswer():
		return true
	}
	return slices.ContainsFunc(s.Questions, Question.endsOnResume) || slices.ContainsFunc(s.Tasks, s.restoredOnResume)
}

// ChangedBy reports whether a person's plan would change the run, if the run were resumed with it.
func (s *State) ChangedBy(p plan.Plan) bool { return !s.writtenRevision(p).empty() }

// AllowsRed reports whether a person has asked the run to go on although gates fail on its base.
func (s *State) AllowsRed() bool { return s.GateSet.allowRed }
