package engine

import (
	"context"
	"io"
	"sync"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/plan"
)

// warm prepares workspaces for the first tasks while the planner thinks, until
// stop is called. What fails here, a task will meet again and report.
func (j *job) warm(ctx context.Context, commit change.Commit) (stop func()) {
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
func (s *site) awaitsMap(ctx context.Context, t plan.Task, commit change.Commit) bool {
	if s.Code.Warm() || len(t.Reads) > 0 {
		return true
	}
	if entries, _ := s.Repo.Entries(ctx, commit); len(entries) <= quicklyMapped { // The map reports any error.
		return true
	}
	select {
	case s.toMap <- commit:
	default:
	}
	return false
}

// warmMap makes the map that a task has started without.
func (s *site) warmMap(ctx context.Context) {
	select {
	case commit := <-s.toMap:
		_, _ = s.Code.At(ctx, commit) // Whoever needs it meets any error again.
	case <-ctx.Done():
	}
}
