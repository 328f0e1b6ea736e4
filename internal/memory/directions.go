package memory

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/symphony/symphony/internal/run"
)

// fromPerson begins the text of each lesson that holds a person's words, and no other text from a run.
const fromPerson = "A person "

// directionText returns the lesson that a direction gives, or "" if it gives none. asked is the question that the
// direction answers, if it answers one. A waiver's lesson leaves out the finding.
func directionText(d run.Direction, asked run.Question) string {
	words := strings.TrimSpace(d.Text)
	switch {
	case d.Kind == run.ByWaiver && d.Verb == run.Skip:
		return strings.TrimSuffix(fromPerson+"overruled a review, and kept the work as it was: "+words, ": ")
	case d.Kind == run.ByWaiver && words == "" && asked.AboutFindings():
		return fromPerson + "overruled the review of " + subjectOf(d) + ", and kept the work as it was"
	case d.Kind == run.ByAnswer && asked.Kind == run.AgentAsks, d.Kind == run.ByAnswer && asked.Kind == run.PlannerAsks:
		question := strings.Join(strings.Fields(asked.Text+" "+asked.Evidence), " ")
		return fmt.Sprintf("%s\nThe question, in an agent's words: %s", answerText(d), clip(question, maxText/3))
	case words == "":
		return ""
	case d.Kind == run.ByWaiver:
		return fromPerson + "approved the work as it was: " + words
	case d.Kind == run.ByAnswer:
		return answerText(d)
	case d.Kind == run.ByMessage:
		return fromPerson + "said: " + words
	}
	return fromPerson + "changed the goal: " + words
}

func answerText(d run.Direction) string {
	text := fromPerson + "answered"
	if d.Verb != "" {
		text += fmt.Sprintf(" %q", d.Verb)
	}
	return strings.TrimSuffix(text+": "+strings.TrimSpace(d.Text), ": ")
}

func subjectOf(d run.Direction) string {
	if d.Task == "" {
		return "the whole run"
	}
	return "task " + string(d.Task)
}

var likePerson = regexp.MustCompile(`(?im)^\W*a\s+person\s`)

// asAgentText marks each line of an agent's or a program's text that could pass for a person's lesson.
func asAgentText(text string) string { return likePerson.ReplaceAllString(text, "An agent wrote: $0") }
