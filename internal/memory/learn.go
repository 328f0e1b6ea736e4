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

// FromRun returns what is worth keeping of a run: decisions, the reports of done
// tasks, and lessons. It takes the log, since the state drops a setback or a
// finding once it is mended. The only error is the log's.
func FromRun(log iter.Seq2[run.Event, error]) ([]Entry, error) {
	s := run.NewState()
	var telling []run.Event
	var answer run.Event // the latest
	for e, err := range log {
		if err != nil {
			return nil, err
		}
		s.Apply(e)
		switch b := e.Body.(type) {
		case run.PersonAnswered:
			// The mail that answers an agent's question holds both sides.
			if b.Question.Kind != run.AgentAsks {
				answer, telling = e, append(telling, e)
			}
		case run.MailSent:
			if echo := answer.Task == e.Task && answer.Time.Equal(e.Time); b.From == run.Person && !echo {
				telling = append(telling, e)
			}
		case run.DecisionRecorded, run.Reviewed, run.SentBack:
			telling = append(telling, e)
		}
	}
	// What an event is worth depends on how its task turned out.
	var entries []Entry
	for _, e := range telling {
		entries = append(entries, fromEvent(s, e)...)
	}
	for _, t := range s.Tasks {
		if text := account(t); t.Phase == run.Done && text != "" {
			entries = append(entries, Entry{Kind: Report, Title: t.Goal, Text: text, Run: s.ID, Task: t.ID, Time: s.Now})
		}
	}
	return entries, nil
}

// instructive are the failures that say something about the repository, not about an agent's day.
var instructive = []run.Cause{run.RedGate, run.Unaccepted, run.FailedCheck, run.OutOfBounds}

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
			// One that is still open was overruled by a person, or may yet be.
			open := slices.ContainsFunc(reviews[b.Role].Open, func(o run.Finding) bool { return o.Message == f.Message })
			if f.Line = 0; f.Severity == run.MustFix && !open {
				add(Lesson, fmt.Sprintf("The %s found what had to be fixed: %s", b.Role, f))
			}
		}
	case run.SentBack:
		if t.Phase == run.Done && slices.Contains(instructive, b.Cause) {
			add(Lesson, "It failed before it passed: "+b.Summary+"\n"+clip(b.Evidence, maxText/2))
		}
	}
	return entries
}

// account is a task's report, or else its final answer.
func account(t *run.Task) string {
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
