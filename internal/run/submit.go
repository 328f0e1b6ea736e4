package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/english"
)

// submit examines finished work in every way that needs neither a model nor a command. It then sends the
// task back, or on to review.
func (d *decider) submit(t *Task) {
	if setback := cmp.Or(d.staleRead(t), unreadMail(t), d.forbiddenChanges(t), leftBehind(t), failedChecks(t), failedAcceptance(t)); setback != nil {
		d.sendBack(t, *setback)
		return
	}
	d.widen(t)
	d.emit(t.ID, Submitted{})
	d.announce(t, *t.Work(), "")
	d.reconcileLibraries(t)
}

func failedChecks(t *Task) *Setback {
	switch {
	case len(t.Work().CheckFailures) > 0 && !t.Waived(checksWaived):
		setback := &Setback{Cause: FailedCheck, Summary: "the change did not pass the built-in checks", Evidence: strings.Join(t.Work().CheckFailures, "\n")}
		if t.Work().Waivable {
			setback.Waiver = checksWaived
		}
		return setback
	case len(t.Writes) > 0 && len(t.Work().Files)+len(t.Work().ApprovalReasons) == 0:
		return &Setback{Cause: NoChange, Summary: "the task is to write " + english.List(t.Writes) + ", but no file changed"}
	}
	return nil
}

func failedAcceptance(t *Task) *Setback {
	said := func(text string) bool { return strings.Contains(t.Output(), text) }
	for _, a := range t.Acceptance {
		if missing := slices.DeleteFunc(slices.Clone(a.Contains), said); len(missing) > 0 {
			return &Setback{Cause: Unaccepted, Summary: fmt.Sprintf("the final answer must contain %q", missing)}
		}
		if len(a.AnyOf) > 0 && !slices.ContainsFunc(a.AnyOf, said) {
			return &Setback{Cause: Unaccepted, Summary: fmt.Sprintf("the final answer must contain one of %q", a.AnyOf)}
		}
	}
	return nil
}

// Submitted records that an attempt's work goes on to judges and reviewers.
type Submitted struct{}

func (Submitted) apply(s *State, e Event) {
	t := s.byID[e.Task]
	s.setPhase(t, InReview)
	t.LastEnded().submittedAt, t.Setbacks = e.Seq, nil
}

// leftBehind returns a setback the first time that a task finishes with work outside its change. After that
// the agent has been told, and it may decide to leave that work out.
func leftBehind(t *Task) *Setback {
	if len(t.Work().SideWork) == 0 || t.setbackCounts[LeftBehind] > 0 {
		return nil
	}
	var what, details []string
	for _, l := range t.Work().SideWork {
		what, details = append(what, l.What), append(details, l.String())
	}
	return &Setback{Cause: LeftBehind, Summary: "its change lacks the work that it left in " + english.List(slices.Compact(what)), Evidence: strings.Join(details, "\n")}
}
