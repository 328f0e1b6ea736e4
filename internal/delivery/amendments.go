package delivery

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// edited reports whether the ticket's text differs from the last text that the run was given. That may not be
// the run's goal, since the run may have refused it.
func (s itemState) edited() bool {
	return s.ticket != nil && s.run != nil && s.goal != s.run.requestedGoal
}

// editTrusted reports whether the ticket's text may amend the run. Agents are told that an amendment is a
// person's own word. So only trusted people, and no bot, may have edited the ticket since someone vouched for
// its text by starting the run or by putting the label on.
func (s itemState) editTrusted() bool {
	vouched := s.run.Began
	if s.ticket.asksForWork() && s.ticket.Labelled.At.After(vouched) {
		vouched = s.ticket.Labelled.At
	}
	return s.ticket.textTrusted() && !slices.ContainsFunc(slices.Concat(s.ticket.LastEdits, s.ticket.EditHistory), func(edit Action) bool {
		return (!edit.By.Trusted || edit.By.Bot) && !edit.At.Before(vouched)
	})
}

// editor names the person who last edited the ticket, or returns "". If the label vouches for someone else's
// edit, that is the person who put the label on.
func (t Ticket) editor() string {
	var last Person
	var at time.Time
	for _, edit := range t.LastEdits {
		if !edit.At.Before(at) {
			last, at = edit.By, edit.At
		}
	}
	if !at.IsZero() && (!last.Trusted || last.Bot) && t.Labelled != nil {
		return t.Labelled.By.Name
	}
	return last.Name
}

// whyClosed says why the work item takes no more commands or edits, and what to do. It returns "" if it takes them.
func (s itemState) whyClosed() string {
	switch {
	case s.pullMerged():
		return "the pull request is merged. Ask for the change in a new ticket or run."
	case s.pullClosed():
		return "the pull request is closed. Reopen it, and ask again."
	case s.Withdrawn || !s.wanted():
		return "the ticket is closed, or has lost its label. Undo that, and ask again."
	}
	return ""
}

// openAmendment returns the first amendment that has no outcome yet, or nil.
func openAmendment(status report.Status) *report.Amendment {
	if i := slices.IndexFunc(status.Amendments, func(a report.Amendment) bool { return a.Outcome == "" }); i >= 0 {
		return &status.Amendments[i]
	}
	return nil
}

// commandOf returns the comment that opened an amendment. ok is false if no comment did, or if it was deleted.
func (s itemState) commandOf(a report.Amendment) (c command, ok bool) {
	for _, c := range s.commands() {
		if slices.ContainsFunc(s.run.Relayed, func(r run.Relayed) bool { return r.Key == c.ID && r.Amendment == a.Number }) {
			return c, true
		}
	}
	return command{}, false
}

// amendmentReplies returns one comment for each amendment that has an outcome, in the place where the amendment
// was asked for. An amendment from the command line or the API is mentioned only if it changed the run.
func (s itemState) amendmentReplies() (all []postComment) {
	for _, a := range s.run.Amendments {
		reply := postComment{topic: fmt.Sprint("amendment ", a.Number), onPull: s.ticket == nil, text: s.amendmentText(a)}
		c, inComment := s.commandOf(a)
		if inComment {
			reply.onPull, reply.thread = c.onPull, c.thread
		}
		if reply.text != "" && (inComment || a.ReplacesGoal || a.Outcome == run.AmendmentApplied) {
			all = append(all, reply)
		}
	}
	// An edit that an open ticket gets after its pull request has closed never reaches the run.
	if s.edited() && s.pullClosed() && !s.ticket.Closed && s.editTrusted() {
		all = append(all, postComment{topic: "late edit", text: "The edit of this ticket does not change run " + code(string(s.Run)) +
			", since its pull request is no longer open. To start afresh from the new text, take the label off and put it on again."})
	}
	return all
}

// amendmentText describes the outcome of an amendment. It returns "" while the outcome is still to come.
func (s itemState) amendmentText(a report.Amendment) string {
	subject, words := fmt.Sprintf("Amendment %d", a.Number), quoted(a.Text, 1000)
	if a.ReplacesGoal {
		subject, words = subject+", the edit of the ticket,", ""
	}
	switch {
	case a.Outcome == "" && !s.pullClosed():
		return ""
	case a.Outcome == "":
		return paragraphs("**"+subject+" is not applied:** "+s.whyClosed(), words)
	case a.Outcome != run.AmendmentApplied:
		return paragraphs(fmt.Sprintf("**%s is %s, and changes nothing:** %s", subject, a.Outcome, inline(clip(a.Reason, maxEvidence))), words)
	}
	var rows []string
	list := func(verb string, tasks []plan.ID) {
		for _, id := range tasks {
			rows = append(rows, fmt.Sprintf("- %s %s: %s", verb, code(string(id)), inline(clip(firstLine(s.run.task(id).Goal), 200))))
		}
	}
	list("Added", a.Added)
	list("Changed", a.Changed)
	list("Dropped", a.Dropped)
	var late string
	if s.pullClosed() && a.Number == len(s.run.Amendments) && (s.run.State != run.RunDone || s.Pushed != s.run.Head) {
		late = "The pull request was closed before it had all of the run's work."
	}
	return paragraphs("**"+subject+" is applied.**", words, cmp.Or(lines(rows), "No task had to change. Every agent that starts from now on is told."), late)
}

// maxDecisions is the share of the pull request's body that lists people's decisions, in bytes.
const maxDecisions = 6000

// decisions lists the amendments and waivers. Messages and answers were meant for agents, so they are not
// published. If the list is too long it leaves out the oldest, since a later decision outranks an earlier one.
func (e evidence) decisions() string {
	var rows []string
	size := 0
	public := slices.DeleteFunc(slices.Clone(e.Directions), func(d run.Direction) bool {
		return d.Kind == run.ByMessage || d.Kind == run.ByAnswer
	})
	for i, d := range slices.Backward(public) {
		who := cmp.Or(d.From, "A person")
		d.From = "" // The row begins with the name.
		row := "- " + inline(clip(who+" "+report.DescribeDirection(d), 600))
		if size += len(row) + 1; size > maxDecisions-100 {
			rows = append(rows, fmt.Sprintf("- (%d earlier ones are left out.)", i+1))
			break
		}
		rows = append(rows, row)
	}
	slices.Reverse(rows)
	return strings.Join(rows, "\n")
}
