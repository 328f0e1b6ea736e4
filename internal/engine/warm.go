package engine

import (
	"context"
	"io"
	"sync"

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
