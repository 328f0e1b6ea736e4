package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// unattendedFor is how long a worker goes on with a job whose run has no owner,
// and so nobody to hold it to its budget. It is time enough for another to take over.
const unattendedFor = 30 * time.Second

// Assist does one job of a run that another process owns. Ending ctx stops the job
// in good order, with its work kept. An error means that the log cannot be written.
func (e *Engine) Assist(ctx context.Context, a *store.Assignment) error {
	working, abort := context.WithCancelCause(context.WithoutCancel(ctx))
	defer abort(nil)
	s, err := e.openSite(runLog{Log: a.Log, post: a.Post}, a.Worker, abort)
	if err != nil {
		return Decline(ctx, a, err)
	}
	defer s.team.Close()

	stop, cancel := context.WithCancel(working)
	defer context.AfterFunc(ctx, cancel)()
	var services sync.WaitGroup
	defer services.Wait()
	defer cancel()
	j := s.newJob(working, stop, a.Job)
	if j.ID == 0 {
		return context.Cause(working)
	}
	if j.Stop != "" {
		cancel()
	}
	services.Go(func() {
		defer cancel()
		if err := a.Until(stop, unwanted(a.Job)); err != nil && stop.Err() == nil {
			abort(err)
		}
	})
	services.Go(func() { s.warmMap(stop) })
	if order, ok := j.Order.(run.RoleAsked); ok && order.Verdict.Kind == run.FromPlanner && s.Exchange.Need(stop, a.ID, order.Change.After) == nil {
		services.Go(func() { s.index(stop) }) // The owner does this too, but the planner must know when it is done.
	} else {
		close(s.indexed)
	}
	outcome, err := j.do(context.WithoutCancel(working))
	j.conclude(working, outcome, err)
	return context.Cause(working)
}

// unwanted returns a test for whether a job should stop.
func unwanted(job run.JobID) func(*run.State) bool {
	attended := time.Now()
	return func(s *run.State) bool {
		if s.Live {
			attended = time.Now()
		}
		return !s.JobRunning(job) || s.Jobs[job].Stop != "" || time.Since(attended) > unattendedFor
	}
}

// Decline tells a run why this worker cannot do its job, so that a person is asked.
func Decline(ctx context.Context, a *store.Assignment, why error) error {
	var paid bool
	err := a.View(context.WithoutCancel(ctx), func(s *run.State) {
		paid = s.Jobs[a.Job] != nil && s.Jobs[a.Job].Worker != "" && s.Jobs[a.Job].Reservation.Agent != ""
	})
	if err == nil {
		_, err = a.Post(ctx, run.JobFailed{Job: a.Job, Error: "on " + a.Worker + ": " + why.Error(), Repeat: paid})
	}
	if _, refused := errors.AsType[run.Refusal](err); refused || errors.Is(err, run.ErrLate) {
		return nil
	}
	return err
}
