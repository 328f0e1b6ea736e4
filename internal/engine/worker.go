package engine

import (
	"context"
	"sync"

	"github.com/symphony/symphony/internal/engine/remote"
	"github.com/symphony/symphony/internal/panics"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// RunAssignment does one job, as a worker, for a run that another process owns. Ending ctx stops the
// job cleanly and keeps its work. An error means that the job's outcome could not be written to the log.
func (e *Engine) RunAssignment(ctx context.Context, a *store.Assignment) error {
	return e.maskPanic(panics.Catch(func() error { return e.runAssignment(ctx, a) }))
}

func (e *Engine) runAssignment(ctx context.Context, a *store.Assignment) error {
	working, abort := context.WithCancelCause(context.WithoutCancel(ctx))
	defer abort(nil)
	env, err := e.openRunEnv(a.Log, a, a.Worker, abort)
	if err != nil {
		return remote.Decline(ctx, a, err)
	}
	defer env.team.Close()

	var services sync.WaitGroup
	defer services.Wait()
	stop, requestStop := context.WithCancel(working)
	defer requestStop()
	defer context.AfterFunc(ctx, requestStop)()
	j := env.loadJob(stop, requestStop, a.Job)
	if j == nil {
		return context.Cause(working)
	}
	services.Go(func() {
		defer requestStop()
		if err := j.guard(func() error { return remote.AwaitStop(stop, a) }); err != nil && stop.Err() == nil {
			abort(err)
		}
	})
	services.Go(func() { env.optional(stop, env.buildCodeMap) })

	var outcome run.Input
	err = j.guard(func() (err error) {
		// The owner indexes the docs too. The worker for a first plan does it again, to know when the index is ready.
		order, asksRole := j.Order.(run.RoleAsked)
		if asksRole && order.Verdict.Kind == run.FromPlanner && order.Purpose == (run.Purpose{}) && e.Exchange.Fetch(j.stop, a.ID, order.Change.After) == nil {
			services.Go(func() { env.optional(stop, env.indexDocs) })
		} else {
			close(env.docsIndexed)
		}
		outcome, err = j.do(j.uncancelled())
		return err
	})
	j.report(working, outcome, err)
	return context.Cause(working)
}
