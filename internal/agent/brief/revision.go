package brief

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// This file has the facts for a planner that revises a plan: for an amendment, or for a task that is stuck.

// maxTaskDetail limits each detail about a task, such as its report, in bytes.
const maxTaskDetail = 600

// AmendmentNumber returns the number that the amendment has among the directions in the brief.
func (f requestFacts) AmendmentNumber() int { return f.Amendment.Position + 1 }

// MoreAmendments reports whether further amendments wait for the planner.
func (f requestFacts) MoreAmendments() bool { return f.Amendment.Number < len(f.Run.Amendments) }

func (f requestFacts) StuckSpec() string { return planJSON(f.Stuck) }

// StuckEvidence says why the stuck task has not succeeded, and what its agent last said.
func (f requestFacts) StuckEvidence() []quotation {
	var all []quotation
	if q := f.Stuck.Stuck; q != nil {
		all = append(all, quotation{"Why it was stopped", q.Text})
	}
	all = append(all, setbacks(f.Stuck)...)
	if !slices.ContainsFunc(all, func(q quotation) bool { return q.text == f.Stuck.Output() }) {
		all = append(all, quotation{"The last answer of its agent", f.Stuck.Output()})
	}
	return append(all, quotation{"The last report of its agent", describeReport(f.Stuck.Report())})
}

// StuckDependants lists the tasks that depend on the stuck task, and that the planner may change.
func (f requestFacts) StuckDependants() string {
	return f.revisableIDs(func(t *run.Task) bool {
		return slices.Contains(t.DependsOn, f.Stuck.ID) && !t.StaysUnlessOmitted() && !t.Ended()
	})
}

// DroppedUnlessNamed lists the tasks that the answer to an amendment drops by leaving them out.
func (f requestFacts) DroppedUnlessNamed() string {
	return f.revisableIDs(func(t *run.Task) bool { return !t.StaysUnlessOmitted() })
}

// KeptUnlessOmitted lists the other tasks that the planner may revise.
func (f requestFacts) KeptUnlessOmitted() string {
	return f.revisableIDs((*run.Task).StaysUnlessOmitted)
}

// revisableIDs is never cut, because the planner would drop the tasks that it was not shown.
func (f requestFacts) revisableIDs(match func(*run.Task) bool) string {
	var ids []string
	for _, t := range f.Run.Tasks {
		if f.Run.Revisable(t) && match(t) {
			ids = append(ids, string(t.ID))
		}
	}
	return strings.Join(ids, ", ")
}

// OpenTasks describes the tasks that the planner may revise, apart from the stuck task. Those that have started
// come first, so that a size limit cuts them last.
func (f requestFacts) OpenTasks() []quotation {
	var started, others []quotation
	for _, t := range f.Run.Tasks {
		switch {
		case t == f.Stuck || !f.Run.Revisable(t):
		case t.AttemptCount() > 0 || t.Takeover != nil:
			started = append(started, progressOf(f.Run, t))
		default:
			others = append(others, progressOf(f.Run, t))
		}
	}
	return append(started, others...)
}

// FixedTasks describes the tasks that the planner cannot change, from the end of the plan backwards.
func (f requestFacts) FixedTasks() []quotation {
	var all []quotation
	for _, t := range slices.Backward(f.Run.Tasks) {
		if !t.Dropped && !f.Run.Revisable(t) {
			all = append(all, progressOf(f.Run, t))
		}
	}
	return all
}

// progressOf returns a task as it was planned, and how far it has come.
func progressOf(s *run.State, t *run.Task) quotation {
	phase, reason := report.TaskState(s, t)
	label := fmt.Sprintf("Task %s is %s", t.ID, phase)
	if t.Takeover != nil {
		label = fmt.Sprintf("Task %s is with a person, who has taken it", t.ID)
	}
	if t.AddedBy != "" {
		label += ", and was added during the run"
	}
	files := quotation{"Changed so far, and not landed", english.List(t.Files())}
	if t.Phase == run.Done {
		files.label = "Landed"
	}
	details := []quotation{files, {"Report", t.Report().Summary}}
	switch {
	case t.Question != nil:
		details = append(details, quotation{"Open question", t.Question.Text})
	case t.Ended():
		details = append(details, quotation{"Reason", reason})
	case len(t.Setbacks) > 0:
		details = append(details, quotation{"Last setback", t.Setbacks[len(t.Setbacks)-1].Summary})
	}
	if t.Report().Summary == "" {
		details = append(details, quotation{"Answer", t.Output()})
	}
	text := planJSON(t)
	for _, d := range details {
		if d.text != "" {
			text += "\n" + d.label + ": " + english.Shorten(strings.Join(strings.Fields(d.text), " "), maxTaskDetail)
		}
	}
	return quotation{label, text}
}

// planJSON returns a task as the planner would write it.
func planJSON(t *run.Task) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(t.Task) // The log holds every task as JSON.
	return strings.TrimSpace(text.String())
}
