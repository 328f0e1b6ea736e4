package engine

import (
	"context"
	"sync"

	"github.com/symphony/symphony/internal/engine/remote"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// RunAssignment does one job of a run that another process owns. Ending ctx stops the job
// in good order, with its work kept. An error means that the log cannot be written.
func (e *Engine) RunAssignment(ctx context.Context, a *store.Assignment) error {
	working, abort := context.WithCancelCause(context.WithoutCancel(ctx))
	defer abort(nil)
	s, err := e.openSite(runLog{Log: a.Log, post: a.Post}, a.Worker, abort)
	if err != nil {
		return remote.Decline(ctx, a, err)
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
		if err := remote.AwaitStop(stop, a); err != nil && stop.Err() == nil {
			abort(err)
		}
	})
	services.Go(func() { s.warmMap(stop) })
	if order, ok := j.Order.(run.RoleAsked); ok && order.Verdict.Kind == run.FromPlanner && s.Exchange.Fetch(stop, a.ID, order.Change.After) == nil {
		services.Go(func() { s.index(stop) }) // The owner does this too, but the planner must know when it is done.
	} else {
		close(s.indexed)
	}
	outcome, err := j.do(context.WithoutCancel(working))
	j.conclude(working, outcome, err)
	return context.Cause(working)
}
