package delivery

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxWorkers bounds the chores at work, so that a slow one holds up few others.
	maxWorkers   = 4
	firstBackoff = time.Second
	maxBackoff   = 5 * time.Minute
)

// workQueue runs chores, one at a time for each key. A chore that is marked while
// it works runs again, and one that fails is tried again after a growing pause.
type workQueue struct {
	// hasWebhooks says that the store has new webhooks.
	hasWebhooks atomic.Bool

	mu      sync.Mutex
	entries map[string]*queueEntry
	pending []string
	running int
	wg      sync.WaitGroup
}

type queueEntry struct {
	do               func(context.Context) error
	pending, running bool
	notBefore        time.Time
	failures         int
	lastError        string
}

func (a *workQueue) add(key string, do func(context.Context) error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.entries == nil {
		a.entries = map[string]*queueEntry{}
	}
	if a.entries[key] == nil {
		a.entries[key] = &queueEntry{}
	}
	a.entries[key].do = do
	a.markPending(key)
}

func (a *workQueue) markPending(key string) {
	if c := a.entries[key]; !c.pending {
		c.pending, a.pending = true, append(a.pending, key)
	}
}

// dispatch starts the chores that are due. Warn is told of each fault once, not at every try.
func (a *workQueue) dispatch(ctx context.Context, warn func(error)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now, later := time.Now(), a.pending[:0]
	for _, key := range a.pending {
		c := a.entries[key]
		if a.running == maxWorkers || c.running || c.notBefore.After(now) || ctx.Err() != nil {
			later = append(later, key)
			continue
		}
		c.pending, c.running, a.running = false, true, a.running+1
		do := c.do
		a.wg.Go(func() {
			err := do(ctx)
			if a.finish(key, err) && ctx.Err() == nil {
				warn(err)
			}
			a.dispatch(ctx, warn)
		})
	}
	a.pending = later
}

func (a *workQueue) finish(key string, err error) (news bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.entries[key]
	c.running, a.running = false, a.running-1
	if err == nil {
		if c.failures, c.lastError = 0, ""; !c.pending {
			delete(a.entries, key)
		}
		return false
	}
	news = err.Error() != c.lastError
	c.notBefore, c.failures, c.lastError = time.Now().Add(backoff(c.failures)), c.failures+1, err.Error()
	a.markPending(key)
	return news
}

func backoff(failures int) time.Duration { return min(firstBackoff<<min(failures, 16), maxBackoff) }
