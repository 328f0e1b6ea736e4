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

func (openItem) apply(ctx context.Context, l *reconciliation) error {
	c, err := l.newItemFor(ctx, *l.ticket)
	if err == nil {
		l.WorkItem = c
	}
	return err
}

// newItemFor returns a new work item for a ticket, without storing it.
func (d *Reconciler) newItemFor(ctx context.Context, t Ticket) (WorkItem, error) {
	stem := slug(t.Key, 2)
	if t.Tracker == GitHub {
		stem = "issue-" + stem
	}
	id, err := d.unusedRunID(ctx, stem)
	c := newWorkItem(t.itemKey(), id)
	if c.Ticket = t.Ref; t.Labelled != nil {
		c.LabelledAt = t.Labelled.At
	}
	for _, comment := range t.Comments {
		if _, ok := parseCommand(comment); ok {
			c.OldCommands = append(c.OldCommands, comment.ID)
		}
	}
	return c, err
}

// setWithdrawn records whether the work is withdrawn, and the time of the ticket's current label.
type setWithdrawn bool

func (w setWithdrawn) apply(_ context.Context, l *reconciliation) error {
	if l.Withdrawn = bool(w); l.ticket.Labelled != nil {
		l.LabelledAt = l.ticket.Labelled.At
	}
	return nil
}

// startRun starts the run from the base branch as the remote has it now.
type startRun struct{}

func (startRun) apply(ctx context.Context, l *reconciliation) (err error) {
	request := app.Request{ID: l.Run, Goal: l.Goal, Workflow: l.Workflow}
	if l.ticket != nil {
		request.Goal = l.ticket.Goal()
		if request.Attachments, err = l.Trackers[l.Ticket.Tracker].Images(ctx, *l.ticket); err != nil {
			return err
		}
	}
	if l.hasForge {
		if l.Base == "" {
			if l.Base, err = l.baseBranch(ctx); err != nil {
				return err
			}
		}
		if tip, err := l.fetch(ctx, l.Base); err != nil || tip == "" {
			return cmp.Or(err, fmt.Errorf("%s has no branch %s to start from: set github.base", l.Remote.Name, l.Base))
		}
		request.Base = l.Remote.Name + "/" + l.Base
	}
	_, err = l.Runs.Start(ctx, request)
	return err
}

// resumeRun resumes a run that has work to do and no process.
type resumeRun struct{}

func (resumeRun) apply(ctx context.Context, l *reconciliation) error {
	return l.Runs.Resume(ctx, l.Run)
}

// postInput gives the run an input. If that gives the run work, a later step resumes the run, once all
// waiting inputs are posted.
type postInput struct{ input run.Input }

func (p postInput) apply(ctx context.Context, l *reconciliation) error {
	_, err := l.Store.Log(l.Run).Post(ctx, p.input)
	return err
}

// startFeedbackRound turns feedback into tasks, and adds the logs of the CI checks that failed.
type startFeedbackRound struct{ items []run.FeedbackItem }

func (t startFeedbackRound) apply(ctx context.Context, l *reconciliation) error {
	for i, r := range t.items {
		for _, c := range l.pull.CIChecks {
			if c.Failed && c.Name == r.CICheck {
				log, err := l.Forge.CILog(ctx, c)
				if err != nil {
					return err
				}
				r.Text += clip(log, maxFeedback) + "\n"
			}
		}
		t.items[i].Text = l.Masker.Mask(r.Text)
	}
	return postInput{run.Feedback{Head: l.run.Head, Items: t.items}}.apply(ctx, l)
}

// mergePull merges the pull request, with the method that the autoMerge setting names.
type mergePull struct{}

func (mergePull) apply(ctx context.Context, l *reconciliation) error {
	return l.Forge.Merge(ctx, *l.pull, l.settings.AutoMerge)
}
