package delivery

import (
	"context"
	"fmt"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/engine"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// situation is all that is known of a case at one moment.
type situation struct {
	Case
	settings config.GitHub
	now      time.Time
	// hosted says that runs can be started, and publishes that there is a forge.
	hosted, publishes bool

	// Each is nil if the case has none.
	ticket *Ticket
	run    *runView
	pull   *Pull
	// goal is the ticket's, with its secrets masked as the run's are.
	goal string
	// branch is read only if the run is at rest, and its head may not be the remote's.
	branch remoteBranch
	// baseTip is read only if the pull request conflicts.
	baseTip change.Commit
	// trouble says why the last move failed.
	trouble string
}

// runView is what delivery needs of a run's state.
type runView struct {
	report.Status
	run.External
	seq     int64
	answers int
	// due says that it has work and no process.
	due    bool
	origin git.UserCommits
	// A run that is on its way to stopping, or that undoes its work, takes no more.
	halting, compensating bool
}

// remoteBranch is how the remote's branch stands to the run's head.
type remoteBranch struct {
	tip change.Commit // empty if there is no such branch
	// lacksOurs and hasTheirs say that each side has commits which the other lacks.
	lacksOurs, hasTheirs bool
}

func (d *Desk) view(ctx context.Context, id run.ID) (v *runView, err error) {
	log := d.Store.Log(id)
	if err := log.Reap(ctx); err != nil {
		return nil, err
	}
	err = log.View(ctx, func(s *run.State) {
		if now := time.Now(); s.Seq > 0 {
			v = &runView{Status: report.StatusOf(s, now), External: s.External, seq: s.Seq, answers: s.Answers, due: s.NeedsResume(now), halting: s.Halt != nil, compensating: s.Compensating}
			v.origin = engine.OriginOf(s)
		}
	})
	return v, err
}

// read fails as a whole, so that nothing is ever decided on half the facts.
func (d *Desk) read(ctx context.Context, c Case) (s situation, err error) {
	s = situation{Case: c, settings: d.Engine.Settings.GitHub, now: time.Now(), hosted: d.Host != nil, publishes: d.Forge != nil}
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
		s.ticket, s.goal = &ticket, d.Engine.Checker.Mask(ticket.Goal())
	}
	if c.Pull != 0 {
		if d.Forge == nil {
			return s, fmt.Errorf("the settings have no %q section to reach its pull request by", GitHub)
		}
		pull, err := d.Forge.Pull(ctx, c.Pull)
		if err != nil {
			return s, err
		}
		s.pull = &pull
	}
	if c.Run != "" {
		if s.run, err = d.view(ctx, c.Run); err != nil {
			return s, err
		}
	}
	if s.run != nil { // Another machine may have landed these.
		if err := d.Engine.Exchange.Need(ctx, c.Run, s.run.Base, s.run.Head); err != nil {
			return s, err
		}
	}
	if !s.publishable() || c.Branch == "" {
		return s, nil
	}
	if !s.inStep() {
		s.branch, err = d.readBranch(ctx, c.Branch, s.run.Head)
	} else if s.pull.Conflicts {
		s.baseTip, err = d.fetch(ctx, s.pull.Base)
	}
	return s, err
}

func (d *Desk) readBranch(ctx context.Context, name string, head change.Commit) (remoteBranch, error) {
	tip, err := d.fetch(ctx, name)
	if err != nil || tip == "" || tip == head {
		return remoteBranch{tip: tip, lacksOurs: tip == ""}, err
	}
	fork, err := d.Engine.Repo.MergeBase(ctx, tip, head)
	return remoteBranch{tip: tip, lacksOurs: fork != head, hasTheirs: fork != tip}, err
}

// atRest says that nothing will change the run unless it is prompted.
func (v *runView) atRest() bool { return v != nil && !v.Live && !v.due }

func (v *runView) done() bool { return v.atRest() && v.State == run.RunDone }

// publishable says that the run has stopped, with commits that people should see.
func (s situation) publishable() bool {
	return s.publishes && !s.Withdrawn && !s.closed() && s.run.atRest() && s.run.State != run.RunCancelled && s.run.Head != s.run.Base
}

// inStep says that the pull request shows the run's head.
func (s situation) inStep() bool { return s.pull != nil && s.pull.Head == s.run.Head }

func (s situation) closed() bool { return s.pull != nil && s.pull.Closed }

func (s situation) merged() bool { return s.pull != nil && s.pull.Merged != "" }

// wanted says that whoever asked for the work still does.
func (s situation) wanted() bool {
	switch t := s.ticket; {
	case t == nil:
		return true
	case s.Withdrawn && !s.ByHand:
		return t.asksForWork()
	default:
		return !t.Closed && (s.ByHand || t.Labelled != nil)
	}
}

// over says that the work has come to its end, well or badly.
func (s situation) over() bool {
	return s.Finished || s.pull == nil && s.run.done() && (!s.publishes || s.run.Head == s.run.Base)
}

// rests says that nothing is left to watch for, but a new request.
func (s situation) rests() bool {
	return s.over() || s.Withdrawn && s.pull == nil && (s.run == nil || s.run.atRest())
}

// draft says that something about the run is unfinished, degraded or unverified.
func draft(status report.Status) bool {
	for _, t := range status.Tasks {
		if t.State == run.Degraded {
			return true
		}
	}
	return status.State != run.RunDone || len(status.RedGates) > 0 || len(status.Gates) == 0
}
