package delivery

import (
	"context"
	"fmt"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/engine/remote"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// observe reads a work item's ticket, pull request, run and remote branch. It fails if any of them cannot be
// read, so that the rules never decide on partial facts.
func (r *Reconciler) observe(ctx context.Context, item WorkItem) (s itemState, err error) {
	s = itemState{WorkItem: item, settings: r.Settings.GitHub, now: time.Now(), unattended: r.Unattended, canResume: r.Runs.CanResume(item.Run), hasForge: r.Forge != nil}
	// The ticket is read before the pull request. If a merge has closed the ticket, the merge is then seen too.
	if item.Ticket != (Ref{}) {
		tracker := r.Trackers[item.Ticket.Tracker]
		if tracker == nil {
			return s, fmt.Errorf("the settings have no %q section to reach it by", item.Ticket.Tracker)
		}
		ticket, err := tracker.Ticket(ctx, item.Ticket.Key)
		if err != nil {
			return s, err
		}
		s.ticket, s.goal = &ticket, r.Masker.Mask(ticket.Goal())
	}
	if item.PullNumber != 0 {
		if r.Forge == nil {
			return s, fmt.Errorf("the settings have no %q section to reach its pull request by", GitHub)
		}
		pull, err := r.Forge.Pull(ctx, item.PullNumber)
		if err != nil {
			return s, err
		}
		s.pull = &pull
	}
	if s.run, err = r.readCurrentRun(ctx, item); err != nil {
		return s, err
	}
	if item.AfterMergeFailure != "" && s.pullMerged() {
		later, err := r.laterDeployment(ctx, s.pull)
		if s.deployedLater = later != ""; err != nil {
			return s, err
		}
	}
	if s.run != nil { // Another machine may have made the run's commits.
		if err := r.Machine.FetchCommits(ctx, item.Run, s.run.Base, s.run.Head); err != nil {
			return s, err
		}
	}
	if !s.publishable() || item.Branch == "" {
		return s, nil
	}
	if !s.pullAtHead() {
		s.branch, err = r.readBranch(ctx, item.Branch, s.run.Head)
	} else if s.pull.Conflicts {
		// The forge may still report a conflict that the run's own merge of the base has resolved.
		var base remoteBranch
		if base, err = r.readBranch(ctx, s.pull.Base, s.run.Head); base.hasTheirs {
			s.baseTip = base.tip
		}
	}
	return s, err
}

// readCurrentRun returns a work item's run, or nil if that run has not started or has been pruned.
func (r *Reconciler) readCurrentRun(ctx context.Context, item WorkItem) (*runView, error) {
	if item.Run == "" {
		return nil, nil
	}
	v, err := r.readRun(ctx, item.Run)
	if item.outlivedItsRun(v) {
		return nil, err
	}
	return v, err
}

func (r *Reconciler) readRun(ctx context.Context, id run.ID) (v *runView, err error) {
	log := r.Store.Log(id)
	if err := log.Reap(ctx); err != nil {
		return nil, err
	}
	err = log.View(ctx, func(s *run.State) {
		if now := time.Now(); s.Seq > 0 {
			v = &runView{Status: report.StatusOf(s, now), External: s.External, seq: s.Seq, answers: s.Answers, needsResume: s.NeedsResume(now), halting: s.Halt != nil, compensating: s.Compensating}
			v.userCommits, v.requestedGoal = remote.UserCommits(s), s.RequestedGoal()
		}
	})
	return v, err
}

func (r *Reconciler) readBranch(ctx context.Context, name string, head change.Commit) (remoteBranch, error) {
	tip, err := r.fetch(ctx, name)
	if err != nil || tip == "" || tip == head {
		return remoteBranch{tip: tip, lacksOurs: tip == ""}, err
	}
	fork, err := r.Repo.MergeBase(ctx, tip, head)
	return remoteBranch{tip: tip, lacksOurs: fork != head, hasTheirs: fork != tip}, err
}
