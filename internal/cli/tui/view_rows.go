package tui

import (
	"cmp"
	"slices"

	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// row is a task, or the run as a whole, and what it asks of a person.
type row struct {
	report.TaskStatus
	questions []run.Question
	// canProbe is set on the run's row if it has paused agents.
	canProbe bool
}

// urgency orders rows by how soon a person will want to look at them.
type urgency int

const (
	needsPerson urgency = iota
	working
	underWay
	overview
	notStarted
	over
)

func (r row) urgency() urgency {
	switch {
	case len(r.questions) > 0:
		return needsPerson
	case r.ID == theRun:
		return overview
	}
	switch r.State {
	case run.Working:
		return working
	case run.InReview, run.Queued, run.Failed, report.Taken, report.Stopped:
		return underWay
	case run.Pending, report.Waiting, run.Ready:
		return notStarted
	default:
		return over
	}
}

func byUrgency(a, b row) int { return cmp.Compare(a.urgency(), b.urgency()) }

// verbs lists the answers that the row can take now.
func (r row) verbs() (verbs []run.Verb) {
	for _, q := range r.questions {
		verbs = append(verbs, report.OfferedVerbs(q, r.ID)...)
	}
	if r.ID != theRun && r.State == run.Failed || r.canProbe {
		verbs = append(verbs, run.Retry)
	}
	if r.ID != theRun && len(verbs) > 0 {
		verbs = append(verbs, run.Skip)
	}
	return verbs
}

// questionFor returns the lowest question on the screen that a verb answers. It is zero if there is none.
func (r row) questionFor(verb run.Verb) run.Question {
	for _, q := range slices.Backward(r.questions) {
		if slices.Contains(report.OfferedVerbs(q, r.ID), verb) {
			return q
		}
	}
	return run.Question{}
}

// takeable reports whether the row is a task that a person can work on.
func (r row) takeable() bool { return r.ID != theRun && r.State != run.Done && !r.Dropped }

// unfinished reports whether the row is a task that can still get mail or be cancelled.
func (r row) unfinished() bool { return r.ID != theRun && r.urgency() != over && r.State != run.Failed }

// rows returns the run and then its tasks. The tasks are in the plan's order if they all fit on the screen,
// and otherwise the most urgent come first.
func (v *view) rows() []row {
	rows := []row{{questions: v.Questions, canProbe: len(v.Pauses) > 0, TaskStatus: report.TaskStatus{
		State: run.Phase(v.State), Reason: v.Reason, Wait: v.Wait, Seconds: v.Seconds, Account: v.Account,
	}}}
	if v.OnlyTakenTasksWait() {
		rows[0].State = report.Waiting
	}
	for _, t := range v.Tasks {
		r := row{TaskStatus: t}
		r.State = t.ShownState()
		// A failed or cancelled run keeps its questions, for when it is resumed.
		if t.Question != nil && t.Question.Kind != run.Taken {
			r.questions = []run.Question{*t.Question}
		}
		rows = append(rows, r)
	}
	if len(rows) > v.listRoom() {
		slices.SortStableFunc(rows[1:], byUrgency)
	}
	return rows
}

func (v *view) indexIn(rows []row) int {
	return slices.IndexFunc(rows, func(r row) bool { return r.ID == v.selected })
}

func (v *view) current() row {
	rows := v.rows()
	return rows[v.indexIn(rows)]
}
