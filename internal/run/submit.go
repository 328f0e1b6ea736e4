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
	if setback := cmp.Or(d.staleRead(t), unreadMail(t), reportedInfeasible(t), d.outOfBounds(t), leftBehind(t), failedChecks(t), d.changedNothing(t), failedAcceptance(t)); setback != nil {
		d.sendBack(t, *setback)
		return
	}
	d.widen(t)
	d.emit(t.ID, Submitted{})
	d.announce(t, *t.Work(), "")
}

// outOfBounds is [State.forbiddenChanges]. A person cannot claim paths, and may approve their own change instead.
func (s *State) outOfBounds(t *Task) *Setback {
	setback := s.forbiddenChanges(t)
	if setback == nil || t.Waived(pathsWaived) {
		return nil
	}
	if t.Takeover != nil {
		setback.Summary, setback.Waiver = "it changes files that the task may not change: "+english.List(setback.Paths), pathsWaived
	}
	return setback
}

func failedChecks(t *Task) *Setback {
	failures := Unwaived(t, t.Work().CheckFailures)
	if len(failures) == 0 || t.Waived(checksWaived) {
		return nil
	}
	setback := &Setback{Cause: FailedCheck, Summary: "the change did not pass the built-in checks", Evidence: strings.Join(failures, "\n")}
	if t.Work().Waivable {
		setback.Waiver = checksWaived
	}
	return setback
}

// changedNothing returns a setback if a task that is to write files has changed none, unless its answer gives
// an outcome that the plan expects.
func (s *State) changedNothing(t *Task) *Setback {
	if len(t.Writes) == 0 || len(t.Work().Files)+len(t.Work().ApprovalReasons) > 0 || slices.ContainsFunc(s.ExpectedAnswers(t), t.said) {
		return nil
	}
	return &Setback{Cause: NoChange, Summary: "the task is to write " + english.List(t.Writes) + ", but no file changed"}
}

// ExpectedAnswers returns the texts with which a final answer lets t end without changing a file. They are
// those that the conditions of other tasks look for, such as NOT REPRODUCED, and [AlreadyWaived].
func (s *State) ExpectedAnswers(t *Task) (texts []string) {
	if t.fixesFindings() && len(s.WaivedFindings) > 0 {
		texts = append(texts, AlreadyWaived)
	}
	for _, other := range s.Tasks {
		if c := other.When; c != nil && c.Task == t.ID && c.Says != "" && !other.Ended() && !slices.Contains(texts, c.Says) {
			texts = append(texts, c.Says)
		}
	}
	return texts
}

func (t *Task) said(text string) bool { return strings.Contains(t.Output(), text) }

func failedAcceptance(t *Task) *Setback {
	for _, a := range t.Acceptance {
		if missing := slices.DeleteFunc(slices.Clone(a.Contains), t.said); len(missing) > 0 {
			return &Setback{Cause: Unaccepted, Summary: fmt.Sprintf("the final answer must contain %q", missing)}
		}
		if len(a.AnyOf) > 0 && !slices.ContainsFunc(a.AnyOf, t.said) {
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
	s.reindexDependants(t)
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
