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
	// tick is how often the queue is checked for webhooks and for retries that are due.
	tick = 100 * time.Millisecond
	// watchEvery is how soon a run's progress, or a schedule, is noticed.
	watchEvery = 500 * time.Millisecond
	// webhookRetention is how long a webhook's id is kept to detect repeats. It is well beyond the time
	// within which senders repeat a webhook.
	webhookRetention = 14 * 24 * time.Hour
	// A work item that has closed is still polled for answerLateFor, at every pollsPerLatePoll-th poll. So a
	// person who amends merged work gets an answer even without webhooks.
	answerLateFor    = 7 * 24 * time.Hour
	pollsPerLatePoll = 30
)

// Serve reconciles work items until ctx ends. It begins with a poll, which catches up on everything that was missed.
func (r *Reconciler) Serve(ctx context.Context) {
	defer r.queue.wg.Wait()
	settings, watched := r.Settings, map[string]watchedRun{}
	type periodicJob struct {
		name  string
		every time.Duration
		do    func(context.Context) error
		next  time.Time
	}
	jobs := []*periodicJob{
		{name: "watch runs", every: watchEvery, do: func(ctx context.Context) error { return r.watch(ctx, watched) }},
		{name: "keep schedules", every: watchEvery, do: r.startDueSchedules},
		{name: "poll GitHub", every: time.Duration(settings.GitHub.Poll), do: func(ctx context.Context) error { return r.poll(ctx, GitHub) }},
		{name: "poll Linear", every: time.Duration(settings.Linear.Poll), do: func(ctx context.Context) error { return r.poll(ctx, Linear) }},
		{name: "poll closed work", every: pollsPerLatePoll * time.Duration(min(settings.GitHub.Poll, settings.Linear.Poll)), do: r.pollClosed},
		{name: "forget old webhooks", every: 24 * time.Hour, do: func(ctx context.Context) error {
			return r.Store.ForgetWebhooks(ctx, time.Now().Add(-webhookRetention))
		}},
	}
	r.queue.hasWebhooks.Store(true)
	for ctx.Err() == nil {
		if r.queue.hasWebhooks.Swap(false) {
			r.enqueue("read webhooks", r.readWebhooks)
		}
		for _, job := range jobs {
			if now := time.Now(); !now.Before(job.next) {
				job.next = now.Add(job.every)
				r.enqueue(job.name, job.do)
			}
		}
		r.queue.dispatch(ctx, r.Warn)
		select {
		case <-ctx.Done():
		case <-time.After(tick):
		}
	}
}

// enqueue queues a job of the server itself. People are notified if the job keeps failing, as it does when a
// token has expired.
func (r *Reconciler) enqueue(name string, do func(context.Context) error) {
	r.queue.add(name, func(ctx context.Context) error {
		err := do(ctx)
		if err == nil {
			r.People.ForgetProblem(name)
			return nil
		}
		if ctx.Err() == nil && needsPerson(err, r.queue.failures(name)+1) {
			r.People.ReportProblem(name, "The server cannot "+name, err)
		}
		return fmt.Errorf("%s: %w", name, err)
	})
}

func (r *Reconciler) enqueueItem(key string) {
	r.queue.add(key, func(ctx context.Context) error {
		_, err := r.reconcile(ctx, key, func(err error) bool { return needsPerson(err, r.queue.failures(key)+1) })
		return err
	})
}

// poll enqueues everything that a webhook from sender could have enqueued.
func (r *Reconciler) poll(ctx context.Context, sender string) error {
	items, err := r.openItems(ctx)
	if err != nil {
		return err
	}
	for _, item := range items {
		if item.Ticket.Tracker == sender || sender == GitHub && (item.PullNumber != 0 || item.Ticket.Tracker == "") {
			r.enqueueItem(item.Key)
		}
	}
	if sender == GitHub {
		r.enqueueTriggers(func(config.Trigger) bool { return true })
	}
	if r.Trackers[sender] == nil {
		return nil
	}
	keys, err := r.Trackers[sender].Labelled(ctx)
	for _, key := range keys {
		r.enqueueItem(Ref{sender, key}.itemKey())
	}
	return err
}

// pollClosed enqueues the work items that closed recently.
func (r *Reconciler) pollClosed(ctx context.Context) error {
	items, err := decodeItems(r.Store.WorkItems(ctx))
	for _, item := range items {
		hasComments := item.Ticket != (Ref{}) || item.PullNumber != 0
		reachable := (item.Ticket == Ref{} || r.Trackers[item.Ticket.Tracker] != nil) && (item.PullNumber == 0 || r.Forge != nil)
		if !item.Open && hasComments && reachable && time.Since(item.ClosedAt) < answerLateFor {
			r.enqueueItem(item.Key)
		}
	}
	return err
}

// enqueueClosedItemOf enqueues the work item of a pull request that no open work item has, if there is one.
func (r *Reconciler) enqueueClosedItemOf(pull Subject) {
	r.enqueue("find the work of "+string(pull), func(ctx context.Context) error {
		items, err := decodeItems(r.Store.WorkItems(ctx))
		for _, item := range items {
			if PullSubject(item.PullNumber) == pull {
				r.enqueueItem(item.Key)
			}
		}
		return err
	})
}

func (r *Reconciler) readWebhooks(ctx context.Context) error {
	items, err := r.openItems(ctx)
	if err != nil {
		return err
	}
	subjects, err := r.Store.TakeWebhooks(ctx)
	for _, subject := range subjects {
		switch kind, _, _ := strings.Cut(subject, ":"); {
		case r.Trackers[kind] != nil:
			r.enqueueItem(subject)
		case kind == "pull" && !slices.ContainsFunc(items, func(item WorkItem) bool { return PullSubject(item.PullNumber) == Subject(subject) }):
			r.enqueueClosedItemOf(Subject(subject))
		case kind == "branch":
			r.enqueueTriggers(func(t config.Trigger) bool { return t.Branch == "" || BranchSubject(t.Branch) == Subject(subject) })
		case kind == "commit":
			r.enqueueTriggers(func(t config.Trigger) bool { return t.On == config.OnFailedCICheck })
		}
		for _, item := range items {
			if slices.Contains([]Subject{PullSubject(item.PullNumber), BranchSubject(item.Base), CommitSubject(string(item.Pushed))}, Subject(subject)) {
				r.enqueueItem(item.Key)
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
	answers     int
}

// watch enqueues the open items whose runs have changed, and tells runs about their overlaps.
func (r *Reconciler) watch(ctx context.Context, watched map[string]watchedRun) error {
	items, err := r.openItems(ctx)
	if err != nil {
		return err
	}
	previous := maps.Clone(watched)
	clear(watched)
	changed := false
	for _, item := range items {
		v, err := r.readRun(ctx, item.Run)
		// An unreadable run holds up no other run. The reconciliation of its item reports the error.
		if _, unreadable := errors.AsType[*store.UnreadableError](err); err != nil && !unreadable {
			return err
		}
		current := watchedRun{log: r.Store.Log(item.Run), fingerprint: v.fingerprint()}
		if v != nil {
			current.answers = v.answers
		}
		watched[item.Key] = current
		last, known := previous[item.Key]
		if current.answers > last.answers {
			r.queue.hurry(item.Key)
		}
		if !known || last.fingerprint != current.fingerprint {
			changed = true
			r.enqueueItem(item.Key)
		}
		changed = changed || v != nil && v.Live
	}
	if !changed {
		return nil
	}
	return r.postOverlaps(ctx, items)
}
