package brief

import (
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/run"
)

// Mail formats messages for the task that they were sent to. A message counts as read once it is shown, so a
// message that is cut says how to get the full text.
func Mail(t *run.Task, mail []run.MailSent) string { return mailWithin(t, mail, maxText) }

// SandboxRefusals tells a working agent what the sandbox has just refused it. It returns "" if none of the
// refusals is worth reporting.
func SandboxRefusals(refusals []run.SandboxRefusal) string {
	explanation := run.ExplainRefusals(refusals)
	if explanation == "" {
		return ""
	}
	return "From Symphony: the sandbox refused what follows. Only a person can allow it. If your task needs it, put the setting in your answer.\n" + Quote(explanation)
}

func mailWithin(t *run.Task, mail []run.MailSent, room int) string {
	texts := make([]string, len(mail))
	for i, m := range mail {
		texts[i] = m.Text
	}
	shown := clipToFit(texts, max(room, len(mail)*minShare))
	for i, m := range mail {
		label := "Mail from task " + m.From
		if m.From == run.Person || m.From == run.Symphony {
			label = "Mail from " + m.From
		}
		if len(shown[i]) != len(m.Text) && len(mail) > 1 {
			number := 1 + slices.IndexFunc(t.Mail, func(sent *run.Mail) bool { return sent.From == m.From && sent.Text == m.Text })
			label += fmt.Sprintf(" (`inbox {\"number\": %d}` has all of it)", number)
		}
		shown[i] = label + ":\n" + fence(shown[i])
	}
	return strings.Join(shown, "\n\n")
}
