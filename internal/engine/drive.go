package engine

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/engine/remote"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// driver is an engine at work on a run that it owns.
type driver struct {
	*site
	owner *store.Owner
	stops sync.Map // run.JobID to the context.CancelFunc of a job at work
}

var errEnded = errors.New("the run has ended")

// Drive works on a run until it ends, and then gives it up. To stop a run in
// good order, post [run.Cancel]; ending ctx abandons it.
func (e *Engine) Drive(ctx context.Context, owner *store.Owner) (err error) {
	defer func() { err = cmp.Or(err, owner.Release(ctx)) }()
	machine, err := owner.Machine()
	if err != nil {
		return err
	}
	working, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	d := &driver{owner: owner}
	if d.site, err = e.openSite(runLog{Log: owner.Log, post: owner.Post}, machine, abort); err != nil {
		return err
	}
	defer d.team.Close()

	news := make(chan struct{}, 1)
	var services sync.WaitGroup
	services.Go(func() { abort(owner.Heartbeat(working)) })
	services.Go(func() { abort(owner.Work(working, func(id run.JobID) { d.work(working, id) })) })
	services.Go(func() { abort(d.keepTime(working, news)) })
	services.Go(func() { d.index(working) })
	services.Go(func() { d.warmMap(working) })
	if owner.Shared() {
		services.Go(func() { abort(owner.WatchWorkers(working)) })
	}
	abort(d.follow(working, news))
	services.Wait()
	if cause := context.Cause(working); !errors.Is(cause, errEnded) {
		return cause
	}
	d.remember(ctx)
	return d.gather(ctx)
}

// work has one job carried out, here or by a worker.
func (d *driver) work(working context.Context, id run.JobID) {
	stop, cancel := context.WithCancel(working)
	defer cancel()
	if _, duplicate := d.stops.LoadOrStore(id, cancel); duplicate {
		return
	}
	ctx := context.WithoutCancel(working)
	j := d.newJob(ctx, stop, id)
	if j.Stop != "" {
		cancel()
	}
	var outcome run.Input
	var err error
	away := j.ID == 0
	if !away {
		away, err = remote.Dispatcher{Placement: d.Placement(), Owner: d.owner, Machine: d.machine}.Delegate(stop, j.Job, func(text string) { j.notice(ctx, text) })
	}
	if !away && err == nil {
		outcome, err = j.do(ctx)
	}
	if d.stops.Delete(id); !away {
		j.conclude(working, outcome, err)
	}
}

// gather fetches the work that other machines did and that has not landed, for a person to look at.
func (d *driver) gather(ctx context.Context) error {
	if d.Exchange == nil {
		return nil
	}
	status, err := d.log.Status(ctx)
	return cmp.Or(err, d.Exchange.Fetch(ctx, d.log.ID, run.Commits(status.Tasks)...))
}

// follow passes on what the log says to jobs at work, whichever process wrote it.
func (d *driver) follow(ctx context.Context, news chan<- struct{}) error {
	var seq int64
	if err := d.log.View(ctx, func(s *run.State) { seq = s.Seq }); err != nil {
		return err
	}
	// A job that starts from now on finds any earlier request in the state.
	if err := d.stopAsked(ctx); err != nil {
		return err
	}
	for e, err := range d.log.Events(ctx, seq, true) {
		if err != nil {
			return err
		}
		switch e.Body.(type) {
		case run.Ended:
			return errEnded
		case run.JobStopping:
			if err := d.stopAsked(ctx); err != nil {
				return err
			}
		case run.PersonAnswered, run.MailSent:
			d.owner.Wake()
		}
		select {
		case news <- struct{}{}:
		default:
		}
	}
	return errEnded
}

func (d *driver) stopAsked(ctx context.Context) error {
	return d.log.View(ctx, func(s *run.State) {
		for id, j := range s.Jobs {
			if stop, ok := d.stops.Load(id); ok && j.Stop != "" {
				stop.(context.CancelFunc)()
			}
		}
	})
}

// keepTime tells the rules when a backoff or the time budget has run out.
func (d *driver) keepTime(ctx context.Context, news <-chan struct{}) error {
	for {
		var due time.Time
		if err := d.log.View(ctx, func(s *run.State) { due = s.NextTick() }); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-news:
		case <-time.After(time.Until(due)):
			if _, err := d.log.Post(ctx, run.Tick{}); err != nil {
				return err
			}
		}
	}
}
