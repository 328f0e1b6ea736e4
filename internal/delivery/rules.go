package delivery

import (
	"slices"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/run"
)

// maxCIWait is how long review feedback waits for the CI checks on its commit, so that their failures go
// into the same round.
const maxCIWait = 30 * time.Minute

// nextStep returns the next step that changes the work item, the run or the branch, or nil. After each step,
// the state must be observed again.
func (s itemState) nextStep() step {
	for _, rule := range []func() step{s.openRule, s.closeRule, s.withdrawRule, s.runRule, s.publishRule, s.reviewRule} {
		if step := rule(); step != nil {
			return step
		}
	}
	return nil
}

// openRule opens a work item for a ticket that asks for work, for the first time or again.
func (s itemState) openRule() step {
	t := s.ticket
	if !s.unattended || t == nil || !t.asksForWork() {
		return nil
	}
	// The previous item must be closed first. Otherwise its last updates would never reach the ticket.
	if s.Run == "" || !s.Open && s.workEnded() && t.Labelled.At.After(s.LabelledAt) {
		return openItem{}
	}
	return nil
}

func (s itemState) closeRule() step {
	switch {
	case !s.pullClosed() || s.Finished:
		return nil
	case s.run.cancellable():
		return postInput{run.Cancel{Reason: "its pull request was closed"}}
	case s.run.Live || !s.unattended && s.pullMerged(): // Only a server does what follows a merge.
		return nil
	}
	return finishItem{}
}

func (v *runView) cancellable() bool {
	return v != nil && !v.halting && !v.State.Over()
}

func (s itemState) withdrawRule() step {
	switch wanted := s.wanted(); {
	case s.Run == "" || s.workEnded() || s.pullClosed():
		return nil
	case !wanted && !s.Withdrawn:
		return setWithdrawn(true)
	case !wanted && s.run.cancellable():
		return postInput{run.Cancel{Reason: "its ticket was closed, or lost its label"}}
	case wanted && !s.Withdrawn && s.ticket != nil && s.ticket.Labelled != nil && s.ticket.Labelled.At.After(s.LabelledAt):
		return setWithdrawn(false) // The label was removed and added between two polls. This item covers the new label.
	case !wanted || !s.Withdrawn || s.run != nil && s.run.halting:
		return nil
	case s.run != nil && s.run.State == run.RunCancelled:
		return postInput{run.Continued{}}
	}
	return setWithdrawn(false)
}

// runRule starts the run, passes on edits of the ticket and people's commands, and resumes the run if it has
// work.
func (s itemState) runRule() step {
	t := s.ticket
	switch {
	case s.Run == "" || s.Withdrawn || s.pullClosed() || s.workEnded():
		return nil
	case s.run == nil:
		if s.unattended && (t == nil || len(t.BlockedBy) == 0 && t.textTrusted()) && (t != nil || s.Goal != "") {
			return startRun{}
		}
		return nil
	case t != nil && t.textTrusted() && s.goal != s.run.Goal && !s.run.compensating:
		return postInput{run.GoalEdited{Goal: s.goal}}
	}
	for _, c := range s.commands() {
		if !s.run.WasRelayed(c.ID) {
			return postInput{run.Relayed{Key: c.ID, From: c.By.Name, Input: c.input(s.run.Status)}}
		}
	}
	if s.canResume && s.run.needsResume {
		return resumeRun{}
	}
	return nil
}

// publishRule brings the remote branch and the pull request up to date with the run. It keeps the commits
// that others pushed.
func (s itemState) publishRule() step {
	switch b := s.branch; {
	case !s.publishable():
		return nil
	case s.Branch == "":
		return chooseBranch{}
	case b.hasTheirs && b.lacksOurs:
		return s.mergeIn(b.tip, s.Branch, false)
	case b.hasTheirs && s.unattended && s.run.done():
		return adoptCommits{b.tip}
	case !b.hasTheirs && (b.lacksOurs || s.Pushed != s.run.Head):
		return pushBranch{}
	case s.pull == nil:
		return openPull{}
	}
	return nil
}

func (s itemState) mergeIn(tip change.Commit, branch string, base bool) step {
	if tip == "" || !s.run.done() || slices.Contains(s.run.origin.Merged, tip) {
		return nil
	}
	return mergeIn{tip: tip, branch: branch, base: base}
}

// reviewRule acts on the state of the pull request: a conflict with its base, feedback, or readiness to
// merge.
func (s itemState) reviewRule() step {
	// The updates about one round are posted before the next round begins.
	if !s.unattended || !s.publishable() || !s.run.done() || !s.pullAtHead() || len(s.pullUpdates()) > 0 {
		return nil
	}
	if step := s.mergeIn(s.baseTip, s.pull.Base, true); step != nil {
		return step
	}
	feedback, pending := s.newFeedback(), slices.ContainsFunc(s.pull.CIChecks, func(c CICheck) bool { return c.Pending })
	green := len(s.pull.CIChecks) > 0 && !slices.ContainsFunc(s.pull.CIChecks, func(c CICheck) bool { return !c.Passed })
	switch p := s.pull; {
	case len(feedback) > 0:
		if !s.roundLimitReached() && (!pending || s.now.Sub(s.PushedAt) > maxCIWait) {
			return startFeedbackRound{feedback}
		}
	case s.settings.AutoMerge != "" && p.Clean && !p.Draft && !needsDraft(s.run.Status) && !p.ChangesRequested && green:
		return mergePull{}
	}
	return nil
}

func (s itemState) roundLimitReached() bool { return s.run.Rounds >= s.settings.Rounds }

// newFeedback returns the comments of trusted people, and the failed CI checks, that no task covers yet.
func (s itemState) newFeedback() (feedback []run.FeedbackItem) {
	for _, n := range s.pull.Comments {
		if _, command := parseCommand(n.Comment); n.By.Trusted && n.Marker == "" && !n.Resolved && !command && n.Text != "" {
			feedback = append(feedback, run.FeedbackItem{Key: n.ID, From: n.By.Name, Thread: n.Thread, File: n.File, Line: n.Line, Text: clip(n.Text, maxFeedback)})
		}
	}
	for _, c := range s.pull.CIChecks {
		if c.Failed {
			feedback = append(feedback, run.FeedbackItem{Key: string(s.pull.Head) + ":" + c.Name, CICheck: c.Name})
		}
	}
	return slices.DeleteFunc(feedback, func(r run.FeedbackItem) bool { return s.run.HasTaskFor(r.Key) })
}

// maxFeedback bounds a comment or a log in a task, in bytes.
const maxFeedback = 12 << 10
