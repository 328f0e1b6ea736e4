package tui

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

var (
	hostile = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
		"word ", "\n", "\r", "\t", "\x1b[2J", "\x1b]0;title\a", "\x1b]8;;", "\u009b2J", "\u202e", "\xff", "日本語", "👩‍🔬", strings.Repeat("x", 90),
	}), 0, 8), func(parts []string) string { return strings.Join(parts, "") })

	anyKey = rapid.SampledFrom([]tea.KeyPressMsg{
		{Code: tea.KeyUp},
		{Code: tea.KeyDown},
		{Code: tea.KeyTab},
		{Code: tea.KeyPgUp},
		{Code: tea.KeyPgDown},
		{Code: tea.KeyEnter},
		{Code: tea.KeyEscape},
		{Code: tea.KeyBackspace},
		letter('m'), letter('x'), letter('c'), letter('e'), letter('d'), letter('p'), letter('?'), letter('q'),
	})
)

func letter(r rune) tea.KeyPressMsg { return tea.KeyPressMsg{Code: r, Text: string(r)} }

func anySnapshot(t *rapid.T, of plan.ID) snapshot {
	text := func() string { return hostile.Draw(t, "text") }
	s := snapshot{
		Status: report.Status{ID: "r", State: run.RunExecuting, Goal: text(), Reason: text(), Stage: text(), Pauses: []report.Pause{{Agent: "a", Detail: text()}}},
		pane:   pane{of: of, lines: []line{{plain, text()}, {plain, text()}}},
	}
	for i := range rapid.IntRange(0, 12).Draw(t, "tasks") {
		task := report.TaskStatus{
			ID: plan.ID(fmt.Sprint("t", i)), Goal: text(), Reason: text(), Wait: &report.Wait{Wait: run.Wait{Text: text()}},
			State:   rapid.SampledFrom([]run.Phase{run.Pending, run.Working, run.Done, report.Escalated, report.Taken}).Draw(t, "state"),
			TakenBy: text(), Folder: text(),
		}
		if task.State == report.Escalated {
			task.Question = &run.Question{Kind: run.NeedsApproval, Text: text(), Evidence: text()}
		}
		s.Tasks = append(s.Tasks, task)
	}
	return s
}

func TestViewFitsAnyTerminalAndIsInert(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := newRig(t)
		v.show(anySnapshot(t, theRun))
		for range 4 {
			if v.steering.result, v.steering.err = hostile.Draw(t, "result"), nil; rapid.Bool().Draw(t, "fails") {
				v.steering.err = errors.New(v.steering.result)
			}
			size := tea.WindowSizeMsg{Width: rapid.IntRange(1, 120).Draw(t, "width"), Height: rapid.IntRange(1, 40).Draw(t, "height")}
			for _, msg := range []tea.Msg{size, anySnapshot(t, v.selected), anyKey.Draw(t, "key"), tea.PasteMsg{Content: hostile.Draw(t, "paste")}} {
				v.send(msg)
			}
			lines := strings.Split(v.draw(), "\n")
			if len(lines) != size.Height {
				t.Fatalf("%d lines in %v", len(lines), size)
			}
			for _, line := range lines {
				if ansi.StringWidth(line) > size.Width || strings.ContainsFunc(line, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
					t.Fatalf("in %v: %q", size, line)
				}
			}
		}
	})
}

func TestViewOfManyTasksShowsTheUrgentFirst(t *testing.T) {
	var s snapshot
	for i := range 1000 {
		s.Tasks = append(s.Tasks, report.TaskStatus{ID: plan.ID(fmt.Sprint("t", i)), State: run.Done})
	}
	s.Tasks[700].State = run.Working
	s.Tasks[900].State, s.Tasks[900].Question = report.Escalated, &run.Question{Text: "which one?"}
	v := &view{Screen: &Screen{}, width: 80, height: 24}
	v.show(s)
	for _, want := range []string{">!  t900", "t700", "1-8 of 1001", "998/1000", "needs you: which one?"} {
		if !strings.Contains(v.draw(), want) {
			t.Errorf("no %q in:\n%s", want, v.draw())
		}
	}
}

func TestViewShowsWhatHoldsTheRun(t *testing.T) {
	for name, c := range map[string]struct {
		status report.Status
		want   []string
	}{
		"a pause, a slow step and the bill": {report.Status{
			Live: true, Account: run.Account{Cost: run.Estimate(run.Usage{Tokens: 90})}, Reserved: run.Usage{Tokens: 500},
			Pauses: []report.Pause{{Agent: "claude", Cause: run.Away, Detail: "Overloaded"}},
			Tasks:  []report.TaskStatus{{ID: "a", State: run.Queued, Wait: &report.Wait{Wait: run.Wait{Text: "running the gate test"}}}},
		}, []string{"agent claude is paused, because its provider is away", "│ Overloaded", "r retry", "running the gate test", "90 tokens (estimated)", "~90", "500 tokens reserved"}},
		"a question on a run that is done": {
			report.Status{State: run.RunDone, Questions: []run.Question{{Kind: run.DeliveryFailed, Text: "the push failed"}}},
			[]string{"needs you: the push failed", "r retry  s skip"},
		},
	} {
		v := &view{Screen: &Screen{}, width: 120, height: 24}
		v.show(snapshot{Status: c.status})
		v.choose(theRun)
		for _, want := range c.want {
			if !strings.Contains(v.draw(), want) {
				t.Errorf("%s: no %q in:\n%s", name, want, v.draw())
			}
		}
	}
}

func TestKeyAnswersOnlyTheQuestionOnShow(t *testing.T) {
	asking := func(id plan.ID) report.TaskStatus {
		return report.TaskStatus{ID: id, State: report.Escalated, Question: &run.Question{ID: run.QuestionID("about " + id), Kind: run.NeedsApproval}}
	}
	v := newRig(t)
	approve := func() { v.keys("a ") } // The space keeps the presses apart.
	v.show(snapshot{Status: report.Status{Tasks: []report.TaskStatus{asking("one"), asking("two")}}})
	approve()
	v.show(snapshot{Status: report.Status{Tasks: []report.TaskStatus{{ID: "one", State: run.Queued}, asking("two")}}})
	approve()
	v.choose(theRun) // An answer without a task would go to every task that waits.
	approve()
	v.choose("two")
	v.keys("xToo slow")
	later := asking("two")
	later.Question.ID = "later"
	v.show(snapshot{Status: report.Status{Tasks: []report.TaskStatus{later}}})
	v.keys("\n")
	v.called(run.Answer{Verb: run.Approve, Question: "about one", Task: "one"}, run.Answer{Verb: run.Reject, Question: "about two", Task: "two", Note: "Too slow"})
}
