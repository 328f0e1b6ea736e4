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

// Request returns the request for a ticket's run, and the ticket's work item. The run exists already if work
// on the ticket is in progress. id, if given, names a new run.
func (d *Reconciler) Request(ctx context.Context, ref Ref, id run.ID) (app.Request, WorkItem, error) {
	tracker := d.Trackers[ref.Tracker]
	t, err := tracker.Ticket(ctx, ref.Key)
	if err != nil {
		return app.Request{}, WorkItem{}, fmt.Errorf("read ticket %s: %w", ref, err)
	}
	c, err := d.loadItem(ctx, t.itemKey())
	if err == nil && c.Open && c.PullNumber != 0 { // The pull request may have been closed since the item was saved.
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

// outlivedItsRun reports whether the item's run has been pruned. v is the run that
// has that id now, or nil. A run that began after the item's last push is another run.
func (c WorkItem) outlivedItsRun(v *runView) bool {
	return (c.Finished || !c.inProgress()) && (v == nil || !c.PushedAt.IsZero() && c.PushedAt.Before(v.Began))
}

// ItemOf returns the open work item that a run belongs to. Without one, it returns an item for the run
// alone, which may be new.
func (d *Reconciler) ItemOf(ctx context.Context, id run.ID) (WorkItem, error) {
	items, err := d.openItems(ctx)
	for _, c := range items {
		if c.Run == id {
			return c, err
		}
	}
	c, loadErr := d.loadCurrentItem(ctx, runKey(id))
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
	// stop waits for a reconciliation and does not cancel it, since a cancelled request may or may not have
	// taken effect.
	stopped := make(chan struct{})
	d.queue.wg.Go(func() {
		var fingerprint string
		for polled := time.Now(); c.Ticket != (Ref{}); {
			select {
			case <-stopped:
				return
			case <-time.After(watchEvery):
			}
			if v, _ := d.readRun(ctx, c.Run); v.fingerprint() != fingerprint || time.Since(polled) > poll { // The engine gets the same error, and reports it.
				fingerprint, polled = v.fingerprint(), time.Now()
				d.enqueueItem(c.Key)
			}
			d.queue.dispatch(ctx, d.Warn)
		}
	})
	return func() { close(stopped); d.queue.wg.Wait() }
}

// Register stores a work item as open. It keeps what another process has recorded in the item meanwhile.
func (d *Reconciler) Register(ctx context.Context, c WorkItem) error {
	unlock, err := d.Store.Lock(ctx, c.Key)
	if err != nil {
		return err
	}
	defer unlock()
	stored, err := d.loadCurrentItem(ctx, c.Key)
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
	// URL is the pull request's address, if there is a pull request.
	URL           string
	Draft, Closed bool
}

// deliverTries limits how long a person at a terminal waits for an outage to pass.
const deliverTries = 4

// Deliver pushes the branch of a run that has stopped, opens or updates its pull request, and updates its
// ticket. If the run has more to do first, such as to merge commits that others pushed, Deliver resumes the
// run instead. Call it again when the run has stopped.
func (d *Reconciler) Deliver(ctx context.Context, c WorkItem) (Outcome, error) {
	for try := 1; ; try++ {
		s, err := d.reconcile(ctx, c.Key)
		if _, isOutage := errors.AsType[Outage](err); !isOutage || try == deliverTries {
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
