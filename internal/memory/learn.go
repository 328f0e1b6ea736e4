package memory

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/run"
)

// FromRun returns the entries that a run adds to the memory: decisions, the reports of done tasks, and
// lessons. It reads the log and not just the state, because the state drops a setback or a finding once it
// is fixed. It fails only if the log cannot be read.
func FromRun(log iter.Seq2[run.Event, error]) ([]Entry, error) {
	s := run.NewState()
	var relevant []run.Event
	var answer run.Event // the latest PersonAnswered in relevant
	for e, err := range log {
		if err != nil {
			return nil, err
		}
		s.Apply(e)
		switch b := e.Body.(type) {
		case run.PersonAnswered:
			// An answer to an agent's question is taken from the mail that delivers it, which holds the
			// question too.
			if b.Question.Kind != run.AgentAsks {
				answer, relevant = e, append(relevant, e)
			}
		case run.MailSent:
			if echo := answer.Task == e.Task && answer.Time.Equal(e.Time); b.From == run.Person && !echo {
				relevant = append(relevant, e)
			}
		case run.DecisionRecorded, run.Reviewed, run.SentBack:
			relevant = append(relevant, e)
		}
	}
	// Events are converted last, because whether one is kept depends on how its task ended.
	var entries []Entry
	for _, e := range relevant {
		entries = append(entries, fromEvent(s, e)...)
	}
	for _, t := range s.Tasks {
		if text := reportText(t); t.Phase == run.Done && text != "" {
			entries = append(entries, Entry{Kind: Report, Title: t.Goal, Text: text, Run: s.ID, Task: t.ID, Time: s.Now})
		}
	}
	return entries, nil
}

// lessonCauses are the setbacks that teach something about the repository, as opposed to a passing problem
// of one agent.
var lessonCauses = []run.Cause{run.RedGate, run.Unaccepted, run.FailedCheck, run.OutOfBounds}

func fromEvent(s *run.State, e run.Event) (entries []Entry) {
	t, goal, reviews := s.Task(e.Task), s.Goal, s.FinalReview.Reviews
	if t != nil {
		goal, reviews = t.Goal, t.Latest().Reviews
	}
	add := func(kind Kind, text string) {
		entries = append(entries, Entry{Kind: kind, Title: goal, Text: text, Run: s.ID, Task: e.Task, Time: e.Time})
	}
	switch b := e.Body.(type) {
	case run.DecisionRecorded:
		if t.Phase == run.Done || !t.Ended() {
			add(Decision, b.Text)
		}
	case run.PersonAnswered:
		if strings.TrimSpace(b.Note) != "" {
			add(Lesson, fmt.Sprintf("A person answered %q: %s", b.Verb, b.Note))
		}
	case run.MailSent:
		add(Lesson, "A person said: "+b.Text)
	case run.Reviewed:
		for _, f := range b.Findings {
			// Skip a finding that is still open: a person has overruled it, or may yet do so.
			open := slices.ContainsFunc(reviews[b.Role].Open, func(o run.Finding) bool { return o.Message == f.Message })
			if f.Line = 0; f.Severity == run.MustFix && !open {
				add(Lesson, fmt.Sprintf("The %s found what had to be fixed: %s", b.Role, f))
			}
		}
	case run.SentBack:
		if t.Phase == run.Done && slices.Contains(lessonCauses, b.Cause) {
			add(Lesson, "It failed before it passed: "+b.Summary+"\n"+clip(b.Evidence, maxText/2))
		}
	}
	return entries
}

// reportText returns the text of a task's entry: its report or else its final answer, and the files that it
// changed.
func reportText(t *run.Task) string {
	lines := []string{strings.TrimSpace(cmp.Or(t.Report().Summary, t.Output()))}
	if lines[0] == "" {
		return ""
	}
	for _, part := range [][2]string{{"Why", t.Report().Why}, {"Risks", strings.Join(t.Report().Risks, "; ")}, {"Files", english.List(t.Files())}} {
		if part[1] != "" {
			lines = append(lines, part[0]+": "+part[1])
		}
	}
	return strings.Join(lines, "\n")
}
