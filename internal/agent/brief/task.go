package brief

import (
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// Task describes a task and its current state, for the read_task tool. What people have told the run comes first.
func Task(s *run.State, t *run.Task) string {
	var dependencies []string
	for _, id := range t.Dependencies() {
		dependencies = append(dependencies, string(id))
	}
	parts := append(spec(t), quotation{"It depends on", onePerLine(dependencies)}, quotation{"It reads", onePerLine(t.Reads)})
	phase, reason := report.TaskState(s, t)
	parts = append(parts, quotation{"Why it is " + string(phase), reason})
	text := fmt.Sprintf("Task %s, of the %s role, is %s.\n\n%s", t.ID, t.Role, phase, quoteAll(append(parts, results(t)...)))
	if said := Directions(s, ""); said != "" {
		return said + "\n# The task that you asked about\n\n" + text
	}
	return text
}

// spec returns what a task was asked to do, worded for a reader other than the task's own agent.
func spec(t *run.Task) []quotation {
	return append([]quotation{
		{"Its goal", t.Goal},
		{"Its background", t.Background},
		{"Its constraints", bullets(t.Constraints)},
		{"It is to write", onePerLine(t.Writes)},
		{"It has claimed", claims(t)},
	}, acceptance(t)...)
}

func acceptance(t *run.Task) []quotation {
	var all []quotation
	for _, a := range t.Acceptance {
		all = append(all,
			quotation{"This command must pass on the merged tree", a.Run},
			quotation{"The final answer must contain each of these, exactly as written", strings.Join(a.Contains, "\n")},
			quotation{"The final answer must contain one of these, exactly as written", strings.Join(a.AnyOf, "\n")},
			quotation{"A judge must find that this holds", a.Judge},
			quotation{"A person will check this", a.Manual},
		)
	}
	return all
}

func claims(t *run.Task) string {
	var all []string
	for _, c := range t.Claims {
		all = append(all, onePerLine(c.Paths)+"Why: "+c.Why)
	}
	return strings.Join(all, "\n\n")
}

// results returns what a task's agent has said and changed.
func results(t *run.Task) []quotation {
	of := " of task " + string(t.ID)
	var breaking []string
	if t.Work() != nil {
		breaking = t.Work().Breaking
	}
	return []quotation{
		{"The final answer" + of, t.Output()},
		{"The report" + of, describeReport(t.Report())},
		{"The approach" + of, t.Approach()},
		{"The changed files" + of, onePerLine(t.Files())},
		{"The breaking changes" + of, bullets(breaking)},
	}
}

func describeReport(r run.Report) string {
	text := r.Summary
	for _, part := range []quotation{{"Why", r.Why}, {"Dependencies", bullets(r.Dependencies)}, {"Risks", bullets(r.Risks)}} {
		if part.text != "" {
			text += "\n\n" + part.label + ":\n" + part.text
		}
	}
	return text
}

func bullets(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "- " + strings.Join(items, "\n- ")
}

// gates returns each gate's command. The label says if the gate is an allowed failure.
func gates(s *run.State) []quotation {
	var all []quotation
	for _, g := range s.GateSet.Gates {
		label := "The gate " + inlineCode(g.Name)
		if slices.Contains(s.GateSet.AllowedFailures, g.Name) {
			label += ", which failed before this run began, and blocks nothing until it first passes"
		}
		all = append(all, quotation{label, g.Run})
	}
	return all
}

// hasOwnGoal reports whether the run has a goal that differs from those of its tasks. A run whose plan
// states no goal takes the goal of a task.
func hasOwnGoal(s *run.State) bool {
	return strings.TrimSpace(s.Goal) != "" && !slices.ContainsFunc(s.Tasks, func(t *run.Task) bool { return t.Goal == s.Goal })
}
