package delivery

import (
	"slices"
	"time"

	"github.com/symphony/symphony/internal/run"
)

// maxCIWait is how long review feedback waits for the CI checks on its commit, so that their failures go
// into the same round.
const maxCIWait = 30 * time.Minute

// nextStep returns the next step that changes the work item, the run or the branch, or nil. The first rule
// that has a step wins. After each step, the state must be observed again.
func (s itemState) nextStep() step {
	for _, rule := range []func() step{
		s.openRule, s.answerRule, s.feedbackLimitRule, s.afterMergeRule, s.closeRule, s.withdrawRule, s.runRule, s.publishRule, s.reviewRule,
	} {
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
	if s.Run == "" || !s.Open && s.workEnded() && s.relabelled() {
		return openItem{}
	}
	return nil
}

// closeRule acts on a pull request that was merged or closed: it stops the run, and then finishes the work
// item. If a person reopens the pull request, the work item is followed again.
func (s itemState) closeRule() step {
	switch {
	case s.Finished && s.pull != nil && !s.pull.Closed && s.run != nil:
		return reopenItem{}
	case !s.pullClosed() || s.Finished:
		return nil
	case s.run.cancellable():
		return postInput{run.Cancel{Reason: "its pull request was closed"}}
	case s.run.Live:
		return nil // The run is stopping.
	case s.pullMerged() && !s.unattended:
		return nil // Only a server runs afterMerge.
	}
	return finishItem{}
}

// withdrawRule cancels the run when its ticket is closed or loses the label, and continues the run when that
// is undone. The work item is marked as withdrawn before the run is cancelled, and unmarked after the run is
// continued. So after a crash between two steps, the next pass does the other step.
func (s itemState) withdrawRule() step {
	switch {
	case s.Run == "" || s.workEnded() || s.pullClosed():
		return nil
	case !s.wanted():
		return s.withdraw()
	case s.Withdrawn:
		return s.undoWithdrawal()
	case s.relabelled():
		// The label was removed and added between two polls. The step records the label's new time, so that
		// the label does not start another run later.
		return setWithdrawn(false)
	}
	return nil
}

func (s itemState) withdraw() step {
	switch {
	case !s.Withdrawn:
		return setWithdrawn(true)
	case s.run.cancellable():
		return postInput{run.Cancel{Reason: "its ticket was closed, or lost its label"}}
	}
	return nil
}

func (s itemState) undoWithdrawal() step {
	switch {
	case s.run != nil && s.run.halting:
		return nil // A run cannot be continued until it has stopped.
	case s.run != nil && s.run.State == run.RunCancelled:
		return postInput{run.Continued{}}
	}
	return setWithdrawn(false)
}

// runRule starts the run, passes on edits of the ticket and people's commands, and resumes the run if it has work.
// A run that ended without a pull request can still be amended.
func (s itemState) runRule() step {
	switch {
	case s.Run == "" || s.Finished || s.whyClosed() != "":
		return nil
	case s.run == nil:
		if s.unattended && s.readyToStart() {
			return startRun{}
		}
		return nil
	case s.edited() && s.editTrusted() && !s.run.compensating:
		return postInput{run.Amend{Goal: s.goal, From: s.ticket.editor()}}
	}
	for _, c := range s.commands() {
		if s.awaitsRelay(c) {
			return postInput{run.Relayed{Key: c.ID, From: c.By.Name, Input: c.input(s.run.Status)}}
		}
	}
	if s.canResume && s.run.needsResume {
		return resumeRun{}
	}
	return nil
}

// readyToStart reports whether the work item has a goal from which a server may start its run. A work item
// from `run --pr` has no goal, since the terminal starts that run.
func (s itemState) readyToStart() bool {
	if s.ticket == nil {
		return s.Goal != ""
	}
	return len(s.ticket.BlockedBy) == 0 && s.ticket.textTrusted()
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
		if s.run.done() && !s.run.triedToMerge(b.tip) {
			return mergeTheirs{b.tip}
		}
	case b.hasTheirs && s.unattended && s.run.done():
		return adoptCommits{b.tip}
	case !b.hasTheirs && (b.lacksOurs || s.Pushed != s.run.Head):
		return pushBranch{}
	case s.pull == nil:
		return openPull{}
	}
	return nil
}

// reviewRule acts on the state of the pull request: a conflict with its base, feedback, or readiness to merge.
func (s itemState) reviewRule() step {
	// The updates about one round are posted before the next round begins.
	if !s.unattended || !s.publishable() || !s.run.done() || !s.pullAtHead() || len(s.pullUpdates()) > 0 {
		return nil
	}
	if s.baseTip != "" && s.baseTip != s.SyncedFor && !s.run.triedToMerge(s.baseTip) {
		return syncBase{}
	}
	feedback := s.newFeedback()
	switch {
	case len(feedback) > 0 && !s.roundLimitReached() && !s.waitsForCI():
		return startFeedbackRound{feedback}
	case len(feedback) == 0 && s.mayAutoMerge():
		return mergePull{}
	}
	return nil
}

func (s itemState) roundLimitReached() bool { return s.run.Rounds >= s.settings.Rounds }

// waitsForCI reports whether a CI check is pending, and the last push was at most [maxCIWait] ago.
func (s itemState) waitsForCI() bool {
	return slices.ContainsFunc(s.pull.CIChecks, func(c CICheck) bool { return c.Pending }) && s.now.Sub(s.PushedAt) <= maxCIWait
}

// mayAutoMerge reports whether the settings ask for a merge, and the forge, the reviewers, CI and the run
// itself all allow it. A commit without any CI check has not passed CI.
func (s itemState) mayAutoMerge() bool {
	p := s.pull
	passedCI := len(p.CIChecks) > 0 && !slices.ContainsFunc(p.CIChecks, func(c CICheck) bool { return !c.Passed })
	return s.settings.AutoMerge != "" && p.Clean && !p.Draft && !p.ChangesRequested && passedCI && !needsDraft(s.run.Status)
}

// newFeedback returns the comments of trusted people, and the failed CI checks, that no task covers yet.
func (s itemState) newFeedback() (feedback []run.FeedbackItem) {
	for _, c := range s.pull.Comments {
		if _, isCommand := parseCommand(c.Comment); c.By.Trusted && c.Marker == "" && !c.Resolved && !isCommand && c.Text != "" {
			feedback = append(feedback, run.FeedbackItem{Key: c.ID, From: c.By.Name, Thread: c.Thread, File: c.File, Line: c.Line, Text: c.Text})
		}
	}
	for _, c := range s.pull.CIChecks {
		if c.Failed {
			feedback = append(feedback, run.FeedbackItem{Key: string(s.pull.Head) + ":" + c.Name, CICheck: c.Name})
		}
	}
	return slices.DeleteFunc(feedback, func(r run.FeedbackItem) bool { return s.run.HasTaskFor(r.Key) })
}

// maxFeedback is the size limit of a comment or a CI log in a task, in bytes.
const maxFeedback = 12 << 10
