package delivery

import (
	"cmp"
	"context"
	"fmt"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/run"
)

// openItem creates the work item for a ticket. It chooses the run's id before the run exists.
type openItem struct{}

func (openItem) apply(ctx context.Context, rc *reconciliation) error {
	item, err := rc.newItemFor(ctx, *rc.ticket)
	if err == nil {
		rc.WorkItem = item
	}
	return err
}

// newItemFor returns a new work item for a ticket, without storing it.
func (r *Reconciler) newItemFor(ctx context.Context, t Ticket) (WorkItem, error) {
	stem := slug(t.Key, 2)
	if t.Tracker == GitHub {
		stem = "issue-" + stem
	}
	id, err := r.unusedRunID(ctx, stem)
	item := newWorkItem(t.itemKey(), id)
	if item.Ticket = t.Ref; t.Labelled != nil {
		item.LabelledAt = t.Labelled.At
	}
	for _, comment := range t.Comments {
		if _, ok := parseCommand(comment); ok {
			item.OldCommands = append(item.OldCommands, comment.ID)
		}
	}
	return item, err
}

// setWithdrawn records whether the work is withdrawn, and the time of the ticket's current label.
type setWithdrawn bool

func (w setWithdrawn) apply(_ context.Context, rc *reconciliation) error {
	if rc.Withdrawn = bool(w); rc.ticket.Labelled != nil {
		rc.LabelledAt = rc.ticket.Labelled.At
	}
	return nil
}

// startRun starts the run from the base branch as the remote has it now.
type startRun struct{}

func (startRun) apply(ctx context.Context, rc *reconciliation) (err error) {
	request := app.Request{ID: rc.Run, Goal: rc.Goal, Workflow: rc.Workflow}
	if rc.ticket != nil {
		request.Goal, request.FromTicket = rc.ticket.Goal(), true
		if request.TicketImages, err = rc.Trackers[rc.Ticket.Tracker].Images(ctx, *rc.ticket); err != nil {
			return err
		}
	}
	if rc.hasForge {
		if rc.Base == "" {
			if rc.Base, err = rc.baseBranch(ctx); err != nil {
				return err
			}
		}
		if tip, err := rc.fetch(ctx, rc.Base); err != nil || tip == "" {
			return cmp.Or(err, fmt.Errorf("%s has no branch %s to start from: set github.base", rc.Remote.Name, rc.Base))
		}
		request.Base = rc.Remote.Name + "/" + rc.Base
	}
	_, err = rc.Runs.Start(ctx, request)
	return err
}

// resumeRun resumes a run that has work to do and no process.
type resumeRun struct{}

func (resumeRun) apply(ctx context.Context, rc *reconciliation) error {
	if err := rc.Runs.Resume(ctx, rc.Run); err != nil {
		return resumeError{err}
	}
	return nil
}

// postInput gives the run an input. If that gives the run work, a later step resumes the run, once all
// waiting inputs are posted.
type postInput struct{ input run.Input }

func (p postInput) apply(ctx context.Context, rc *reconciliation) error {
	_, err := rc.Store.Log(rc.Run).Post(ctx, p.input)
	return err
}

// startFeedbackRound turns feedback into tasks, and adds the logs of the CI checks that failed.
type startFeedbackRound struct{ items []run.FeedbackItem }

func (round startFeedbackRound) apply(ctx context.Context, rc *reconciliation) error {
	for i, r := range round.items {
		r.Text = rc.excerpt(r.Text, maxFeedback)
		for _, c := range rc.pull.CIChecks {
			if c.Failed && c.Name == r.CICheck {
				log, err := rc.Forge.CILog(ctx, c)
				if err != nil {
					return err
				}
				r.Text += rc.excerpt(log, maxFeedback) + "\n"
			}
		}
		round.items[i].Text = r.Text
	}
	return postInput{run.Feedback{Head: rc.run.Head, Items: round.items}}.apply(ctx, rc)
}

// mergePull merges the pull request, with the method that the autoMerge setting names.
type mergePull struct{}

func (mergePull) apply(ctx context.Context, rc *reconciliation) error {
	return rc.Forge.Merge(ctx, *rc.pull, rc.settings.AutoMerge)
}
