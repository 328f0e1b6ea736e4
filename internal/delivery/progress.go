package delivery

import (
	"fmt"
	"strings"

	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// progressText returns the text of the ticket's progress comment, which is edited as the work goes on.
func (s itemState) progressText() string {
	parts := []string{"**Symphony** " + s.headline()}
	if s.stepError != "" {
		parts = append(parts, "This failed, and will be tried again: "+inline(clip(s.stepError, 500)))
	}
	if s.whyClosed() == "" && (s.run == nil && !s.ticket.textTrusted() || s.edited() && !s.editTrusted()) {
		parts = append(parts, "The ticket was edited by someone who may not steer runs, so the edit is not used. To vouch for it, take the label off and put it on again.")
	}
	if s.PullURL != "" {
		parts = append(parts, "Pull request: "+s.PullURL)
	}
	if s.run != nil {
		parts = append(parts, describePauses(s.run.Pauses)...)
		if a := openAmendment(s.run.Status); a != nil && !s.pullClosed() {
			parts = append(parts, fmt.Sprintf("Amendment %d is received, and not applied yet.", a.Number))
		}
		var rows []string
		for _, t := range s.run.Tasks {
			rows = append(rows, fmt.Sprintf("- %s %s: %s", code(string(t.ID)), displayPhase(t.ShownState()), inline(clip(firstLine(t.Goal), 120))))
		}
		parts = append(parts, lines(rows))
	}
	return paragraphs(parts...)
}

func (s itemState) headline() string {
	const howToContinue = " Comment `/symphony continue` to go on."
	id := code(string(s.Run))
	switch {
	case s.pullMerged():
		return "is done: the pull request of run " + id + " is merged."
	case s.pullClosed():
		return "has stopped: the pull request was closed. To start afresh, take the label off and put it on again."
	case s.Withdrawn:
		return "has stopped, since the ticket was closed or lost its label. Undo that, and run " + id + " goes on."
	case s.run == nil && len(s.ticket.BlockedBy) > 0:
		return "waits, since this is blocked by " + codes(s.ticket.BlockedBy) + "."
	case s.run == nil:
		return "has not started."
	case hasObstacle(s.run.Questions) && !s.run.Live:
		return "needs a person, in run " + id + "."
	case !s.run.idle():
		return "is at work, as run " + id + "."
	case s.run.OnlyTakenTasksWait():
		return "waits for the tasks that people have taken, in run " + id + "."
	case s.run.State == run.RunEscalated:
		return "needs a person, in run " + id + "."
	case s.run.State != run.RunDone:
		return strings.TrimSuffix(fmt.Sprintf("has stopped: run %s is %s: %s", id, s.run.State, inline(s.run.Reason)), ": ") + "." + howToContinue
	case s.run.Head == s.run.Base:
		return "has finished run " + id + ", which changed no file."
	case !s.hasForge:
		return "has finished run " + id + ". There is no GitHub remote, so the work is on the local branch " + code(s.run.Branch) + "."
	}
	return "has finished run " + id + ", and waits for review."
}

// describePauses leaves out the time of each next try, so that the progress comment is not edited for each of
// them. It also leaves out the provider's words, which may tell a public ticket about the account.
func describePauses(pauses []report.Pause) (texts []string) {
	for _, p := range pauses {
		text := fmt.Sprintf("Agent %s is paused, because %s", code(p.Agent), p.Why())
		if p.Resets {
			text += ", which resets on " + report.FormatDate(p.Until.UTC())
		}
		if p.Fallback != "" {
			text += ". Agent " + code(p.Fallback) + " takes its turns"
		}
		texts = append(texts, text+".")
	}
	return texts
}

// displayPhase shows a task's short phases as "working", so that the progress comment is not edited for each of them.
func displayPhase(p run.Phase) run.Phase {
	if p == run.InReview || p == run.Queued || p == report.Waiting {
		return run.Working
	}
	return p
}

// fingerprint returns a value that changes whenever the run has done something that its ticket or pull
// request may need to show.
func (v *runView) fingerprint() string {
	if v == nil {
		return ""
	}
	if !v.Live {
		return fmt.Sprint(v.seq, v.needsResume)
	}
	fingerprint := fmt.Sprint(len(v.Questions), len(v.Overlaps), v.Obstacles, len(v.Relayed), v.answers)
	for _, a := range v.Amendments {
		fingerprint += " amendment " + string(a.Outcome)
	}
	for _, t := range v.Tasks {
		if fingerprint += " " + string(displayPhase(t.State)); t.Question != nil {
			fingerprint += fmt.Sprint(t.Question.Kind, t.Attempts)
		}
	}
	return fingerprint + fmt.Sprint(describePauses(v.Pauses))
}
