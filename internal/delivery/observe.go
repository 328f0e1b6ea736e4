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
func (d *Reconciler) observe(ctx context.Context, c WorkItem) (s itemState, err error) {
	s = itemState{WorkItem: c, settings: d.Settings.GitHub, now: time.Now(), unattended: d.Unattended, canResume: d.Runs.CanResume(c.Run), hasForge: d.Forge != nil}
	// The ticket is read before the pull request. If a merge has closed the ticket, the merge is then seen
	// too.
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
		if c.outlivedItsRun(s.run) {
			s.run = nil
		}
	}
	if s.run != nil { // Another machine may have made the run's commits.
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

func (d *Reconciler) readRun(ctx context.Context, id run.ID) (v *runView, err error) {
	log := d.Store.Log(id)
	if err := log.Reap(ctx); err != nil {
		return nil, err
	}
	err = log.View(ctx, func(s *run.State) {
		if now := time.Now(); s.Seq > 0 {
			v = &runView{Status: report.StatusOf(s, now), External: s.External, seq: s.Seq, answers: s.Answers, needsResume: s.NeedsResume(now), halting: s.Halt != nil, compensating: s.Compensating}
			v.userCommits = remote.UserCommits(s)
		}
	})
	return v, err
}

func (d *Reconciler) readBranch(ctx context.Context, name string, head change.Commit) (remoteBranch, error) {
	tip, err := d.fetch(ctx, name)
	if err != nil || tip == "" || tip == head {
		return remoteBranch{tip: tip, lacksOurs: tip == ""}, err
	}
	fork, err := d.Repo.MergeBase(ctx, tip, head)
	return remoteBranch{tip: tip, lacksOurs: fork != head, hasTheirs: fork != tip}, err
}
