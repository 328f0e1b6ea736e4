package delivery

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// workers bounds the chores at work, so that a slow one holds up few others.
	workers      = 4
	firstBackoff = time.Second
	maxBackoff   = 5 * time.Minute
)

// agenda runs chores, one at a time for each key. A chore that is marked while
// it works runs again, and one that fails is tried again after a growing pause.
type agenda struct {
	// received says that the store has new webhooks.
	received atomic.Bool

	mu      sync.Mutex
	chores  map[string]*chore
	line    []string
	working int
	all     sync.WaitGroup
}

type chore struct {
	do              func(context.Context) error
	waiting, atWork bool
	notBefore       time.Time
	failures        int
	lastError       string
}

func (a *agenda) mark(key string, do func(context.Context) error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.chores == nil {
		a.chores = map[string]*chore{}
	}
	if a.chores[key] == nil {
		a.chores[key] = &chore{}
	}
	a.chores[key].do = do
	a.enqueue(key)
}

func (a *agenda) enqueue(key string) {
	if c := a.chores[key]; !c.waiting {
		c.waiting, a.line = true, append(a.line, key)
	}
}

// dispatch starts the chores that are due. Warn is told of each fault once, not at every try.
func (a *agenda) dispatch(ctx context.Context, warn func(error)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now, later := time.Now(), a.line[:0]
	for _, key := range a.line {
		c := a.chores[key]
		if a.working == workers || c.atWork || c.notBefore.After(now) || ctx.Err() != nil {
			later = append(later, key)
			continue
		}
		c.waiting, c.atWork, a.working = false, true, a.working+1
		do := c.do
		a.all.Go(func() {
			err := do(ctx)
			if a.ended(key, err) && ctx.Err() == nil {
				warn(err)
			}
			a.dispatch(ctx, warn)
		})
	}
	a.line = later
}

func (a *agenda) ended(key string, err error) (news bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.chores[key]
	c.atWork, a.working = false, a.working-1
	if err == nil {
		if c.failures, c.lastError = 0, ""; !c.waiting {
			delete(a.chores, key)
		}
		return false
	}
	news = err.Error() != c.lastError
	c.notBefore, c.failures, c.lastError = time.Now().Add(backoff(c.failures)), c.failures+1, err.Error()
	a.enqueue(key)
	return news
}

func backoff(failures int) time.Duration { return min(firstBackoff<<min(failures, 16), maxBackoff) }
