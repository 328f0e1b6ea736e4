package delivery

import (
	"context"
	"fmt"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/engine/remote"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// itemState is all that is known of a case at one moment.
type itemState struct {
	WorkItem
	settings config.GitHub
	now      time.Time
	// unattended is [Reconciler.Unattended], and canResume is the answer of [Runs.CanResume] for the item's run.
	unattended, canResume bool
	// hasForge is false if branches stay local.
	hasForge bool

	// Each is nil if the case has none.
	ticket *Ticket
	run    *runView
	pull   *PullRequest
	// goal is the ticket's, with its secrets masked as the run's are.
	goal string
	// branch is read only if the run is at rest, and its head may not be the remote's.
	branch remoteBranch
	// baseTip is read only if the pull request conflicts.
	baseTip change.Commit
	// stepError says why the last move failed.
	stepError string
}

// runView is what delivery needs of a run's state.
type runView struct {
	report.Status
	run.External
	seq     int64
	answers int
	// needsResume says that it has work and no process.
	needsResume bool
	origin      git.UserCommits
	// A run that is on its way to stopping, or that undoes its work, takes no more.
	halting, compensating bool
}

// remoteBranch is how the remote's branch stands to the run's head.
type remoteBranch struct {
	tip change.Commit // empty if there is no such branch
	// lacksOurs and hasTheirs say that each side has commits which the other lacks.
	lacksOurs, hasTheirs bool
}

func (d *Reconciler) readRun(ctx context.Context, id run.ID) (v *runView, err error) {
	log := d.Store.Log(id)
	if err := log.Reap(ctx); err != nil {
		return nil, err
	}
	err = log.View(ctx, func(s *run.State) {
		if now := time.Now(); s.Seq > 0 {
			v = &runView{Status: report.StatusOf(s, now), External: s.External, seq: s.Seq, answers: s.Answers, needsResume: s.NeedsResume(now), halting: s.Halt != nil, compensating: s.Compensating}
			v.origin = remote.UserCommits(s)
		}
	})
	return v, err
}

// observe fails as a whole, so that nothing is ever decided on half the facts.
func (d *Reconciler) observe(ctx context.Context, c WorkItem) (s itemState, err error) {
	s = itemState{WorkItem: c, settings: d.Settings.GitHub, now: time.Now(), unattended: d.Unattended, canResume: d.Runs.CanResume(c.Run), hasForge: d.Forge != nil}
	// The ticket comes first: if a merge has closed it, the merge is then seen too.
	if c.Ticket != (Ref{}) {
		tracker := d.Trackers[c.Ticket.Tracker]
		if tracker == nil {
			return s, fmt.Errorf("the settings have no %q section to reach it by", c.Ticket.Tracker)
		}
		ticket, err := tracker.Ticket(ctx, c.Ticket.Key)
		if err != nil {
			return s, err
		}
		s.ticket, s.goal = &ticket, d.Masker.Mask(ticket.Goal())
	}
	if c.PullNumber != 0 {
		if d.Forge == nil {
			return s, fmt.Errorf("the settings have no %q section to reach its pull request by", GitHub)
		}
		pull, err := d.Forge.Pull(ctx, c.PullNumber)
		if err != nil {
			return s, err
		}
		s.pull = &pull
	}
	if c.Run != "" {
		if s.run, err = d.readRun(ctx, c.Run); err != nil {
			return s, err
		}
	}
	if s.run != nil { // Another machine may have landed these.
		if err := d.Machine.FetchCommits(ctx, c.Run, s.run.Base, s.run.Head); err != nil {
			return s, err
		}
	}
	if !s.publishable() || c.Branch == "" {
		return s, nil
	}
	if !s.pullAtHead() {
		s.branch, err = d.readBranch(ctx, c.Branch, s.run.Head)
	} else if s.pull.Conflicts {
		s.baseTip, err = d.fetch(ctx, s.pull.Base)
	}
	return s, err
}

func (d *Reconciler) readBranch(ctx context.Context, name string, head change.Commit) (remoteBranch, error) {
	tip, err := d.fetch(ctx, name)
	if err != nil || tip == "" || tip == head {
		return remoteBranch{tip: tip, lacksOurs: tip == ""}, err
	}
	fork, err := d.Repo.MergeBase(ctx, tip, head)
	return remoteBranch{tip: tip, lacksOurs: fork != head, hasTheirs: fork != tip}, err
}

// idle says that nothing will change the run unless it is prompted.
func (v *runView) idle() bool { return v != nil && !v.Live && !v.needsResume }

func (v *runView) done() bool { return v.idle() && v.State == run.RunDone }

// publishable says that the run has stopped, with commits that people should see.
func (s itemState) publishable() bool {
	return s.hasForge && !s.Withdrawn && !s.pullClosed() && s.run.idle() && s.run.State != run.RunCancelled && s.run.Head != s.run.Base
}

// pullAtHead says that the pull request shows the run's head.
func (s itemState) pullAtHead() bool { return s.pull != nil && s.pull.Head == s.run.Head }

func (s itemState) pullClosed() bool { return s.pull != nil && s.pull.Closed }

func (s itemState) pullMerged() bool { return s.pull != nil && s.pull.Merged != "" }

// wanted says that whoever asked for the work still does.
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

// workEnded says that the work has come to its end, well or badly.
func (s itemState) workEnded() bool {
	return s.Finished || s.pull == nil && s.run.done() && (!s.hasForge || s.run.Head == s.run.Base)
}

// canClose says that nothing is left to watch for, but a new request.
func (s itemState) canClose() bool {
	return s.workEnded() || s.Withdrawn && s.pull == nil && (s.run == nil || s.run.idle())
}

// needsDraft says that something about the run is unfinished, degraded or unverified.
func needsDraft(status report.Status) bool {
	for _, t := range status.Tasks {
		if t.State == run.Degraded {
			return true
		}
	}
	return status.State != run.RunDone || len(status.RedGates) > 0 || len(status.Gates) == 0
}
