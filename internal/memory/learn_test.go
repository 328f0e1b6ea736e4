package memory_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/memory"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

func TestFromRun(t *testing.T) {
	var events []run.Event
	// emit logs events that follow from one input.
	emit := func(task plan.ID, bodies ...run.Body) {
		now := time.Unix(int64(len(events)), 0)
		for _, body := range bodies {
			events = append(events, run.Event{Seq: int64(len(events) + 1), Time: now, Task: task, Body: body})
		}
	}
	red := run.SentBack{Setback: run.Setback{Cause: run.RedGate, Summary: "gate test failed", Evidence: "no such table"}}
	mustFix := func(message string) run.Finding {
		return run.Finding{Severity: run.MustFix, File: "a.go", Line: 3, Message: message}
	}
	emit("", run.Created{ID: "r", Goal: "Login"}, run.PlanAccepted{Tasks: []plan.Task{{ID: "a", Goal: "API"}, {ID: "b", Goal: "UI"}, {ID: "c", Goal: "Docs"}}})
	emit("", run.PersonAnswered{Verb: run.Reject, Note: "Fewer tasks"})
	emit("a", run.AttemptStarted{Attempt: 1}, run.DecisionRecorded{Text: "Use bcrypt"}, red, run.SentBack{Setback: run.Setback{Cause: run.Conflict, Summary: "a conflict"}})
	emit("a", run.Reviewed{Role: "reviewer", Findings: []run.Finding{mustFix("Injection"), mustFix("Overruled"), {Severity: run.Minor, Message: "Naming"}}})
	emit("a", run.Reviewed{Role: "reviewer", Findings: []run.Finding{mustFix("Overruled")}})
	emit("a", run.PersonAnswered{Verb: run.Approve})
	emit("a", run.ReportGiven{Report: run.Report{Summary: "Added login", Why: "Asked for", Risks: []string{"No limit"}}}, run.TaskEnded{Phase: run.Done})
	emit("b", run.PersonAnswered{Verb: run.Retry, Note: "Start the database"}, run.MailSent{From: run.Person, Text: "Try again: Start the database"})
	emit("b", run.MailSent{From: run.Person, Text: "Make it blue"}, run.MailSent{From: "a", Text: "From an agent"})
	emit("b", run.PersonAnswered{Verb: run.Approve, Note: "Red", Question: run.Question{Kind: run.AgentAsks}}, run.MailSent{From: run.Person, Text: "You asked: Which? Red"})
	emit("c", run.AttemptStarted{Attempt: 1}, run.DecisionRecorded{Text: "Never landed"}, red, run.ReportGiven{Report: run.Report{Summary: "Tried"}}, run.TaskEnded{Phase: run.Failed})

	entries, err := memory.FromRun(func(yield func(run.Event, error) bool) {
		for _, e := range events {
			if !yield(e, nil) {
				return
			}
		}
	})
	must(t, err)
	var got []string
	for _, e := range entries {
		got = append(got, fmt.Sprintf("%s (%s) %s: %s", e.Kind, e.Source(), e.Title, e.Text))
	}
	if want := []string{
		`lesson (run r) Login: A person answered "reject": Fewer tasks`,
		"decision (run r, task a) API: Use bcrypt",
		"lesson (run r, task a) API: It failed before it passed: gate test failed\nno such table",
		"lesson (run r, task a) API: The reviewer found what had to be fixed: a.go: Injection",
		`lesson (run r, task b) UI: A person answered "retry": Start the database`,
		"lesson (run r, task b) UI: A person said: Make it blue",
		"lesson (run r, task b) UI: A person said: You asked: Which? Red",
		"report (run r, task a) API: Added login\nWhy: Asked for\nRisks: No limit",
	}; !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
