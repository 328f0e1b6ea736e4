package delivery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/store"
)

const (
	tick = 100 * time.Millisecond
	// watchEvery is how soon a run's progress, or a schedule, is noticed.
	watchEvery = 500 * time.Millisecond
	// webhookRetention is how long a webhook's id is kept to detect repeats. It is well beyond the time
	// within which senders repeat a webhook.
	webhookRetention = 14 * 24 * time.Hour
)

// Serve reconciles work items until ctx ends. It begins with a poll, which catches up on everything that was
// missed.
func (d *Reconciler) Serve(ctx context.Context) {
	defer d.queue.wg.Wait()
	settings, watched := d.Settings, map[string]watchedRun{}
	type routine struct {
		name  string
		every time.Duration
		do    func(context.Context) error
		next  time.Time
	}
	routines := []*routine{
		{name: "watch runs", every: watchEvery, do: func(ctx context.Context) error { return d.watch(ctx, watched) }},
		{name: "keep schedules", every: watchEvery, do: d.startDueSchedules},
		{name: "poll GitHub", every: time.Duration(settings.GitHub.Poll), do: func(ctx context.Context) error { return d.poll(ctx, GitHub) }},
		{name: "poll Linear", every: time.Duration(settings.Linear.Poll), do: func(ctx context.Context) error { return d.poll(ctx, Linear) }},
		{name: "forget old webhooks", every: 24 * time.Hour, do: func(ctx context.Context) error {
			return d.Store.ForgetWebhooks(ctx, time.Now().Add(-webhookRetention))
		}},
	}
	d.queue.hasWebhooks.Store(true)
	for ctx.Err() == nil {
		if d.queue.hasWebhooks.Swap(false) {
			d.enqueue("read webhooks", d.readWebhooks)
		}
		for _, r := range routines {
			if now := time.Now(); !now.Before(r.next) {
				r.next = now.Add(r.every)
				d.enqueue(r.name, r.do)
			}
		}
		d.queue.dispatch(ctx, d.Warn)
		select {
		case <-ctx.Done():
		case <-time.After(tick):
		}
	}
}

func (d *Reconciler) enqueue(name string, do func(context.Context) error) {
	d.queue.add(name, func(ctx context.Context) error {
		if err := do(ctx); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
}

func (d *Reconciler) enqueueItem(key string) {
	d.queue.add(key, func(ctx context.Context) error {
		_, err := d.reconcile(ctx, key)
		return err
	})
}

// poll enqueues everything that a webhook from sender could have enqueued.
func (d *Reconciler) poll(ctx context.Context, sender string) error {
	items, err := d.openItems(ctx)
	if err != nil {
		return err
	}
	for _, c := range items {
		if c.Ticket.Tracker == sender || sender == GitHub && (c.PullNumber != 0 || c.Ticket.Tracker == "") {
			d.enqueueItem(c.Key)
		}
	}
	if sender == GitHub {
		d.enqueueTriggers(func(config.Trigger) bool { return true })
	}
	if d.Trackers[sender] == nil {
		return nil
	}
	keys, err := d.Trackers[sender].Labelled(ctx)
	for _, key := range keys {
		d.enqueueItem(Ref{sender, key}.itemKey())
	}
	return err
}

func (d *Reconciler) readWebhooks(ctx context.Context) error {
	items, err := d.openItems(ctx)
	if err != nil {
		return err
	}
	subjects, err := d.Store.TakeWebhooks(ctx)
	for _, subject := range subjects {
		switch kind, _, _ := strings.Cut(subject, ":"); {
		case d.Trackers[kind] != nil:
			d.enqueueItem(subject)
		case kind == "branch":
			d.enqueueTriggers(func(t config.Trigger) bool { return t.Branch == "" || BranchSubject(t.Branch) == Subject(subject) })
		case kind == "commit":
			d.enqueueTriggers(func(t config.Trigger) bool { return t.On == config.OnFailedCICheck })
		}
		for _, c := range items {
			if slices.Contains([]Subject{PullSubject(c.PullNumber), BranchSubject(c.Base), CommitSubject(string(c.Pushed))}, Subject(subject)) {
				d.enqueueItem(c.Key)
			}
		}
	}
	return err
}

// watchedRun is what the last pass of [Reconciler.watch] saw of an open item's run.
type watchedRun struct {
	// log keeps the run's state in memory, so that the next pass reads only new events.
	log         *store.Log
	fingerprint string
}

// watch enqueues the open items whose runs have changed, and tells runs about their overlaps.
func (d *Reconciler) watch(ctx context.Context, watched map[string]watchedRun) error {
	items, err := d.openItems(ctx)
	if err != nil {
		return err
	}
	previous := maps.Clone(watched)
	clear(watched)
	changed := false
	for _, c := range items {
		v, err := d.readRun(ctx, c.Run)
		// An unreadable run holds up no other run. The reconciliation of its item reports the error.
		if _, unreadable := errors.AsType[*store.UnreadableError](err); err != nil && !unreadable {
			return err
		}
		watched[c.Key] = watchedRun{d.Store.Log(c.Run), v.fingerprint()}
		if last, known := previous[c.Key]; !known || last.fingerprint != v.fingerprint() {
			changed = true
			d.enqueueItem(c.Key)
		}
		changed = changed || v != nil && v.Live
	}
	if !changed {
		return nil
	}
	return d.postOverlaps(ctx, items)
}
