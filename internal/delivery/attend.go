package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/run"
)

// Request turns a ticket into the request for its run, which exists already if
// the ticket's work is under way. An id, if given, names a new run.
func (d *Desk) Request(ctx context.Context, ref Ref, id run.ID) (app.Request, Case, error) {
	tracker := d.Trackers[ref.Tracker]
	t, err := tracker.Ticket(ctx, ref.Key)
	if err != nil {
		return app.Request{}, Case{}, fmt.Errorf("read ticket %s: %w", ref, err)
	}
	c, err := d.load(ctx, t.caseKey())
	if err == nil && c.Open && c.Pull != 0 { // Its pull request may have been closed since.
		var s situation
		s, err = d.look(ctx, c.Key)
		c = s.Case
	}
	switch {
	case err != nil:
	case t.Closed:
		err = fmt.Errorf("ticket %s is closed: reopen it first", ref)
	case len(t.BlockedBy) > 0:
		err = fmt.Errorf("ticket %s is blocked by %s: finish that first, or remove the link", ref, english.List(t.BlockedBy))
	case !c.underWay():
		c, err = d.caseFor(ctx, t)
		c.Run = cmp.Or(id, c.Run)
	case id != "" && id != c.Run:
		err = fmt.Errorf("ticket %s has the run %s already: leave out --id to go on with it", ref, c.Run)
	}
	if err != nil {
		return app.Request{}, c, err
	}
	c.ByHand, c.Withdrawn = true, false
	images, err := tracker.Images(ctx, t)
	return app.Request{ID: c.Run, Goal: t.Goal(), Attachments: images}, c, err
}

func (c Case) underWay() bool { return c.Open || c.Withdrawn && !c.Finished }

// CaseOf returns the open case of a run, or else its own, which may be new.
func (d *Desk) CaseOf(ctx context.Context, id run.ID) (Case, error) {
	cases, err := d.openCases(ctx)
	for _, c := range cases {
		if c.Run == id {
			return c, err
		}
	}
	c, loadErr := d.load(ctx, runKey(id))
	if c.Key == "" {
		c = newCase(runKey(id), id)
	}
	return c, cmp.Or(err, loadErr)
}

// Attend takes a case on for a run at a terminal, and keeps its ticket up to date until stop is called.
func (d *Desk) Attend(ctx context.Context, c Case) (stop func(), err error) {
	if err := d.enter(ctx, c); err != nil {
		return nil, err
	}
	poll := time.Duration(d.Engine.Settings.GitHub.Poll)
	if c.Ticket.Tracker == Linear {
		poll = time.Duration(d.Engine.Settings.Linear.Poll)
	}
	// A look that has begun is seen through, since one that is cut short cannot tell what it did.
	stopped := make(chan struct{})
	d.agenda.all.Go(func() {
		var pulse string
		for polled := time.Now(); c.Ticket != (Ref{}); {
			select {
			case <-stopped:
				return
			case <-time.After(watchEvery):
			}
			if v, _ := d.view(ctx, c.Run); v.pulse() != pulse || time.Since(polled) > poll { // The run meets any error too.
				pulse, polled = v.pulse(), time.Now()
				d.planLook(c.Key)
			}
			d.agenda.dispatch(ctx, d.Warn)
		}
	})
	return func() { close(stopped); d.agenda.all.Wait() }, nil
}

// enter stores a case, without undoing what another process has done in it meanwhile.
func (d *Desk) enter(ctx context.Context, c Case) error {
	unlock, err := d.Store.Lock(ctx, c.Key)
	if err != nil {
		return err
	}
	defer unlock()
	stored, err := d.load(ctx, c.Key)
	switch {
	case err != nil:
		return err
	case stored.Run == c.Run:
		stored.ByHand, stored.Withdrawn = c.ByHand, c.Withdrawn
		c = stored
	case stored.underWay():
		return fmt.Errorf("%s has just been given the run %s: try again to follow it", c.name(), stored.Run)
	}
	c.Open = true
	return d.save(ctx, c)
}

// Outcome is what became of a run's branch.
type Outcome struct {
	// URL is that of the pull request, if there is one.
	URL           string
	Draft, Closed bool
	// MoreWork says that the run must be resumed first, as to merge what others have pushed.
	MoreWork bool
}

// deliverTries is how often a person at a terminal waits for an outage to pass.
const deliverTries = 4

// Deliver pushes a run that has stopped, opens or updates its pull request, and tells its ticket.
func (d *Desk) Deliver(ctx context.Context, c Case) (Outcome, error) {
	for try := 1; ; try++ {
		s, err := d.look(ctx, c.Key)
		if _, passing := errors.AsType[Outage](err); !passing || try == deliverTries {
			return Outcome{URL: s.PullURL, Draft: s.run != nil && draft(s.run.Status), Closed: s.closed(), MoreWork: s.run != nil && s.run.due}, err
		}
		d.Warn(fmt.Errorf("%w; trying again", err))
		select {
		case <-ctx.Done():
			return Outcome{}, ctx.Err()
		case <-time.After(backoff(try - 1)):
		}
	}
}
