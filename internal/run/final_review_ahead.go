package run

import (
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/plan"
)

// The final review may run beside the last gates. It then reads the commit at which the merge queue ends. Its verdict
// holds if the attempts that it has read are exactly those that land, in any order.

// reviewAhead starts the final review, once all the work that is left is in the merge queue and looks likely to land.
func (d *decider) reviewAhead() {
	head := d.expectedHead()
	if head == "" || !d.Rules.Speculate || d.FinalReview.wasted || len(d.coveredRoles()) > 0 {
		return
	}
	if slices.ContainsFunc(d.Tasks, d.mayChangeEnd) || len(d.disputedVersions()) > 0 {
		return
	}
	for _, role := range d.Rules.FinalReviewers {
		if subject := finalSubject(role); !d.FinalReview.has(subject.Verdict) && d.reviewsRun(role) && !d.Unusable[subject].exhausted() {
			d.askRole(subject, role, Work{Change: change.Change{Before: d.Base, After: head}})
		}
	}
}

// expectedHead returns the commit that the branch will be at if the whole queue lands, or "" if that is not known yet.
func (s *State) expectedHead() change.Commit {
	if len(s.Queue) == 0 {
		return ""
	}
	head := s.Head
	for _, c := range s.Queue {
		if c.onto != head || c.commit == "" {
			return ""
		}
		head = c.commit
	}
	return head
}

// mayChangeEnd reports whether t gives reason to doubt that the run ends with the queue as it is.
func (s *State) mayChangeEnd(t *Task) bool {
	if !t.inQueue {
		return !t.unblocksDependants()
	}
	_, findingsForOthers := s.openFindings(t, s.reviewersOf(t)...)
	return !s.isPromising(t) || len(findingsForOthers) > 0
}

// beginReviewAhead records that a final reviewer reads the unlanded work of these tasks.
func (s *State) beginReviewAhead(tasks []plan.ID) {
	if len(s.FinalReview.unlanded) == 0 {
		s.reopenFinalReview() // Any earlier verdict was given without this work.
		s.FinalReview.unlanded = currentAttempts(s.tasks(tasks))
	}
}

// hasRead reports whether the final review has read a task's current work ahead of its landing.
func (r *FinalReview) hasRead(t *Task) bool {
	return t.submitted() && r.unlanded[t.ID] == t.LastEnded()
}

// dropOutdatedReview stops the final reviewers, and forgets their verdicts, if the run will not end with what they read.
func (d *decider) dropOutdatedReview() {
	review := &d.FinalReview
	unread := func(t *Task) bool { return !review.hasRead(t) }
	if len(review.unlanded) > 0 && (len(review.unlanded) != len(d.open) || slices.ContainsFunc(d.open, unread)) {
		d.emit("", FinalReviewOutdated{})
	}
	d.stopJobs(DiscardResult, d.reviewsOutdatedRun)
}

// reviewsOutdatedRun matches the final reviewers that started before the review was reopened.
func (s *State) reviewsOutdatedRun(j *Job) bool {
	order, ok := j.Order.(RoleAsked)
	return ok && j.Task == "" && order.Verdict.Kind == FromReviewer && int64(j.ID) < s.FinalReview.openedAt
}

// FinalReviewOutdated records that the final review has read work that will not land as it was, or has missed a person's
// direction. The run's later final reviews wait for the last landing, so that this is paid for only once.
type FinalReviewOutdated struct{}

func (FinalReviewOutdated) apply(s *State, _ Event) {
	s.reopenFinalReview()
	s.FinalReview.wasted = true
}
