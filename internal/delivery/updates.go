package delivery

import (
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/run"
)

// updates returns the steps that bring the ticket's status, the comments and the pull request's body up to
// date. The steps are independent of each other.
func (s itemState) updates() []step {
	var all []postComment
	var steps []step
	if s.ticket != nil {
		if status := s.ticketStatus(); status != "" && status != s.TicketStatus {
			steps = append(steps, setTicketStatus(status))
		}
		all = append(all, postComment{topic: "progress", text: s.progressText()})
	}
	if s.run != nil && (s.ticket != nil || s.pull != nil) {
		all = slices.Concat(all, s.amendmentReplies(), s.questions())
	}
	all = append(all, s.refusals()...)
	return slices.Concat(s.pullUpdates(), steps, s.unposted(all))
}

// pullUpdates returns the updates that are for the reviewers of an open pull request.
func (s itemState) pullUpdates() (steps []step) {
	if s.pull == nil || s.pullClosed() || s.run == nil {
		return nil
	}
	all := s.overlapComments()
	if s.publishable() && s.pullAtHead() {
		if s.BodySeq != s.run.seq {
			steps = append(steps, updatePull{})
		}
		all = append(all, s.replies()...)
	}
	return append(steps, s.unposted(all)...)
}

// overlapComments returns one comment for each other run that works on the same files or contracts.
func (s itemState) overlapComments() (all []postComment) {
	for _, o := range s.run.Overlaps {
		topic := "overlap " + string(o.Run)
		if !slices.ContainsFunc(all, func(c postComment) bool { return c.topic == topic }) {
			text := fmt.Sprintf("Run %s, which is not merged either, also works on %s. Whichever is merged second may need changes.",
				code(string(o.Run)), codes(s.run.SharedWith(o.Run)))
			all = append(all, postComment{topic: topic, onPull: true, text: text})
		}
	}
	return all
}

// ticketStatus returns the status that the ticket should have, or "" to leave the status alone. A ticket
// that is in review stays there during rounds of feedback.
func (s itemState) ticketStatus() TicketStatus {
	switch {
	case s.pullMerged() && s.Finished:
		return Done
	case s.run == nil || s.Withdrawn || s.pullClosed():
		return ""
	case s.run.done() && (s.pull != nil || s.workEnded()), s.TicketStatus == InReview:
		return InReview
	}
	return InProgress
}

// unposted returns the steps for the comments that are new, or whose text has changed since it was posted.
func (s itemState) unposted(all []postComment) (steps []step) {
	for _, c := range all {
		if c.text = clip(c.text, maxBody); s.Posted[c.topic] != digest(c.text) {
			steps = append(steps, c)
		}
	}
	return steps
}

// refusals returns a comment for each command that was refused, in the place where the command was given.
func (s itemState) refusals() (all []postComment) {
	for _, c := range s.commands() {
		var why string
		switch {
		case s.run != nil && s.run.WasRelayed(c.ID):
			why = inline(s.run.Relayed[slices.IndexFunc(s.run.Relayed, func(r run.Relayed) bool { return r.Key == c.ID })].Refusal)
		case s.Posted[c.refusalTopic()] == "" && !slices.Contains(s.RelayedCommands, c.ID):
			why = s.whyRefused(c)
		}
		if why != "" {
			all = append(all, postComment{topic: c.refusalTopic(), onPull: c.onPull, thread: c.thread, text: code("/symphony "+c.verb) + " was not carried out: " + why})
		}
	}
	return all
}

// title returns the title that the pull request should have. wanted is the title that fits the run's goal now.
// The title follows an edit of the goal, unless a person has changed it.
func (s itemState) title(wanted string) string {
	edited := slices.ContainsFunc(s.run.Directions, func(d run.Direction) bool { return d.Kind == run.ByGoalEdit })
	if edited && s.pull.Title == s.Title {
		return wanted
	}
	return s.pull.Title
}

// draftFlag returns whether the pull request should now be a draft. A person may have changed the
// flag, and that choice stays until the run itself changes between needing a draft and not.
func (s itemState) draftFlag() bool {
	if needed := needsDraft(s.run.Status); needed != s.Draft {
		return needed
	}
	return s.pull.Draft
}
