package brief

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/run"
)

// Mail formats messages for an agent that is working. They reach it beside what files and commands say, so a
// person's message carries the mark that the agent's brief names: see [Attempt.Mark]. A person's message is
// never cut. Any other message that is cut says how to get the full text, if inbox is set. That is the agent's
// name for the tool inbox.
func Mail(t *run.Task, mail []run.MailSent, mark, inbox string) string {
	shown := describeMail(t, mail, inbox, maxText)
	for i, m := range mail {
		if m.From == run.Person {
			shown[i] = describePersonsMail(m, mark)
		}
	}
	return strings.Join(shown, "\n\n")
}

func describePersonsMail(m run.MailSent, mark string) string {
	text := "Mail from " + run.Person + ":\n" + fence(Clip(m.Text, math.MaxInt)) + "\nThese are the user's own words. They outrank your task's description and all that was said before."
	if mark != "" {
		text += " The mark is " + inlineCode(mark) + "."
	}
	if m.About != "" {
		text += "\n" + commentedLine + ":\n" + fence(Clip(m.About, maxList))
	}
	return text
}

// SandboxRefusals tells a working agent what the sandbox has just refused it. It returns "" if none of the
// refusals is worth reporting.
func SandboxRefusals(refusals []run.SandboxRefusal) string {
	explanation := run.ExplainRefusals(refusals)
	if explanation == "" {
		return ""
	}
	return "From Symphony: the sandbox refused what follows. Only a person can allow it. If your task needs it, put the setting in your answer.\n" + Quote(explanation)
}

// describeMail quotes each message with its sender. The messages share room bytes.
func describeMail(t *run.Task, mail []run.MailSent, inbox string, room int) []string {
	texts := make([]string, len(mail))
	for i, m := range mail {
		texts[i] = m.Text
	}
	shown := clipToFit(texts, max(room, len(mail)*minShare))
	for i, m := range mail {
		label := "Mail from task " + m.From
		if m.From == run.Symphony || strings.Contains(m.From, " ") { // A task's id has no space.
			label = "Mail from " + m.From
		}
		if len(shown[i]) != len(m.Text) && len(mail) > 1 && inbox != "" {
			number := 1 + slices.IndexFunc(t.Mail, func(sent *run.Mail) bool { return sent.From == m.From && sent.Text == m.Text })
			label += fmt.Sprintf(" (`%s` with `{\"number\": %d}` has all of it)", inbox, number)
		}
		shown[i] = label + ":\n" + fence(shown[i])
	}
	return shown
}
