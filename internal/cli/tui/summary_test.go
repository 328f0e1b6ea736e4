package tui

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

func TestSummaryOfASteeredRun(t *testing.T) {
	const ada = "Ada <ada@example.com>"
	steered := runWith(run.RunDone,
		report.TaskStatus{ID: "a", Role: "qa", State: run.Done, Attempts: 1, Author: ada},
		report.TaskStatus{ID: "b", Role: "qa", State: run.Cancelled, Dropped: true},
		report.TaskStatus{ID: "merge-1", Role: "developer", State: run.Done, Merges: "main"})
	steered.Head = "head"
	steered.Directions = append(slices.Repeat([]run.Direction{{Kind: run.ByMessage, Task: "a", Text: "Old"}}, shownDirections),
		run.Direction{Kind: run.ByWaiver, Task: "a", Text: "It is \x1b[2Jfine", About: "an agent's words"})
	steered.Amendments = []report.Amendment{{Number: 1, Text: "Fly", Outcome: run.AmendmentRefused, Reason: "no plan"}, {Number: 2, Text: "Swim"}}
	returned := runWith(run.RunEscalated,
		report.TaskStatus{ID: "a", State: report.Taken, TakenBy: ada, Folder: "/f", Question: &run.Question{Kind: run.Returned, Text: "test failed"}})

	for name, c := range map[string]struct {
		run  snapshot
		want []string // patterns, of which those with a leading ! must not match
	}{
		"done": {steered, []string{
			`^ a +qa +done +by Ada$`, `^ b +qa +dropped$`, `^ merge-1 +done +merges main$`, `!cancelled|unmetered|an agent's words`,
			`^you +gave 1 earlier direction,`, `^you +waived 1 finding on a: It is fine$`,
			`^amendment Fly\n +amendment 1 is refused, and changes nothing: no plan$`, `amendment 2 is not applied yet`,
			`symphony diff r `, `symphony amend r `, `symphony merge r$`,
		}},
		"taken":    {takenRun, []string{`^Run r: waiting for your work on a$`, `in /folder/a\n  symphony submit r a$`, `!needs you|escalated|skip|go on`}},
		"returned": {returned, []string{`^Run r: escalated$`, `needs you: test failed\n  in /f\n  symphony submit r a$`}},
		"questions": {
			runAsking(run.PlannerAsks, "the planner asks:\n1. Which?\n2. Why?", ""),
			[]string{`^1. Which\?\n2. Why\?\n  symphony approve r --question q1 --note "ANSWERS"$`},
		},
		"a long failure":  {runAsking(run.RedBase, "red", "a.go:1:2: undefined: x\n"+strings.Repeat("more\n", 2*questionLines)), []string{`red\n  failing: a.go:1:2: undefined: x$`}},
		"a long proposal": {runAsking(run.ConfirmAmendment, "it waits", "drop first\n"+strings.Repeat("add more\n", 2*questionLines)), []string{`│ drop first$`}},
	} {
		s := &Screen{held: new(strings.Builder)}
		s.Summary(c.run.Status, report.Gain{})
		s.NextSteps(c.run.Status)
		for _, want := range c.want {
			if pattern, negated := strings.CutPrefix(want, "!"); regexp.MustCompile("(?m)"+pattern).MatchString(s.held.String()) == negated {
				t.Errorf("%s: want %s in:\n%s", name, want, s.held)
			}
		}
	}
}
