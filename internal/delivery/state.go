package delivery

import (
	"slices"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// itemState is a work item together with what was read about it at one moment. It is the only input of the rules.
type itemState struct {
	WorkItem
	settings config.GitHub
	now      time.Time
	// unattended is [Reconciler.Unattended], and canResume is the answer of [Runs.CanResume] for the item's run.
	unattended, canResume bool
	// hasForge is false if branches stay local.
	hasForge bool

	// Each of these is nil if the work item has none.
	ticket *Ticket
	run    *runView
	pull   *PullRequest
	// goal is the goal that the ticket gives now. Its secrets are masked, so that it
	// can be compared with the run's goal.
	goal string
	// branch is read only if the run can be published and no pull request shows the run's head.
	branch remoteBranch
	// baseTip is the remote's commit of the base branch. It is set only if the pull request conflicts, and the
	// run's branch lacks that commit.
	baseTip change.Commit
	// deployedLater reports whether afterMerge has run on a later commit. It is read only if afterMerge has failed.
	deployedLater bool
	// stepError is the error of the step that has just failed, for the progress comment.
	stepError string
	// passFailed is true once this pass has failed in a way that needs a person.
	passFailed bool
}

// runView is the part of a run's state that the rules need. A nil *runView is a run that has not started.
type runView struct {
	report.Status
	run.External
	// seq is the number of the run's last event, and answers counts the answers that people have given.
	seq     int64
	answers int
	// requestedGoal is [run.State.RequestedGoal].
	requestedGoal string
	// needsResume reports whether the run has work to do and no process.
	needsResume bool
	// userCommits holds the run's base, and the commits that the run was told to merge.
	userCommits git.UserCommits
	// halting reports whether the run is stopping, and compensating whether it is undoing its finished tasks.
	halting, compensating bool
}

// remoteBranch compares the remote branch with the run's head.
type remoteBranch struct {
	tip change.Commit // empty if there is no such branch
	// lacksOurs reports whether the run has commits that the remote lacks, and hasTheirs the reverse.
	lacksOurs, hasTheirs bool
}

// idle reports whether the run exists, has no process, and needs none until it gets an input.
func (v *runView) idle() bool { return v != nil && !v.Live && !v.needsResume }

func (v *runView) done() bool { return v.idle() && v.State == run.RunDone }

// triedToMerge reports whether the run has had a task to merge a commit, whether or not that landed.
func (v *runView) triedToMerge(tip change.Commit) bool {
	return slices.Contains(v.userCommits.Merged, tip)
}

// cancellable reports whether the run exists, and has neither ended nor begun to stop.
func (v *runView) cancellable() bool { return v != nil && !v.halting && !v.State.Over() }

// publishable reports whether the run has stopped with commits that belong in a pull request.
func (s itemState) publishable() bool {
	return s.hasForge && !s.Withdrawn && !s.pullClosed() && s.run.idle() && s.run.State != run.RunCancelled && s.run.Head != s.run.Base
}

// pullAtHead reports whether there is a pull request, and its head is the run's head.
func (s itemState) pullAtHead() bool { return s.pull != nil && s.pull.Head == s.run.Head }

func (s itemState) pullClosed() bool { return s.pull != nil && s.pull.Closed }

func (s itemState) pullMerged() bool { return s.pull != nil && s.pull.Merged != "" }

// wanted reports whether the ticket still asks for the work. Only a trusted person's label brings back work
// that was withdrawn, unless the run was started at a terminal.
func (s itemState) wanted() bool {
	switch t := s.ticket; {
	case t == nil:
		return true
	case s.Withdrawn && !s.Manual:
		return t.asksForWork()
	default:
		return !t.Closed && (s.Manual || t.Labelled != nil)
	}
}

// relabelled reports whether the ticket's label is newer than the label that the work item handles.
func (s itemState) relabelled() bool {
	return s.ticket != nil && s.ticket.Labelled != nil && s.ticket.Labelled.At.After(s.LabelledAt)
}

// workEnded reports whether the work item is finished, or its run is done and needs no pull request.
func (s itemState) workEnded() bool {
	return s.Finished || s.pull == nil && s.run.done() && (!s.hasForge || s.run.Head == s.run.Base)
}

// canClose reports whether nothing but a new request can give the work item more to do.
func (s itemState) canClose() bool {
	if s.run != nil && (s.AfterMergeFailure != "" || hasObstacle(s.run.Questions)) {
		return false
	}
	return s.workEnded() || s.Withdrawn && s.pull == nil && (s.run == nil || s.run.idle())
}

// needsDraft reports whether any part of the run is unfinished, degraded or unverified, or an amendment is open.
func needsDraft(status report.Status) bool {
	for _, t := range status.Tasks {
		if t.State == run.Degraded {
			return true
		}
	}
	return status.State != run.RunDone || len(status.RedGates) > 0 || len(status.Gates) == 0 || openAmendment(status) != nil
}

func (v *runView) task(id plan.ID) report.TaskStatus {
	if i := slices.IndexFunc(v.Tasks, func(t report.TaskStatus) bool { return t.ID == id }); i >= 0 {
		return v.Tasks[i]
	}
	return report.TaskStatus{}
}
