package delivery

import (
	"fmt"
	"strings"

	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// progress is the text of the ticket's one comment on how the work stands.
func (s situation) progress() string {
	parts := []string{"**Symphony** " + s.headline()}
	if s.trouble != "" {
		parts = append(parts, "This failed, and will be tried again: "+inline(clip(s.trouble, 500)))
	}
	if !s.ticket.vouched() && !s.over() && !s.Withdrawn && (s.run == nil || s.run.Goal != s.goal) {
		parts = append(parts, "The ticket was edited by someone who may not steer runs, so the edit is not used. To vouch for it, take the label off and put it on again.")
	}
	if s.PullURL != "" {
		parts = append(parts, "Pull request: "+s.PullURL)
	}
	if s.run != nil {
		var rows []string
		for _, t := range s.run.Tasks {
			rows = append(rows, fmt.Sprintf("- %s %s: %s", code(string(t.ID)), coarse(t.State), inline(clip(firstLine(t.Goal), 120))))
		}
		parts = append(parts, lines(rows))
	}
	return paragraphs(parts...)
}

func (s situation) headline() string {
	const goOn = " Comment `/symphony continue` to go on."
	id := code(string(s.Run))
	switch {
	case s.merged():
		return "is done: the pull request of run " + id + " is merged."
	case s.closed():
		return "has stopped: the pull request was closed. To start afresh, take the label off and put it on again."
	case s.Withdrawn:
		return "has stopped, since the ticket was closed or lost its label. Undo that, and run " + id + " goes on."
	case s.run == nil && len(s.ticket.BlockedBy) > 0:
		return "waits, since this is blocked by " + codes(s.ticket.BlockedBy) + "."
	case s.run == nil:
		return "has not started."
	case !s.run.atRest():
		return "is at work, as run " + id + "."
	case s.run.State == run.RunEscalated:
		return "needs a person, in run " + id + "."
	case s.run.State != run.RunDone:
		return strings.TrimSuffix(fmt.Sprintf("has stopped: run %s is %s: %s", id, s.run.State, inline(s.run.Reason)), ": ") + "." + goOn
	case s.run.Head == s.run.Base:
		return "has finished run " + id + ", which changed no file."
	case !s.publishes:
		return "has finished run " + id + ". There is no GitHub remote, so the work is on the local branch " + code(s.run.Branch) + "."
	}
	return "has finished run " + id + ", and waits for review."
}

// coarse hides the phases that pass too quickly to be worth an edit each.
func coarse(p run.Phase) run.Phase {
	if p == run.InReview || p == run.Queued || p == report.Waiting {
		return run.Working
	}
	return p
}

// pulse changes whenever the run has done something that calls for a look.
func (v *runView) pulse() string {
	if v == nil {
		return ""
	}
	if !v.Live {
		return fmt.Sprint(v.seq, v.due)
	}
	pulse := fmt.Sprint(len(v.Questions), len(v.Overlaps))
	for _, t := range v.Tasks {
		pulse += " " + string(coarse(t.State))
	}
	return pulse
}
