package engine

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/engine/remote"
	"github.com/symphony/symphony/internal/panics"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// driver does the jobs of a run that this process owns.
type driver struct {
	*runEnv
	owner      *store.Owner
	dispatcher remote.Dispatcher
	// running maps the run.JobID of each running job to the context.CancelFunc that asks it to stop.
	running sync.Map
}

var errEnded = errors.New("the run has ended")

// Drive does a run's jobs until the run ends, and then releases the owner. To stop a run cleanly,
// post [run.Cancel]. Ending ctx abandons the run, as a crash would.
func (e *Engine) Drive(ctx context.Context, owner *store.Owner) error {
	err := panics.Catch(func() error { return e.drive(ctx, owner) })
	return e.maskPanic(cmp.Or(err, owner.Release(ctx)))
}

func (e *Engine) drive(ctx context.Context, owner *store.Owner) error {
	machine, err := owner.Machine()
	if err != nil {
		return err
	}
	working, abort := context.WithCancelCause(slow.Ignore(ctx)) // Each job shows its own slow steps.
	defer abort(nil)
	env, err := e.openRunEnv(owner.Log, owner, machine, abort)
	if err != nil {
		return err
	}
	defer env.team.Close()
	d := &driver{runEnv: env, owner: owner, dispatcher: remote.Dispatcher{Placement: e.Placement(), Owner: owner, Machine: machine}}

	var services sync.WaitGroup
	// When an essential service returns or panics, all work stops.
	essential := func(service func(context.Context) error) {
		services.Go(func() { abort(panics.Catch(func() error { return service(working) })) })
	}
	logGrew := make(chan struct{}, 1)
	essential(owner.Heartbeat)
	essential(d.runJobs)
	essential(func(ctx context.Context) error { return d.followLog(ctx, logGrew) })
	essential(func(ctx context.Context) error { return d.postTicks(ctx, logGrew) })
	if owner.Shared() {
		essential(owner.WatchWorkers)
	}
	services.Go(func() { d.optional(working, d.indexDocs) })
	services.Go(func() { d.optional(working, d.buildCodeMap) })
	services.Wait()

	if cause := context.Cause(working); !errors.Is(cause, errEnded) {
		return cause
	}
	d.optional(ctx, d.rememberRun)
	return d.fetchUnlandedWork(ctx)
}

// runJobs runs each job that the rules order, until ctx ends and the running jobs have returned.
func (d *driver) runJobs(ctx context.Context) error {
	return d.owner.Work(ctx, func(id run.JobID) {
		// A job reports its own panics. This catches a panic in that reporting, which the queue would discard.
		if err := panics.Catch(func() error { return d.runJob(ctx, id) }); err != nil {
			d.abort(err)
		}
	})
}

// runJob does one job, or hands it to a worker. It returns an error only if the job's failure
// cannot be reported.
func (d *driver) runJob(working context.Context, id run.JobID) error {
	stop, requestStop := context.WithCancel(working)
	defer requestStop()
	// The job is registered before it is read from the state, so that it misses no request to stop.
	if _, duplicate := d.running.LoadOrStore(id, requestStop); duplicate {
		return nil
	}
	j := d.loadJob(stop, requestStop, id)
	if j == nil {
		d.running.Delete(id)
		return nil
	}
	var delegated bool
	var outcome run.Input
	err := j.guard(func() (err error) {
		if delegated, err = d.dispatcher.Delegate(j.stop, j.Job); !delegated && err == nil {
			outcome, err = j.do(j.uncancelled())
		}
		return err
	})
	d.running.Delete(id) // Once a failure is reported, the same job may be started again at once.
	if delegated {
		return err
	}
	j.report(working, outcome, err)
	return nil
}

// followLog reacts to new events, whichever process wrote them, and signals logGrew after each.
// It returns errEnded when the run has ended.
func (d *driver) followLog(ctx context.Context, logGrew chan<- struct{}) error {
	var seq int64
	if err := d.log.View(ctx, func(s *run.State) { seq = s.Seq }); err != nil {
		return err
	}
	// This covers the requests up to seq. A job that starts later finds them in the state.
	if err := d.forwardStopRequests(ctx); err != nil {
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
			if err := d.forwardStopRequests(ctx); err != nil {
				return err
			}
		case run.PersonAnswered: // An answer in another process may have enqueued a stalled job again.
			d.owner.Wake()
		default:
			if err := d.wakeFor(ctx, run.JobID(e.Seq)); err != nil {
				return err
			}
		}
		select {
		case logGrew <- struct{}{}:
		default:
		}
	}
	return errEnded
}

// wakeFor wakes the queue if there is such a job and it has not begun, since another process may have enqueued it.
func (d *driver) wakeFor(ctx context.Context, id run.JobID) error {
	var open bool
	err := d.log.View(ctx, func(s *run.State) { open = s.Jobs[id] != nil })
	if _, begun := d.running.Load(id); open && !begun {
		d.owner.Wake()
	}
	return err
}

// forwardStopRequests stops each running job that the rules have asked to stop.
func (d *driver) forwardStopRequests(ctx context.Context) error {
	return d.log.View(ctx, func(s *run.State) {
		for id, j := range s.Jobs {
			if requestStop, ok := d.running.Load(id); ok && j.Stop != "" {
				requestStop.(context.CancelFunc)()
			}
		}
	})
}

// postTicks tells the rules when a backoff or the time budget has run out.
func (d *driver) postTicks(ctx context.Context, logGrew <-chan struct{}) error {
	for {
		var due time.Time
		if err := d.log.View(ctx, func(s *run.State) { due = s.NextTick() }); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-logGrew:
		case <-time.After(time.Until(due)):
			if _, err := d.submit(ctx, run.Tick{}); err != nil {
				return err
			}
		}
	}
}

// fetchUnlandedWork fetches the work that other machines did, so that a person can look at it here.
func (d *driver) fetchUnlandedWork(ctx context.Context) error {
	if d.Exchange == nil {
		return nil
	}
	status, err := d.log.Status(ctx)
	return cmp.Or(err, d.Exchange.Fetch(ctx, d.log.ID, run.Commits(status.Tasks)...))
}
