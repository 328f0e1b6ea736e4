package memory

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// FromRun returns the entries that a run adds to the memory: what people said, decisions, the reports of done
// tasks, and lessons. It reads the log and not just the state, because the state drops a setback or a finding
// once it is fixed. It fails only if the log cannot be read.
func FromRun(log iter.Seq2[run.Event, error]) ([]Entry, error) {
	s := run.NewState()
	var relevant []loggedEvent
	var asked run.Question
	started := map[plan.ID]int64{} // the Seq at which each task's last attempt started
	for e, err := range log {
		if err != nil {
			return nil, err
		}
		s.Apply(e)
		switch b := e.Body.(type) {
		case run.AttemptStarted:
			started[e.Task] = e.Seq
		case run.PersonAnswered:
			asked = b.Question
		case run.Direction:
			relevant, asked = append(relevant, loggedEvent{e, asked, s.OpenAmendment()}), run.Question{}
		case run.DecisionRecorded, run.Reviewed, run.SentBack:
			relevant = append(relevant, loggedEvent{Event: e})
		}
	}
	// Events are converted last, because whether one is kept depends on what happened later.
	var entries []Entry
	for _, e := range relevant {
		entries = append(entries, fromEvent(s, e)...)
	}
	for _, t := range s.Tasks {
		if text := reportText(s, t); t.Phase == run.Done && text != "" && !amendedAfter(s, started[t.ID], t.Files()) {
			entries = append(entries, Entry{Kind: Report, Title: title(s, t.Goal), Text: asAgentText(text), Run: s.ID, Task: t.ID, Time: s.Now})
		}
	}
	return entries, nil
}

// loggedEvent is an event. For a direction, it also has the question that was answered last and the amendment that
// was open.
type loggedEvent struct {
	run.Event
	asked     run.Question
	amendment *run.Amendment
}

// lessonCauses are the setbacks that teach something about the repository, as opposed to a passing problem
// of one agent.
var lessonCauses = []run.Cause{run.RedGate, run.Unaccepted, run.FailedCheck, run.OutOfBounds}

func fromEvent(s *run.State, e loggedEvent) (entries []Entry) {
	t, goal := s.Task(e.Task), s.Goal
	if t != nil {
		goal = t.Goal
		if _, byPerson := e.Body.(run.Direction); !byPerson && amendedAfter(s, e.Seq, t.Files()) {
			return nil
		}
	}
	add := func(kind Kind, text string) {
		if text != "" {
			entries = append(entries, Entry{Kind: kind, Title: title(s, goal), Text: text, Run: s.ID, Task: e.Task, Time: e.Time})
		}
	}
	switch b := e.Body.(type) {
	case run.Direction:
		// A note on an amended plan counts only if that amendment was applied.
		if b.Kind != run.ByAnswer || e.asked.Kind != run.ConfirmAmendment || e.amendment.Outcome == run.AmendmentApplied {
			add(Lesson, directionText(b, e.asked))
		}
	case run.DecisionRecorded:
		if t.Phase == run.Done || !t.Ended() {
			add(Decision, asAgentText(withoutWaived(s, b.Text)))
		}
	case run.Reviewed:
		for _, f := range fixedFindings(s, e.Task, b) {
			if f.Line = 0; !amendedAfter(s, e.Seq, []string{f.File}) {
				add(Lesson, asAgentText(fmt.Sprintf("The %s found what had to be fixed: %s", b.Role, f)))
			}
		}
	case run.SentBack:
		if t.Phase == run.Done && slices.Contains(lessonCauses, b.Cause) && !failureWasWaived(s, t, b.Setback) {
			add(Lesson, asAgentText("It failed before it passed: "+b.Summary+"\n"+clip(b.Evidence, maxText/2)))
		}
	}
	return entries
}

// reportText returns the text of a task's entry: its report or else its final answer, and the files that it
// changed.
func reportText(s *run.State, t *run.Task) string {
	lines := []string{withoutWaived(s, cmp.Or(t.Report().Summary, t.Output()))}
	if lines[0] == "" {
		return ""
	}
	risks := strings.ReplaceAll(withoutWaived(s, strings.Join(t.Report().Risks, "\n")), "\n", "; ")
	for _, part := range [][2]string{{"Why", withoutWaived(s, t.Report().Why)}, {"Risks", risks}, {"Files", english.List(t.Files())}} {
		if part[1] != "" {
			lines = append(lines, part[0]+": "+part[1])
		}
	}
	return strings.Join(lines, "\n")
}
