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
func (d *Reconciler) Request(ctx context.Context, ref Ref, id run.ID) (app.Request, WorkItem, error) {
	tracker := d.Trackers[ref.Tracker]
	t, err := tracker.Ticket(ctx, ref.Key)
	if err != nil {
		return app.Request{}, WorkItem{}, fmt.Errorf("read ticket %s: %w", ref, err)
	}
	c, err := d.loadItem(ctx, t.itemKey())
	if err == nil && c.Open && c.PullNumber != 0 { // Its pull request may have been closed since.
		var s itemState
		s, err = d.reconcile(ctx, c.Key)
		c = s.WorkItem
	}
	switch {
	case err != nil:
	case t.Closed:
		err = fmt.Errorf("ticket %s is closed: reopen it first", ref)
	case len(t.BlockedBy) > 0:
		err = fmt.Errorf("ticket %s is blocked by %s: finish that first, or remove the link", ref, english.List(t.BlockedBy))
	case !c.inProgress():
		c, err = d.newItemFor(ctx, t)
		c.Run = cmp.Or(id, c.Run)
	case id != "" && id != c.Run:
		err = fmt.Errorf("ticket %s has the run %s already: leave out --id to go on with it", ref, c.Run)
	}
	if err != nil {
		return app.Request{}, c, err
	}
	c.Manual, c.Withdrawn = true, false
	images, err := tracker.Images(ctx, t)
	return app.Request{ID: c.Run, Goal: t.Goal(), Attachments: images}, c, err
}

func (c WorkItem) inProgress() bool { return c.Open || c.Withdrawn && !c.Finished }

// ItemOf returns the open case of a run, or else its own, which may be new.
func (d *Reconciler) ItemOf(ctx context.Context, id run.ID) (WorkItem, error) {
	cases, err := d.openItems(ctx)
	for _, c := range cases {
		if c.Run == id {
			return c, err
		}
	}
	c, loadErr := d.loadItem(ctx, runKey(id))
	if c.Key == "" {
		c = newWorkItem(runKey(id), id)
	}
	return c, cmp.Or(err, loadErr)
}

// WatchTicket keeps an item's ticket up to date, and passes the ticket's commands and edits on
// to the run, until stop is called. It does nothing for an item without a ticket.
func (d *Reconciler) WatchTicket(ctx context.Context, c WorkItem) (stop func()) {
	poll := time.Duration(d.Settings.GitHub.Poll)
	if c.Ticket.Tracker == Linear {
		poll = time.Duration(d.Settings.Linear.Poll)
	}
	// A look that has begun is seen through, since one that is cut short cannot tell what it did.
	stopped := make(chan struct{})
	d.queue.wg.Go(func() {
		var pulse string
		for polled := time.Now(); c.Ticket != (Ref{}); {
			select {
			case <-stopped:
				return
			case <-time.After(watchEvery):
			}
			if v, _ := d.readRun(ctx, c.Run); v.fingerprint() != pulse || time.Since(polled) > poll { // The run meets any error too.
				pulse, polled = v.fingerprint(), time.Now()
				d.enqueueItem(c.Key)
			}
			d.queue.dispatch(ctx, d.Warn)
		}
	})
	return func() { close(stopped); d.queue.wg.Wait() }
}

// Register stores a case, without undoing what another process has done in it meanwhile.
func (d *Reconciler) Register(ctx context.Context, c WorkItem) error {
	unlock, err := d.Store.Lock(ctx, c.Key)
	if err != nil {
		return err
	}
	defer unlock()
	stored, err := d.loadItem(ctx, c.Key)
	switch {
	case err != nil:
		return err
	case stored.Run == c.Run:
		stored.Manual, stored.Withdrawn = c.Manual, c.Withdrawn
		c = stored
	case stored.inProgress():
		return fmt.Errorf("%s has just been given the run %s: try again to follow it", c.name(), stored.Run)
	}
	c.Open = true
	return d.saveItem(ctx, c)
}

// Outcome is what became of a run's branch.
type Outcome struct {
	// URL is that of the pull request, if there is one.
	URL           string
	Draft, Closed bool
}

// deliverTries is how often a person at a terminal waits for an outage to pass.
const deliverTries = 4

// Deliver pushes a run that has stopped, opens or updates its pull request, and tells its ticket.
func (d *Reconciler) Deliver(ctx context.Context, c WorkItem) (Outcome, error) {
	for try := 1; ; try++ {
		s, err := d.reconcile(ctx, c.Key)
		if _, passing := errors.AsType[Outage](err); !passing || try == deliverTries {
			return Outcome{URL: s.PullURL, Draft: s.run != nil && needsDraft(s.run.Status), Closed: s.pullClosed()}, err
		}
		d.Warn(fmt.Errorf("%w; trying again", err))
		select {
		case <-ctx.Done():
			return Outcome{}, ctx.Err()
		case <-time.After(backoff(try - 1)):
		}
	}
}
