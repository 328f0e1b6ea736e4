package engine

import (
	"context"
	"io"
	"sync"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// warm prepares workspaces for the first tasks while the planner thinks, until
// stop is called. What fails here, a task will meet again and report.
func (j *job) warm(ctx context.Context, commit run.Commit) (stop func()) {
	warmer := *j
	warmer.transcript = io.Discard
	var cancel context.CancelFunc
	warmer.stop, cancel = context.WithCancel(j.stop)
	var warming sync.WaitGroup
	warming.Go(func() {
		// Each is held, or the pool would hand out the same one again.
		for n := 1; n < j.Settings.Parallel && warmer.stop.Err() == nil; n++ {
			c, err := warmer.checkOut(ctx, at(commit))
			if err != nil {
				return
			}
			defer c.Release()
			if c.unprepared != nil {
				return
			}
		}
	})
	return func() {
		cancel()
		warming.Wait()
	}
}

// quicklyMapped is how many files can be mapped in about the time that an agent takes to start.
const quicklyMapped = 3000

// awaitsMap says whether a task's brief is to wait for the code map. The first map
// of a large repository takes seconds, so a task that names nothing to read starts
// without it, and the map is made meanwhile.
func (d *driver) awaitsMap(ctx context.Context, t plan.Task, commit run.Commit) bool {
	if d.Code.Warm() || len(t.Reads) > 0 {
		return true
	}
	if entries, _ := d.Repo.Entries(ctx, commit); len(entries) <= quicklyMapped { // The map reports any error.
		return true
	}
	select {
	case d.toMap <- commit:
	default:
	}
	return false
}

// warmMap makes the map that a task has started without.
func (d *driver) warmMap(ctx context.Context) {
	select {
	case commit := <-d.toMap:
		_, _ = d.Code.At(ctx, commit) // Whoever needs it meets any error again.
	case <-ctx.Done():
	}
}
