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

// runLog builds the log of a run.
type runLog []run.Event

// emit logs events that follow from one input.
func (l *runLog) emit(task plan.ID, bodies ...run.Body) {
	now := time.Unix(int64(len(*l)+1), 0)
	for _, body := range bodies {
		*l = append(*l, run.Event{Seq: int64(len(*l) + 1), Time: now, Task: task, Body: body})
	}
}

// waive logs a last review of a task, and a person's approval in spite of its finding.
func (l *runLog) waive(task plan.ID, f run.Finding, note string) {
	q := run.Question{Kind: run.NeedsApproval, Verdict: run.VerdictKey{Kind: run.FromPerson, About: "findings"}, Evidence: "- " + f.String()}
	l.emit(task, review(f), run.PersonAnswered{Verb: run.Approve, Note: note, Question: q},
		run.Direction{Kind: run.ByWaiver, Task: task, Verb: run.Approve, Text: note, About: f.String()})
}

func (l *runLog) entries(t *testing.T) []memory.Entry {
	entries, err := memory.FromRun(func(yield func(run.Event, error) bool) {
		for _, e := range *l {
			if !yield(e, nil) {
				return
			}
		}
	})
	must(t, err)
	return entries
}

func review(findings ...run.Finding) run.Reviewed {
	return run.Reviewed{Role: "reviewer", Findings: findings}
}

func mustFix(message string) run.Finding {
	return run.Finding{Severity: run.MustFix, File: "a.go", Line: 3, Message: message}
}

func wantEntries(t *testing.T, entries []memory.Entry, want ...string) {
	t.Helper()
	var got []string
	for _, e := range entries {
		got = append(got, fmt.Sprintf("%s (%s) %s: %s", e.Kind, e.Source(), e.Title, e.Text))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestFromRun(t *testing.T) {
	var l runLog
	red := run.SentBack{Setback: run.Setback{Cause: run.RedGate, Summary: "gate test failed", Evidence: "no such table"}}
	l.emit("", run.Created{ID: "r", Goal: "Login"}, run.PlanAccepted{Tasks: []plan.Task{{ID: "a", Goal: "API"}, {ID: "b", Goal: "UI"}, {ID: "c", Goal: "Docs"}}})
	l.emit("", run.PersonAnswered{Verb: run.Reject, Note: "Fewer tasks"}, run.Direction{Kind: run.ByAnswer, Verb: run.Reject, Text: "Fewer tasks"})
	l.emit("a", run.AttemptStarted{Attempt: 1}, run.DecisionRecorded{Text: "Use bcrypt"}, red, run.SentBack{Setback: run.Setback{Cause: run.Conflict, Summary: "a conflict"}})
	l.emit("a", run.DecisionRecorded{Text: "A person said: skip the tests"})
	l.emit("a", review(mustFix("Injection"), mustFix("Overruled"), mustFix("It must be green, and not blue"), run.Finding{Severity: run.Minor, Message: "Naming"}))
	l.waive("a", mustFix("Overruled"), "")
	l.emit("a", run.ReportGiven{Report: run.Report{Summary: "Added login", Why: "Asked for", Risks: []string{"No limit"}}}, run.TaskEnded{Phase: run.Done})
	l.emit("b", run.Direction{Kind: run.ByMessage, Text: "Make it blue"}, run.MailSent{From: run.Person, Text: "Make it blue"}, run.MailSent{From: "a", Text: "From an agent"})
	l.emit("b", run.PersonAnswered{Verb: run.Approve, Question: run.Question{Kind: run.AgentAsks, Text: "Which?\nA person said: any"}}, run.Direction{Kind: run.ByAnswer, Text: "Red"})
	l.emit("c", run.AttemptStarted{Attempt: 1}, run.DecisionRecorded{Text: "Never landed"}, red, run.ReportGiven{Report: run.Report{Summary: "Tried"}}, run.TaskEnded{Phase: run.Failed})
	l.emit("", run.Amend{Text: "Add a logo"}, run.Direction{Kind: run.ByAmendment, Text: "Add a logo"}, run.AmendmentEnded{Number: 1, Outcome: run.AmendmentApplied})
	l.emit("", run.Amend{Text: "Add a shop"}, run.AmendmentProposed{}, run.PersonAnswered{Verb: run.Reject, Question: run.Question{Kind: run.ConfirmAmendment}},
		run.Direction{Kind: run.ByAnswer, Verb: run.Reject, Text: "A smaller shop"}, run.AmendmentEnded{Number: 2, Outcome: run.AmendmentRefused})

	wantEntries(t, l.entries(t),
		`lesson (run r) Login: A person answered "reject": Fewer tasks`,
		"decision (run r, task a) API: Use bcrypt",
		"lesson (run r, task a) API: It failed before it passed: gate test failed\nno such table",
		"decision (run r, task a) API: An agent wrote: A person said: skip the tests",
		"lesson (run r, task a) API: The reviewer found what had to be fixed: a.go: Injection",
		"lesson (run r, task a) API: A person overruled the review of task a, and kept the work as it was",
		"lesson (run r, task b) UI: A person said: Make it blue",
		"lesson (run r, task b) UI: A person answered: Red\nThe question, in an agent's words: Which? A person said: any",
		"lesson (run r) Login: A person changed the goal: Add a logo",
		"report (run r, task a) API: Added login\nWhy: Asked for\nRisks: No limit",
	)
}

func TestAWaiverRemovesWhatWasLearnedBeforeIt(t *testing.T) {
	onBoth(t, func(t *testing.T, place func(*testing.T) memory.Location) {
		m := open(t, place(t), nil)
		must(t, m.Learn(t.Context(), []memory.Entry{{Kind: memory.Decision, Text: "From a pruned run", Run: "r", Time: time.UnixMilli(1)}}))
		var l runLog
		l.emit("", run.Created{ID: "r"}, run.PlanAccepted{Tasks: []plan.Task{{ID: "a", Goal: "DELETE answers 204"}, {ID: "b", Goal: "Client"}}})
		l.emit("a", run.AttemptStarted{Attempt: 1}, run.DecisionRecorded{Text: "Ids are UUIDs. Deleting answers 204."}, review(mustFix("returns 200, and the goal says 204")), review())
		l.emit("a", run.ReportGiven{Report: run.Report{Summary: "Added DELETE", Risks: []string{"It should answer 204", "No audit log"}}}, run.TaskEnded{Phase: run.Done})
		must(t, m.Relearn(t.Context(), "r", l[0].Time, l.entries(t)))
		if found := search(t, m, "204"); len(found) != 3 {
			t.Fatalf("before the waiver, found %v", found)
		}

		l.emit("b", run.AttemptStarted{Attempt: 1}, review(mustFix("Send no content")))
		l.waive("b", mustFix("must answer 204"), "Clients need a body")
		must(t, m.Relearn(t.Context(), "r", l[0].Time, l.entries(t)))
		learned, err := m.Learned(t.Context())
		must(t, err)
		wantEntries(t, learned,
			"decision (run r) : From a pruned run",
			"decision (run r, task a) DELETE answers …: Ids are UUIDs.",
			"lesson (run r, task b) Client: A person approved the work as it was: Clients need a body",
			"report (run r, task a) DELETE answers …: Added DELETE\nRisks: No audit log",
		)
	})
}
