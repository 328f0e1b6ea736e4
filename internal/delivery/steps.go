package delivery

import (
	"cmp"
	"context"
	"fmt"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/run"
)

// openCase gives a ticket its run's id, before there is such a run.
type openCase struct{}

func (openCase) take(ctx context.Context, l *look) error {
	c, err := l.caseFor(ctx, *l.ticket)
	if err == nil {
		l.Case = c
	}
	return err
}

func (d *Desk) caseFor(ctx context.Context, t Ticket) (Case, error) {
	stem := slug(t.Key, 2)
	if t.Tracker == GitHub {
		stem = "issue-" + stem
	}
	id, err := d.freeID(ctx, stem)
	c := newCase(t.caseKey(), id)
	if c.Ticket = t.Ref; t.Labelled != nil {
		c.Asked = t.Labelled.At
	}
	for _, comment := range t.Comments {
		if _, ok := parseCommand(comment); ok {
			c.Earlier = append(c.Earlier, comment.ID)
		}
	}
	return c, err
}

type setWithdrawn bool

func (w setWithdrawn) take(_ context.Context, l *look) error {
	if l.Withdrawn = bool(w); l.ticket.Labelled != nil {
		l.Asked = l.ticket.Labelled.At
	}
	return nil
}

// start begins the run from the base as the remote has it now.
type start struct{}

func (start) take(ctx context.Context, l *look) (err error) {
	request := app.Request{ID: l.Run, Goal: l.Goal, Workflow: l.Workflow}
	if l.ticket != nil {
		request.Goal = l.ticket.Goal()
		if request.Attachments, err = l.Trackers[l.Ticket.Tracker].Images(ctx, *l.ticket); err != nil {
			return err
		}
	}
	if l.publishes {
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
	_, err = l.Host.Start(ctx, request)
	return err
}

type resume struct{}

func (resume) take(ctx context.Context, l *look) error {
	_, err := l.Host.Start(ctx, app.Request{ID: l.Run})
	return err
}

// post gives the run an input. The next move resumes it, if that gives it work.
type post struct{ input run.Input }

func (p post) take(ctx context.Context, l *look) error {
	_, err := l.Store.Log(l.Run).Post(ctx, p.input)
	return err
}

// takeUp turns feedback into tasks, with the logs of the checks that failed.
type takeUp struct{ remarks []run.FeedbackItem }

func (t takeUp) take(ctx context.Context, l *look) error {
	for i, r := range t.remarks {
		for _, c := range l.pull.Checks {
			if c.Failed && c.Name == r.CICheck {
				log, err := l.Forge.Log(ctx, c)
				if err != nil {
					return err
				}
				r.Text += clip(log, maxRemark) + "\n"
			}
		}
		t.remarks[i].Text = l.Engine.Checker.Mask(r.Text)
	}
	return post{run.Feedback{Head: l.run.Head, Items: t.remarks}}.take(ctx, l)
}

type merge struct{}

func (merge) take(ctx context.Context, l *look) error {
	return l.Forge.Merge(ctx, *l.pull, l.settings.AutoMerge)
}
